//! A topology-aware job planner for MPI.
//!
//! The product is the `rankplan` command, and its commands, flags and output are the interface.
//! `docs/architecture.md` describes the crates.

mod cli;
mod flags;
mod inspect;
mod packed;
mod run;
mod system;
mod tune;
mod workload;

pub use cli::main;

/// What `rankplan-mpi` shares with `rankplan`. This is no interface: it changes with any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::flags::choice;
    pub use crate::system::affinity;
    pub use crate::workload::{Workload, WorkloadError};
}
