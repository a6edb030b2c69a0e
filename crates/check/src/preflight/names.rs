//! How a finding names a path. One that the script does not spell out may hold a secret.

use rankplan_model::source::{Span, Word};
use rankplan_model::topology::excerpt;

fn is_quotable(span: &Span) -> bool {
    span.source().is_quotable
}

/// Whether every part of the value stands in the script.
pub fn is_spelt(word: &Word) -> bool {
    word.stretches().all(|stretch| stretch.literal.is_some_and(is_quotable))
}

/// `noun` with the word's value, or else with the script's own spelling of it.
pub fn named(noun: &str, word: &Word) -> String {
    let spelling = || {
        let span = word.written.clone().or_else(|| word.place().span).filter(is_quotable)?;
        Some(span.text().to_owned())
    };
    match is_spelt(word).then(|| word.to_string()).or_else(spelling) {
        Some(text) => format!("the {noun} `{}`", excerpt(&text)),
        None => format!("the {noun} that this leads to"),
    }
}
