//! The two runtimes behind mpirun.

use rankplan_model::release::Mpi;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    /// Series 4.
    Orte,
    /// Series 5.
    Prrte,
}

impl Runtime {
    pub fn of(mpi: Mpi) -> Self {
        if mpi.version.0 < 5 { Self::Orte } else { Self::Prrte }
    }
}
