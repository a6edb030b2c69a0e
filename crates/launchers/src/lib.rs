//! Launchers and schedulers, each in a folder of its own.
//!
//! A folder with a `launcher.rs` implements [`Launcher`], and one with a `scheduler.rs` implements
//! [`Scheduler`]. The [`registry`] lists them by itself. Nothing here is run.

// Tests compare with real tools and recorded runs.
#![cfg_attr(
    test,
    allow(clippy::disallowed_methods, clippy::disallowed_types, clippy::disallowed_macros)
)]

mod call;
mod file_fix;
pub mod flux;
mod grid_engine;
pub mod hydra;
pub mod installed;
pub mod intel;
mod launched;
mod launcher;
mod lsf;
mod mpiexec;
mod numbers;
pub mod open_mpi;
pub mod pals;
mod pbs;
pub mod plain;
pub mod registry;
mod scheduler;
pub mod slurm;
mod surroundings;
#[cfg(test)]
mod testing;
mod typos;
mod unmodelled;

pub use call::{Call, GrantedNode, Nodes};
pub use launched::Launched;
pub use launcher::{Evidence, Launcher, RankVariables};
pub use scheduler::{Answer, Scheduler, Submission};
pub use surroundings::{Cluster, Grant, Surroundings};
