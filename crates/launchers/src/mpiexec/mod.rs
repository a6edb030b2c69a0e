//! Launchers in the manner of the MPI standard's `mpiexec`.
//!
//! Hydra, Intel MPI, PALS and Flux all read options up to a program, deal ranks round a list of
//! hosts, and bind each rank by its position on its host.

pub mod counts;
mod editing;
pub mod hosts;
pub mod line;
pub mod lists;
mod outcome;
mod round_robin;
mod standalone;
#[cfg(test)]
mod tests;

pub use editing::editor;
pub use outcome::{Outcome, conclude, not_modelled, positive, refused};
pub use round_robin::{LocalGroup, LocalRanks, RoundRobin};
pub use standalone::Standalone;
