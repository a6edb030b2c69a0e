//! How Open MPI reads the parts of a value.

use rankplan_model::source::Text;

use crate::numbers::atoi;

/// The number that `text` starts with, or 0.
pub fn read_number(text: &str) -> usize {
    atoi(text) as usize
}

/// Whether `word` is `name` or a start of it, in any case.
pub fn abbreviates(word: &str, name: &str) -> bool {
    name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

/// The pieces between separators, without the empty ones.
pub fn pieces(text: &str, separator: char) -> impl Iterator<Item = &str> {
    text.split(separator).filter(|piece| !piece.is_empty())
}

/// `value`, or if only its qualifiers are unknown, the object before them.
pub fn known_part(value: &Text) -> Text {
    match value.split_once(':') {
        // A pattern has its count and object there.
        Some((head, _)) if !value.is_known() && !abbreviates(head.known_start(), "ppr") => head,
        _ => value.clone(),
    }
}
