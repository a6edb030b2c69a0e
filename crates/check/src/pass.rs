//! The surroundings of the input's launch lines, on one release of Slurm and of the MPI.

use std::cell::RefCell;

use rankplan_launchers::{Cluster, Grant, Nodes};
use rankplan_model::release::{Mpi, SlurmVersion};

use crate::checker::Checker;
use crate::input::Input;

/// Without an MPI, each line finds its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Releases {
    pub mpi: Option<Mpi>,
    pub slurm: SlurmVersion,
}

pub struct Pass<'a> {
    pub checker: &'a Checker<'a>,
    pub input: &'a Input,
    pub releases: Releases,
    /// Its plans are only compared with another pass's, and not judged.
    pub only_compares: bool,
    pub cluster: Cluster<'a>,
    pub grant: Option<Grant>,
    /// Nothing if the script is a batch job whose allocation is not known.
    pub nodes: Option<Nodes>,
    /// The partition that a scheduler's model last asked about.
    pub partition: &'a RefCell<Option<String>>,
}
