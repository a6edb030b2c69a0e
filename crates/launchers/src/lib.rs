//! Launchers and schedulers, each in a folder of its own.
//!
//! A folder plays a role by having its file, and the [`registry`] finds those by itself. The roles
//! are [`Launcher`], [`Writer`], [`Scheduler`], [`HeaderWriter`] and [`Allocator`].

// Tests compare with real tools and recorded runs.
#![cfg_attr(
    test,
    allow(clippy::disallowed_methods, clippy::disallowed_types, clippy::disallowed_macros)
)]

// The folders, the commonest first. Help lists them in this order.
pub mod open_mpi;
pub mod hydra;
pub mod slurm;
pub mod pals;
mod pbs;
mod lsf;
pub mod flux;
pub mod intel;
mod mvapich;
mod jsrun;
mod lrun;
mod ibrun;
mod aprun;
mod grid_engine;
pub mod torchrun;
mod accelerate;
mod deepspeed;
mod unmodelled;

pub mod agent;
mod allocator;
mod array;
mod assumption;
mod batch;
mod call;
mod choose;
mod editing;
mod file_fix;
mod header;
mod header_editor;
pub mod installed;
mod late_directives;
mod launched;
mod launcher;
mod mpiexec;
mod named;
mod needs;
pub mod numbers;
pub mod plain;
pub mod policy;
mod rebinding;
pub mod registry;
pub mod renumbered;
mod scheduler;
mod search;
mod surroundings;
#[cfg(test)]
mod testing;
mod typos;
mod wanted;
pub mod write;
mod writer;

pub use allocator::{Allocator, ConfiguredNode, JobVariables, ProbeStep};
pub use assumption::OtherPolicy;
pub use call::{Call, GrantedNode, Nodes};
pub use choose::{ChoiceError, ChosenLauncher};
pub use editing::{LineEditor, LineOption, Purpose};
pub use header::{HeaderFormat, HeaderWriter};
pub use launched::Launched;
pub use launcher::{Evidence, Launcher, ModelledRelease, RankVariables, is_mpirun};
pub use named::{NamedHeader, NamedLauncher};
pub use needs::{Gpus, Needs};
pub use rebinding::{Goal, Rebinding};
pub use scheduler::{Answer, Scheduler, Submission};
pub use search::Place;
pub use surroundings::{Asked, Cluster, Grant, Guess, Surroundings};
pub use wanted::{Wanted, few_more_nodes, is_nearly_all};
pub use writer::{Dealing, Writer};
