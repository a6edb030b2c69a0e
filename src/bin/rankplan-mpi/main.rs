//! The MPI program that `rankplan run` starts when it is given none.

mod bench;
mod error;
mod groups;
mod observe;
mod report;
mod selftest;
mod team;
mod train;
mod trial;
mod workload;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use mpi::Threading;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use rankplan::internal::{Workload, WorkloadError};
use rankplan_runtime::{Options, end_job};

use self::error::{Error, Result};
use self::team::Team;

/// Runs rankplan's collectives. With no command, under `rankplan run`: compares the ranks with the
/// plan, and checks and times the job's collectives or its training.
#[derive(Parser)]
#[command(name = Workload::PROGRAM, version)]
struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Check every collective against MPI's own
    Selftest,
    /// Time the collectives against MPI's own
    Bench(bench::Args),
    /// Train a small model with the fused sharded step, and compare it with one process
    Train(train::Args),
}

fn main() -> ExitCode {
    let command = Args::parse().command;
    let workload = match Workload::from_environment() {
        Ok(workload) => Some(workload),
        Err(WorkloadError::Missing) if command.is_some() => None,
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::from(2);
        }
    };
    // The optimizer's threads do not call MPI.
    let Some((universe, _)) = mpi::initialize_with_threading(Threading::Funneled) else {
        return ExitCode::from(2);
    };
    abort_on_panic();
    let world = universe.world();
    let status = match run(command, workload.as_ref()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) if error.is_usage() => {
            if world.rank() == 0 {
                eprintln!("error: {error}");
            }
            ExitCode::from(2)
        }
        Err(error) => {
            eprintln!("error: {error}");
            // Other ranks may be waiting for this one.
            if world.size() > 1 { end_job(1) } else { ExitCode::FAILURE }
        }
    };
    // Open MPI 4's mpirun may crash or hang if one rank aborts while another is in MPI_Finalize.
    world.barrier();
    status
}

/// Says whether all was right.
fn run(command: Option<Command>, workload: Option<&Workload>) -> Result<bool> {
    let (world, plan) = (SimpleCommunicator::world(), workload.map(|it| &it.plan));
    let (seen, rank) = (world.size(), world.rank() as u32);
    if let Some(planned) = plan.map(|it| it.rank_count()).filter(|&it| it != seen as u32) {
        return Err(Error::OtherMpi { seen, planned });
    }
    let options = plan.map_or_else(Options::default, |plan| team::options(plan, rank));
    let team = &mut Team::new(world, &options)?;
    let is_right = match command {
        Some(Command::Selftest) => selftest::run(team),
        Some(Command::Bench(args)) => bench::run(team, &args),
        Some(Command::Train(args)) => train::run(team, &args, workload),
        None => workload::run(team, workload.ok_or(WorkloadError::Missing)?),
    }?;
    // No rank fails, which ends the job, before the first has printed why.
    Ok(team.sum(&[u64::from(!is_right)]) == [0])
}

/// Unwinding would reach MPI_Finalize, and wait there for ranks that wait for this one.
fn abort_on_panic() {
    let print_message = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        print_message(panic);
        end_job(101);
    }));
}
