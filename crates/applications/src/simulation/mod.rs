//! Simulation codes and benchmarks, which divide their work by the number of ranks.

pub mod espresso;
mod flags;
pub mod gromacs;
pub mod hpl;
pub mod lammps;
pub mod openfoam;
mod verdicts;
pub mod wrf;
