//! Arguments and printing. Each command has a file.

mod check;
mod dashes;
mod error;
mod examples;
mod explain;
mod header;
mod inspect;
mod job;
mod judge;
mod launch_lines;
#[cfg(test)]
mod manual;
mod output;
mod plan;
mod prepare;
mod rankfile;
mod run;
mod saved;
mod scale;
mod script;
mod site;
mod splits;
mod threads;
mod topo;
mod tune;
mod wrong_call;

use std::io::{self};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use rankplan_model::job::normalise_spellings;

use crate::run::{shim, sighting};
use crate::tune::own_line;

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
    /// Write a batch or shell script, or give one of yours a plan
    #[command(after_help = examples::SCRIPT)]
    Script(script::Args),
    /// Check a job, launch it, and verify each rank's binding
    #[command(after_help = examples::RUN)]
    Run(run::Args),
    /// Time a program in several layouts, and find the fastest
    #[command(after_help = examples::TUNE)]
    Tune(Box<tune::Args>),
    /// Say what an existing script, rankfile or command line will really do
    #[command(after_help = examples::CHECK)]
    Check(check::Args),
    /// Show the real binding and CPU use of a running job
    #[command(after_help = examples::INSPECT)]
    Inspect(inspect::Args),
    /// Show which node counts work
    #[command(after_help = examples::SCALE)]
    Scale(scale::Args),
    /// Write down what Slurm says of its partitions, nodes and limits, as a site profile
    #[command(after_help = examples::SITE)]
    Site(site::Args),
    /// Tell the story behind a finding
    #[command(after_help = examples::EXPLAIN)]
    Explain(explain::Args),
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
    if let [_, first, question] = arguments.as_slice()
        && first == crate::inspect::PROBE_COMMAND
    {
        return crate::inspect::probe(&question.to_string_lossy(), &mut io::stdout());
    }
    if arguments.get(1).is_some_and(|first| first == own_line::COMMAND) {
        return own_line::answer(&mut io::stdout());
    }
    let cli = Cli::try_parse_from(normalise_spellings(arguments.clone())).unwrap_or_else(|error| {
        let error = dashes::explain(error, &arguments);
        if error.use_stderr() {
            wrong_call::answer_in_json(&arguments, &wrong_call::message_of(&error));
        }
        error.exit()
    });
    let result = match cli.command {
        Command::Topo(args) => topo::run(&args),
        Command::Plan(args) => plan::run(&args),
        Command::Splits(args) => splits::run(&args),
        Command::Rankfile(args) => rankfile::run(&args),
        Command::Script(args) => script::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Tune(args) => tune::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Scale(args) => scale::run(&args),
        Command::Site(args) => site::run(&args),
        Command::Explain(args) => explain::run(&args),
    };
    result.unwrap_or_else(|error| {
        if !matches!(error, error::Error::Output(_)) {
            wrong_call::answer_in_json(&arguments, &error.to_string());
        }
        error::complain(error);
        ExitCode::from(error::WRONG_CALL)
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_flags_are_consistent() {
        super::Cli::command().debug_assert();
    }
}
