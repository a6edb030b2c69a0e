//! Rankfiles. One parser splits their lines, and each use has its own view of what those mean.

mod intended;
mod mpirun;
mod outline;
mod syntax;
pub(super) mod write;

pub use intended::{IntendedRanks, RankfileError};
pub(super) use mpirun::{Rankfile, Usable};
pub use outline::Outline;
