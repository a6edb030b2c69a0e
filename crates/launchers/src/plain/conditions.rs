//! What a form's effect depends on, beside its job.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::job::Partition;
use rankplan_model::release::{Mpi, SlurmVersion};

/// One way in which the releases and the site's policy may be.
#[derive(Clone)]
pub struct Conditions {
    pub mpi: Mpi,
    pub slurm: SlurmVersion,
    pub policy: Rc<Partition>,
}

impl Conditions {
    /// These, and the same on each series of their MPI: a script outlives the module that it loads.
    pub(crate) fn on_every_series(&self) -> Vec<Self> {
        let releases = [self.mpi].into_iter().chain(Mpi::typical(self.mpi.library));
        releases.unique().map(|mpi| Self { mpi, ..self.clone() }).collect()
    }
}
