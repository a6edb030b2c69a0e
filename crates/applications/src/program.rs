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
    /// Otherwise a wrapper gives some ranks other words, another folder or another input.
    pub is_alike_on_all_ranks: bool,
}

impl<'a> Program<'a> {
    pub fn new(words: &'a [Word], environment: &'a Environment, files: &'a dyn Files) -> Self {
        Self { words, environment, standard_input: None, files, is_alike_on_all_ranks: true }
    }

    /// Without its folder.
    pub fn name(&self) -> &'a str {
        self.words.first().map_or("", |word| word.base_name())
    }

    /// Its name is that of a script, which may only sound like the application's.
    pub fn is_script(&self) -> bool {
        let endings = [".sh", ".bash", ".csh", ".py", ".pl", ".slurm", ".sbatch", ".pbs"];
        endings.iter().any(|ending| self.name().ends_with(ending))
    }

    pub fn arguments(&self) -> &'a [Word] {
        self.words.get(1..).unwrap_or_default()
    }
}
