//! A topology-aware job planner for MPI.
//!
//! The product is the `rankplan` command, and its commands, flags and output are the interface.
//! `docs/architecture.md` describes the modules.

mod check;
mod cli;
mod cpuset;
mod emit;
mod finding;
mod host;
mod hostlist;
mod import;
mod installed;
mod job;
mod launch;
mod level;
mod packed;
mod place;
mod plan;
mod planner;
mod predict;
mod release;
mod render;
mod review;
mod scale;
mod shell;
#[cfg(test)]
mod testing;
mod text;
mod topology;
mod units;
mod words;
mod workload;

pub use cli::main;

/// What `rankplan-mpi` shares with `rankplan`. This is no interface: it changes with any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::cpuset::{CpuSet, RankSet};
    pub use crate::host::affinity;
    pub use crate::job::{Collective, Element, Op, Precision, Sharding, WorkOptions};
    pub use crate::level::{Level, Split};
    pub use crate::plan::{NodeKind, Plan};
    pub use crate::predict::batch::Batch;
    pub use crate::predict::{Communicator, Stack};
    pub use crate::release::{Launcher, Library, Mpi};
    pub use crate::render::table;
    pub use crate::units::Bytes;
    pub use crate::workload::{Workload, WorkloadError};
}
