//! Finds the text that a script's user has yet to fill in, such as `<project>`.
//!
//! A placeholder is an error, so whatever could be meant as it stands is none.

mod body;
mod command;
mod directive;
mod forms;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use body::{Quoting, Unclosed};
pub use forms::{is_footnote, stands_for_options};

/// In order.
pub fn find(script: &str) -> Vec<Range<usize>> {
    body::Scanner::new(script).run().0
}

pub fn quoting_of(script: &str) -> Quoting {
    body::Scanner::new(script).run().1
}
