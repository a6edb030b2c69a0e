//! Changes to the options of a user's launch line, whatever their spelling.

mod editor;
mod option;
#[cfg(test)]
mod tests;

pub use editor::LineEditor;
pub use option::{LineOption, LineOptions, Purpose};
