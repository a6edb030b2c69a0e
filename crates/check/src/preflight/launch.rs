//! What a launcher starts, and how.

use std::path::PathBuf;

use rankplan_loader::MpiLauncher;
use rankplan_model::source::Word;
use rankplan_shell::State;

/// How ranks learn their numbers.
pub enum Protocol {
    Mpirun(MpiLauncher),
    Srun { plugin: String, is_default: bool },
}

#[derive(Default)]
pub struct Launch {
    /// The words of each program, and the state of its first rank.
    pub programs: Vec<(Vec<Word>, State)>,
    /// Nothing if that is not known.
    pub ranks: Option<u32>,
    pub protocol: Option<Protocol>,
    /// It looks for a program in the working directory too.
    pub searches_folder: bool,
    /// It does not fall back on a shell for a script with no `#!` line.
    pub needs_first_line: bool,
    /// Of the launcher's own MPI, which it may add to LD_LIBRARY_PATH.
    pub library_folders: Vec<PathBuf>,
}

impl Launch {
    /// Whether the launcher itself starts this program, and no wrapper does.
    pub fn starts(&self, name: &Word) -> bool {
        self.programs.iter().any(|(words, _)| words.first() == Some(name))
    }
}
