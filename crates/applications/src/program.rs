//! What a rank runs, once launchers and wrappers have done their work.

use rankplan_model::source::{Environment, Text, Word};

use crate::files::Files;

#[derive(Clone, Copy)]
pub struct Program<'a> {
    /// The program's name first.
    pub words: &'a [Word],
    pub environment: &'a Environment,
    /// Nothing unless it is known.
    pub standard_input: Option<&'a Text>,
    pub files: &'a dyn Files,
}

impl<'a> Program<'a> {
    /// Without its folder.
    pub fn name(&self) -> &'a str {
        self.words.first().map_or("", |word| word.base_name())
    }

    pub fn arguments(&self) -> &'a [Word] {
        self.words.get(1..).unwrap_or_default()
    }
}
