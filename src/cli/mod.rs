//! Arguments and printing. Each command has a file.

mod check;
mod dashes;
mod examples;
mod explain;
mod job;
#[cfg(test)]
mod manual;
mod output;
mod page;
mod plan;
mod rankfile;
mod run;
mod saved;
mod scale;
mod script;
mod site;
mod splits;
mod topo;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use rankplan_emit::HeaderError;
use rankplan_model::files::ReadError;
use rankplan_model::finding::Severity;
use rankplan_model::job::{JobFileError, OptionError, normalise_spellings};
use rankplan_model::plan::SavedPlanError;
use rankplan_model::prose::{UnknownName, count};
use rankplan_planner::PlanningError;
use rankplan_render::findings::style;

use crate::run::{LaunchError, shim, sighting};

/// Plans an MPI job for the hardware that it will run on, before it waits in the queue
#[derive(Parser)]
#[command(name = "rankplan", version, args_override_self = true, max_term_width = 100)]
#[command(
    after_help = "Exit status: 0 the job can run, 1 it has an error, 2 the call or an input is wrong."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
// Only the command that is called has its flags built.
#[command(defer = true)]
enum Command {
    /// Show a machine
    #[command(after_help = examples::TOPO)]
    Topo(topo::Args),
    /// Show a job's binding map, splits and findings
    #[command(after_help = examples::PLAN)]
    Plan(plan::Args),
    /// Show the communicator that MPI_Comm_split_type gives each rank
    #[command(after_help = examples::SPLITS)]
    Splits(splits::Args),
    /// Write an Open MPI rankfile
    #[command(after_help = examples::RANKFILE)]
    Rankfile(rankfile::Args),
    /// Write a complete batch or shell script
    #[command(after_help = examples::SCRIPT)]
    Script(script::Args),
    /// Check a job, launch it, and verify each rank's binding
    #[command(after_help = examples::RUN)]
    Run(run::Args),
    /// Say what an existing script, rankfile or command line will really do
    #[command(after_help = examples::CHECK)]
    Check(check::Args),
    /// Show which node counts work
    #[command(after_help = examples::SCALE)]
    Scale(scale::Args),
    /// Draft a site profile from Slurm's sinfo
    #[command(after_help = examples::SITE)]
    Site(site::Args),
    /// Tell the story behind a finding
    #[command(after_help = examples::EXPLAIN)]
    Explain(explain::Args),
}

/// A wrong call or input, which is exit status 2.
#[derive(Debug, thiserror::Error)]
enum Error {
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
    Library(#[from] crate::run::library::LibraryError),
    #[error(transparent)]
    Name(#[from] UnknownName),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Input(#[from] rankplan_check::InputError),
    #[error(transparent)]
    Header(#[from] HeaderError),
    #[error(transparent)]
    Sinfo(#[from] rankplan_launchers::slurm::SinfoError),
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
    #[error("no launch starts on line {0}; without --line, each is shown with its line")]
    NoLaunchAt(usize),
    #[error("--node-group and --rankfile fix the number of nodes, so there is nothing to scale")]
    FixedNodes,
    #[error("--list has no picture; name a machine to draw, or use --format table or json")]
    NothingToDraw,
    #[error(transparent)]
    Write(#[from] crate::system::WriteError),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

/// Runs the `rankplan` command with this process's arguments.
pub fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    if arguments.get(1).is_some_and(|first| first == shim::COMMAND) {
        return shim::main(&arguments[2..], &mut io::stderr());
    }
    if let [_, first, rank_variable] = arguments.as_slice()
        && first == sighting::COMMAND
    {
        return sighting::probe(&rank_variable.to_string_lossy(), &mut io::stdout());
    }
    let cli = Cli::try_parse_from(normalise_spellings(arguments.clone()))
        .unwrap_or_else(|error| dashes::explain(error, &arguments).exit());
    let result = match cli.command {
        Command::Topo(args) => topo::run(&args),
        Command::Plan(args) => plan::run(&args),
        Command::Splits(args) => splits::run(&args),
        Command::Rankfile(args) => rankfile::run(&args),
        Command::Script(args) => script::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Scale(args) => scale::run(&args),
        Command::Site(args) => site::run(&args),
        Command::Explain(args) => explain::run(&args),
    };
    result.unwrap_or_else(|error| {
        complain(error);
        ExitCode::from(2)
    })
}

fn complain(message: impl std::fmt::Display) {
    let red = style(Severity::Error);
    // With standard error gone too, the exit status is all that is left.
    writeln!(anstream::stderr(), "{red}error{red:#}: {message}").ok();
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_flags_are_consistent() {
        super::Cli::command().debug_assert();
    }
}
