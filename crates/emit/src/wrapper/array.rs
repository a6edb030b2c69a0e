//! Arrays in bash.

use rankplan_model::quoting::{quote, wrap};

/// `indent` starts each line but the first.
pub fn array(values: impl Iterator<Item = String>, indent: &str) -> String {
    // Unquoted commas in an array look like a slip to shellcheck.
    let word = |text: String| {
        if quote(&text) == *text && text.contains(',') {
            format!("'{text}'")
        } else {
            quote(&text).into_owned()
        }
    };
    format!("({})", wrap(values.map(word), &format!("\n{indent}")))
}
