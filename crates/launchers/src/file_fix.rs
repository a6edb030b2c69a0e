//! Fixes of the files that a launcher reads.

use rankplan_model::source::{Edit, Text};

use crate::call::Call;

/// More edits than this are a job for `sed`, or for the program that wrote the file.
const MAX_EDITS: usize = 1000;

/// The edits that make `replacements` in `file`, if the call then `works`.
pub fn tried<'a>(
    call: &Call,
    path: &str,
    file: &'a Text,
    replacements: impl Iterator<Item = (&'a str, &'a str)>,
    works: impl FnOnce(&Call) -> bool,
) -> Option<Vec<Edit>> {
    let replacements: Vec<_> = replacements.take(MAX_EDITS + 1).collect();
    if replacements.len() > MAX_EDITS {
        return None;
    }
    let (changed, edits) = file.replacing(replacements);
    let read_file =
        &|name: &str| if name == path { Some(changed.clone()) } else { (call.read_file)(name) };
    works(&Call { read_file, ..*call }).then_some(edits)
}
