//! Everything that mpirun knows when it starts.

use rankplan_model::release::Mpi;

use super::line::Line;
use super::runtime::Runtime;
use crate::call::{Call, Nodes};

pub struct Request<'a> {
    pub call: &'a Call<'a>,
    pub line: &'a Line<'a>,
    pub nodes: &'a Nodes,
    pub mpi: Mpi,
}

impl Request<'_> {
    pub fn runtime(&self) -> Runtime {
        Runtime::of(self.mpi)
    }

    /// Of an option that is given several times, series 4 obeys the last and series 5 the first.
    pub fn obeyed<T>(&self, mut given: impl DoubleEndedIterator<Item = T>) -> Option<T> {
        match self.runtime() {
            Runtime::Orte => given.next_back(),
            Runtime::Prrte => given.next(),
        }
    }
}
