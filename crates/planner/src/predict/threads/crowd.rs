//! The threads of a node that have too few CPUs or cores between them.

use std::collections::HashMap;

use itertools::Itertools;
use rankplan_model::cpuset::{CpuSet, RankSet};
use rankplan_model::threads::Runtime;
use rankplan_model::topology::Topology;

use super::team::Team;

/// Each set of several CPUs is compared with all others.
const MAX_SETS_COMPARED: usize = 1024;

/// For each set of CPUs, the threads that may run on just those.
pub struct Seats(HashMap<CpuSet, Crowd>);

#[derive(Clone, Debug, Default)]
pub struct Crowd {
    pub cpus: CpuSet,
    pub threads: u64,
    pub local_ranks: RankSet,
}

impl Seats {
    /// A rank that shows no sign of threads counts as one.
    pub fn of(teams: &[Team], runtime: Runtime, topology: &Topology) -> Self {
        let mut seats = Self(HashMap::new());
        let key = |team: &Team| {
            (team.given.map(std::ptr::from_ref), team.binding.cpus.clone(), team.count)
        };
        for alike in teams.iter().into_group_map_by(|team| key(team)).into_values() {
            let (first, copies) = (alike[0], alike.len() as u64);
            let ranks = &alike.iter().map(|team| team.local_rank).collect();
            match first.pinned(runtime, topology) {
                Some(pinned) => pinned.cpus.into_iter().for_each(|it| seats.add(it, copies, ranks)),
                None => {
                    let each = if first.uses_open_mp() { first.count } else { 1 };
                    seats.add(first.binding.cpus.clone(), copies * u64::from(each), ranks);
                }
            }
        }
        seats
    }

    fn add(&mut self, cpus: CpuSet, threads: u64, ranks: &RankSet) {
        let seat = self.0.entry(cpus.clone()).or_insert(Crowd { cpus, ..Crowd::default() });
        seat.threads += threads;
        seat.local_ranks = seat.local_ranks.union(ranks);
    }

    /// The same, with the first CPU of each core standing for all of its CPUs.
    pub fn by_core(&self, topology: &Topology) -> Self {
        let mut seats = Self(HashMap::new());
        for seat in self.0.values() {
            seats.add(topology.cores_of(&seat.cpus), seat.threads, &seat.local_ranks);
        }
        seats
    }

    pub fn used(&self) -> CpuSet {
        CpuSet::union_of(self.0.keys())
    }

    /// All threads that are confined to a set of fewer CPUs than they are.
    pub fn crowd(&self) -> Option<Crowd> {
        let (single, several): (Vec<_>, Vec<_>) =
            self.0.values().partition(|it| it.cpus.len() == 1);
        let is_full = |seat: &&Crowd| {
            let inside = self.0.values().filter(|other| other.cpus.is_subset(&seat.cpus));
            inside.map(|other| other.threads).sum::<u64>() > seat.cpus.len() as u64
        };
        let several = several.into_iter().sorted_by_key(|it| (it.cpus.first(), it.cpus.len()));
        let full = several.take(MAX_SETS_COMPARED).filter(is_full);
        let full = full.chain(single.into_iter().filter(|seat| seat.threads > 1));
        let cpus = CpuSet::union_of(full.map(|seat| &seat.cpus));
        let inside = self.0.values().filter(|seat| seat.cpus.is_subset(&cpus)).collect_vec();
        (!cpus.is_empty()).then(|| Crowd {
            threads: inside.iter().map(|seat| seat.threads).sum(),
            local_ranks: RankSet::union_of(inside.iter().map(|seat| &seat.local_ranks)),
            cpus,
        })
    }
}
