//! Pieces of bash.

use std::io::{self, Write};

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

/// What `write` writes. Memory takes all that it is given.
pub fn text_of(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> String {
    let mut text = Vec::new();
    write(&mut text).ok();
    String::from_utf8_lossy(&text).into_owned()
}
