//! What `rankplan run` hands to `rankplan-mpi`.

use std::num::NonZero;

use rankplan_launchers::NamedLauncher;
use rankplan_model::job::WorkOptions;
use rankplan_model::plan::Plan;
use rankplan_settings::Version;
use serde::{Deserialize, Serialize};

use crate::packed::{self, PackedError};

#[derive(Debug, Serialize, Deserialize)]
pub struct Workload {
    pub plan: Plan,
    pub launcher: NamedLauncher,
    /// The preload library makes the splits.
    pub preload: bool,
    /// What the job says that its program does.
    pub work: WorkOptions,
}

#[derive(Debug, thiserror::Error)]
pub enum WorkloadError {
    #[error("there is no plan to run; start this program with `rankplan run`")]
    Missing,
    #[error(transparent)]
    Foreign(PackedError),
}

impl Workload {
    pub const PROGRAM: &str = "rankplan-mpi";
    const VARIABLE: &str = "RANKPLAN_WORKLOAD";
    const VERSION: Version = Version(2);

    pub fn variables(&self) -> Vec<(String, String)> {
        packed::variables(Self::VARIABLE, Self::VERSION, self)
    }

    /// One for each core that the plan gives the rank.
    pub fn threads_of(&self, rank: usize) -> NonZero<usize> {
        let planned = self.plan.seat(rank as u32).map(|seat| seat.binding.threads as usize);
        planned.and_then(NonZero::new).unwrap_or(NonZero::<usize>::MIN)
    }

    pub fn from_environment() -> Result<Self, WorkloadError> {
        packed::from_environment(Self::VARIABLE, Self::VERSION).map_err(|error| match error {
            PackedError::Missing(_) => WorkloadError::Missing,
            _ => WorkloadError::Foreign(error),
        })
    }
}
