//! All applications, and which of them a command starts.

use rankplan_model::source::{Environment, Word};

use crate::files::NoFiles;
use crate::program::Program;
use crate::reading::Reading;

/// Each gives nothing for another's program.
const READERS: &[fn(&Program) -> Option<Reading>] = &[];

pub fn read(program: &Program) -> Option<Reading> {
    READERS.iter().find_map(|read| read(program))
}

/// By the words alone.
pub fn is_known(words: &[Word]) -> bool {
    let environment = &Environment::new();
    read(&Program { words, environment, standard_input: None, files: &NoFiles }).is_some()
}
