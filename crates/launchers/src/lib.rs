//! What existing command lines, scripts and rankfiles would really do, rebuilt as plans.
//!
//! Each launcher has a model that turns one [`Call`] into what it [`Launched`]. Nothing here calls
//! `place`, and nothing is run.

// Tests compare with real tools and recorded runs.
#![cfg_attr(
    test,
    allow(clippy::disallowed_methods, clippy::disallowed_types, clippy::disallowed_macros)
)]

mod call;
pub mod flux;
pub mod hydra;
pub mod installed;
pub mod intel;
mod launched;
pub mod open_mpi;
pub mod pals;
pub mod pbs;
pub mod plain;
pub mod rankfile;
mod shared;
pub mod slurm;

pub use call::{Call, GrantedNode, Nodes};
pub use launched::{Launched, StartedRank};
