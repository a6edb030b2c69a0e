//! Calls with known inputs, which can be run, checked and timed again and again.

mod call;
mod exchange;
mod memory;
mod native;
mod pattern;
mod serialized;
mod step;

use std::time::{Duration, Instant};

use mpi::collective::SystemOperation;
use mpi::traits::CommunicatorCollectives;

pub use self::call::Call;
pub use self::exchange::{Copying, Exchange};
pub use self::serialized::Serialized;
pub use self::step::{Step, StepShape, runtime_sharding};

use crate::error::Result;
use crate::team::Team;

/// What does the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carrier {
    Runtime,
    Mpi,
}

pub trait Trial {
    /// Writes new inputs, so that neither a cache nor an earlier result can stand in for the call.
    fn prepare(&mut self) -> Result<()> {
        Ok(())
    }

    fn run(&mut self, team: &mut Team) -> Result<()>;

    /// The number of wrong values that the last run left on this rank.
    fn wrong(&self) -> u64 {
        0
    }

    fn once(&mut self, team: &mut Team) -> Result<u64> {
        self.prepare()?;
        self.run(team)?;
        Ok(self.wrong())
    }
}

pub struct Barrier(pub Carrier);

impl Trial for Barrier {
    fn run(&mut self, team: &mut Team) -> Result<()> {
        match self.0 {
            Carrier::Runtime => team.runtime.barrier()?,
            Carrier::Mpi => team.mpi.barrier(),
        }
        Ok(())
    }
}

pub struct Measure {
    /// Over the samples, of the time of the slowest rank.
    pub median: Duration,
    /// Over all samples and ranks.
    pub wrong: u64,
}

/// Runs the trials in turn, so that a change in the machine's load hits all alike.
pub fn measure<const N: usize>(
    team: &mut Team,
    mut trials: [&mut dyn Trial; N],
    samples: usize,
) -> Result<[Measure; N]> {
    let (mut nanoseconds, mut wrong) = ([(); N].map(|()| Vec::new()), [0; N]);
    for _ in 0..samples {
        for (index, trial) in trials.iter_mut().enumerate() {
            trial.prepare()?;
            // A rank that has waited long wakes late from the first.
            team.runtime.barrier()?;
            team.runtime.barrier()?;
            let start = Instant::now();
            trial.run(team)?;
            nanoseconds[index].push(start.elapsed().as_nanos() as u64);
            // Checking would take memory bandwidth from a rank that is still in the call.
            team.runtime.barrier()?;
            wrong[index] += trial.wrong();
        }
    }
    let wrong = team.sum(&wrong);
    Ok(std::array::from_fn(|index| {
        let mut slowest = team.combine(&nanoseconds[index], SystemOperation::max());
        slowest.sort_unstable();
        Measure { median: Duration::from_nanos(slowest[samples / 2]), wrong: wrong[index] }
    }))
}

pub fn verdict(wrong: u64) -> String {
    if wrong == 0 { "ok".to_owned() } else { format!("{wrong} WRONG") }
}
