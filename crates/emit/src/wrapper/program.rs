//! The program's words in a script.

use itertools::Itertools;
use rankplan_model::plan::{COPY_PLACEHOLDER, COPY_VARIABLE};
use rankplan_model::quoting::quote;

/// `numbers_copies` says that the job has `--copies`, and so a number for the placeholder.
pub fn spelt(words: &[String], numbers_copies: bool) -> String {
    let spelt = |word: &String| {
        if !numbers_copies || !word.contains(COPY_PLACEHOLDER) {
            return quote(word).into_owned();
        }
        let escaped = word
            .chars()
            .map(|c| if matches!(c, '"' | '$' | '`' | '\\') { format!("\\{c}") } else { c.into() });
        let number = format!("${{{COPY_VARIABLE}}}");
        format!("\"{}\"", escaped.collect::<String>().replace(COPY_PLACEHOLDER, &number))
    };
    words.iter().map(spelt).join(" ")
}

/// The same for the arguments of a function.
pub fn arguments(numbers_copies: bool) -> String {
    match numbers_copies {
        true => format!(r#""${{@//'{COPY_PLACEHOLDER}'/${COPY_VARIABLE}}}""#),
        false => r#""$@""#.to_owned(),
    }
}
