//! Why a tuning cannot go on.

use std::io;
use std::path::PathBuf;

use crate::run::LaunchError;

#[derive(Debug, thiserror::Error)]
pub enum TuneError {
    #[error("cannot keep the results in {}: {cause}; --results names another folder", path.display())]
    Results { path: PathBuf, cause: io::Error },
    #[error("cannot keep standard input for each run: {0}")]
    Input(io::Error),
    #[error("cannot start {name}: {cause}")]
    Start { name: String, cause: io::Error },
    #[error(transparent)]
    Launch(#[from] LaunchError),
    #[error(
        "each run would wait in the queue and get other nodes; tune inside one allocation, or write a batch script for that with --script FILE"
    )]
    NoAllocation,
    #[error(
        "cannot tell where the options of {0} end; give them with --baseline '{0} ...', and only the program after `--`"
    )]
    NoProgram(String),
    #[error("both --baseline and the words after `--` start with a launcher; drop one")]
    TwoLaunchers,
    #[error("the baseline `{line}` started no rank{}{said}", if said.is_empty() { "" } else { ": " })]
    StartsNothing { line: String, said: String },
}
