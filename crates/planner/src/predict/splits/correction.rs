//! The preload library: where MPI would split wrongly, each rank joins the domain of its first core.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::level::Level;
use rankplan_model::plan::Binding;
use rankplan_model::topology::Topology;

use super::communicator::{Communicator, groups};
use super::open_mpi::UNGUIDED;

/// What the ranks of one layout are told. A short node is told the same as a full one.
pub struct Correction<'a> {
    pub topology: &'a Topology,
    pub ranks: &'a [Binding],
    /// The MPI does not know where the ranks are.
    pub is_blind: bool,
}

impl Correction<'_> {
    /// Whether the library makes the split at this level itself, which it does only if it must.
    pub fn applies(&self, level: Level) -> bool {
        let objects = self.topology.objects(level);
        let touched = self.topology.touched(level, self.ranks.iter().map(|rank| &rank.cpus));
        let tenancies = touched
            .iter()
            .zip(self.ranks)
            .flat_map(|(objects, rank)| objects.iter().map(move |&object| (object, &rank.cpus)));
        let is_straddled = |(object, tenants): (usize, Vec<&CpuSet>)| {
            !tenants.iter().all_equal()
                && tenants.iter().any(|cpus| !cpus.is_subset(&objects[object]))
        };
        self.is_blind || tenancies.into_group_map().into_iter().any(is_straddled)
    }

    /// A number for each rank's domain. A rank in none is alone, as it is in Open MPI.
    pub fn colours(&self, level: Level) -> Vec<usize> {
        let domains = self.topology.domains(level);
        let colour = |(local_rank, rank): (usize, &Binding)| {
            self.topology.home(&domains, &rank.cpus).unwrap_or(domains.len() + local_rank)
        };
        self.ranks.iter().enumerate().map(colour).collect()
    }

    /// The communicators of a node that has the first `ranks` ranks.
    pub(super) fn at_level(&self, level: Level, ranks: usize) -> Vec<Communicator> {
        groups(&self.colours(level)[..ranks])
    }

    pub(super) fn unguided(&self, ranks: usize) -> Option<Vec<Communicator>> {
        let mut splits = UNGUIDED.into_iter().map(|level| self.at_level(level, ranks));
        splits.find(|split| !split.iter().all_equal())
    }
}
