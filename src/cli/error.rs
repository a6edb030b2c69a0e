//! Why a command could not do its work.

use std::io::{self, Write};

use rankplan_emit::HeaderError;
use rankplan_model::files::ReadError;
use rankplan_model::finding::Severity;
use rankplan_model::job::{JobFileError, OptionError};
use rankplan_model::plan::SavedPlanError;
use rankplan_model::prose::{UnknownName, count};
use rankplan_planner::PlanningError;
use rankplan_render::findings::style;
use rankplan_render::printable;
use serde::Serialize;

use crate::run::LaunchError;

/// The exit status for an [`Error`].
pub const WRONG_CALL: u8 = 2;

/// A wrong call or input.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Planning(#[from] PlanningError),
    #[error(transparent)]
    JobFile(#[from] JobFileError),
    #[error(transparent)]
    SavedPlan(#[from] SavedPlanError),
    #[error("the job in {}: {cause}", path.display())]
    SavedJob { path: std::path::PathBuf, cause: OptionError },
    #[error(transparent)]
    Launch(#[from] LaunchError),
    #[error(transparent)]
    Tune(#[from] crate::tune::TuneError),
    #[error(transparent)]
    Library(#[from] crate::run::library::LibraryError),
    #[error(transparent)]
    Inspect(#[from] crate::inspect::InspectError),
    #[error(transparent)]
    Name(#[from] UnknownName),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Input(#[from] rankplan_check::InputError),
    #[error(transparent)]
    Header(#[from] HeaderError),
    #[error(transparent)]
    Discovery(#[from] rankplan_launchers::slurm::DiscoveryError),
    #[error(transparent)]
    Choice(#[from] rankplan_launchers::ChoiceError),
    #[error(transparent)]
    Runtime(#[from] crate::run::NoRuntime),
    #[error(
        "{0} would change the binding, and --plan keeps the saved one; plan again without --plan"
    )]
    ChangesSavedPlan(String),
    #[error(
        "the saved plan is for {machine}, and the nodes of partition {partition} are of another \
         kind: {difference}; plan again without --plan"
    )]
    OtherNodes { machine: String, partition: String, difference: String },
    #[error(
        "the job has {}, but {given} follow `--`; give one for each, parted by `:`",
        count(wanted, "program")
    )]
    ProgramCount { wanted: usize, given: usize },
    #[error("the site starts ranks with {0}, for which no line can be written; give --launcher")]
    NoWriter(String),
    #[error("no launch starts on line {0}; without --line, each is shown with its line")]
    NoLaunchAt(usize),
    #[error(
        "--fix prints the fixed text of standard input or a command line, so there is no room for other files or formats; name a file"
    )]
    NoFileToFix,
    #[error("{0} is for one script, and not for a folder or several files")]
    OnlyForOneScript(String),
    #[error("{} holds no job script; hidden files and those that git ignores were passed over", .0.display())]
    NoScripts(std::path::PathBuf),
    #[error("cannot check {}: {cause}", path.display())]
    InScript { path: std::path::PathBuf, cause: Box<Self> },
    #[error("cannot search a folder: {0}")]
    Search(#[from] ignore::Error),
    #[error(transparent)]
    Dashes(#[from] super::dashes::MissingDashes),
    #[error("{} cannot take the plan, and is left as it is: {cause}", path.display())]
    Into { path: std::path::PathBuf, cause: Box<rankplan_check::IntoError> },
    #[error("--node-group and --rankfile fix the number of nodes, so there is nothing to scale")]
    FixedNodes,
    #[error(
        "`{0}` is for one MPI job, and this job has several --copies; `plan`, `run` and a new `script` take those"
    )]
    OneCopyOnly(&'static str),
    #[error("--list has no picture; name a machine to draw, or use --format table or json")]
    NothingToDraw,
    #[error(transparent)]
    Write(#[from] crate::system::WriteError),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

/// An error in JSON.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Failure {
    error: Cause,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Cause {
    /// For people. It may have several lines.
    message: String,
}

impl Failure {
    pub fn new(message: impl std::fmt::Display) -> Self {
        Self { error: Cause { message: message.to_string() } }
    }
}

pub fn complain(message: impl std::fmt::Display) {
    let (red, message) = (style(Severity::Error), printable(&message.to_string()));
    // With standard error gone too, the exit status is all that is left.
    writeln!(anstream::stderr(), "{red}error{red:#}: {message}").ok();
}
