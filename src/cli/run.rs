use std::ffi::OsString;
use std::process::ExitCode;

use super::error::{Error, complain};
use super::job::JobArgs;
use super::judge::Strictness;
use super::output;
use super::prepare::Preparer;
use crate::run::{Failure, OnMismatch, copies};

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,

    /// Print what would be done, and start nothing
    #[arg(long, help_heading = "Launch")]
    dry_run: bool,

    /// What a rank does when it finds itself on other CPUs than planned
    #[arg(
        long,
        value_enum,
        default_value_t,
        value_name = "ACTION",
        ignore_case = true,
        help_heading = "Launch"
    )]
    on_mismatch: OnMismatch,

    #[command(flatten)]
    strictness: Strictness,

    /// The program and its arguments; several programs are parted by `:` [default: rankplan-mpi]
    #[arg(last = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let mut request = args.job.read_files()?;
    let judge = args.strictness.judge(&request.planner);
    let prepared = Preparer::new(args.dry_run).prepare(&mut request, &args.command, &judge)?;
    let (launches, findings) = prepared.launches(&request.planner, args.on_mismatch, &judge);
    judge.report(&findings)?;
    let status = match (launches.as_slice(), args.dry_run) {
        ([], _) => 1,
        ([launch], true) => output::data(|out| launch.describe(out)).map(|()| 0)?,
        (all, true) => output::data(|out| copies::describe(all, out)).map(|()| 0)?,
        ([launch], false) => {
            let (failure, note) = launch.start()?;
            judge.report(note.as_slice())?;
            failure.inspect(|failure| complain(failure)).map_or(0, Failure::exit_status)
        }
        (all, false) => {
            let outcome = copies::start(all)?;
            judge.report(outcome.note.as_slice())?;
            outcome.complaints().into_iter().for_each(complain);
            outcome.exit_status()
        }
    };
    Ok(status.into())
}
