//! A node's objects as stretches of its hardware threads, in logical order.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet};
use rankplan_model::level::Level;
use rankplan_model::topology::Topology;

/// Logical indexes of hardware threads.
pub type ThreadRange = Range<usize>;

pub struct Hardware {
    pub all_cpus: CpuSet,
    threads: Vec<Cpu>,
    /// Indexed by level. An object that has only memory is an empty range.
    objects: Vec<Vec<ThreadRange>>,
    bindings: RefCell<HashSet<Rc<CpuSet>>>,
}

impl Hardware {
    pub fn of(topology: &Topology) -> Self {
        use Level::*;
        let index: HashMap<Cpu, usize> = topology.pus.iter().copied().zip(0..).collect();
        let range = |cpus: &CpuSet| {
            let ends = cpus.iter().filter_map(|cpu| index.get(&cpu)).minmax().into_option();
            ends.map_or(0..0, |(&first, &last)| first..last + 1)
        };
        let ranges = |level| match level {
            Core => {
                let cores = topology.threads_by_core().into_iter();
                cores.map(|core| range(&core.into_iter().collect())).collect()
            }
            _ => topology.objects(level).iter().map(range).collect(),
        };
        let objects = [Node, Package, Numa, L3, L2, L1, Core, Hwthread].map(ranges).into();
        let (all_cpus, threads) = (topology.cpus(), topology.pus.clone());
        Self { all_cpus, threads, objects, bindings: RefCell::default() }
    }

    pub fn whole(&self) -> ThreadRange {
        0..self.threads.len()
    }

    pub fn objects(&self, level: Level) -> &[ThreadRange] {
        &self.objects[level as usize]
    }

    pub fn with_cpus(&self, level: Level) -> impl Iterator<Item = &ThreadRange> {
        self.objects(level).iter().filter(|object| !object.is_empty())
    }

    /// The cores or hardware threads that lie wholly in `range`.
    pub fn inside(&self, unit: Level, range: &ThreadRange) -> &[ThreadRange] {
        let units = self.objects(unit);
        let first = units.partition_point(|unit| unit.start < range.start);
        let end = units.partition_point(|unit| unit.end <= range.end);
        &units[first..end.max(first)]
    }

    pub fn cpus(&self, threads: impl IntoIterator<Item = usize>) -> CpuSet {
        threads.into_iter().map(|thread| self.threads[thread]).collect()
    }

    /// A rank's CPUs, or nothing if there are none. Ranks that are bound alike share one set.
    pub fn binding(&self, cpus: CpuSet) -> Option<Rc<CpuSet>> {
        let mut known = self.bindings.borrow_mut();
        if !known.contains(&cpus) {
            known.insert(cpus.clone().into());
        }
        known.get(&cpus).filter(|cpus| !cpus.is_empty()).cloned()
    }

    pub fn thread_of(&self, cpu: Cpu) -> Option<usize> {
        self.threads.iter().position(|&thread| thread == cpu)
    }
}

pub fn common(a: &ThreadRange, b: &ThreadRange) -> ThreadRange {
    a.start.max(b.start)..a.end.min(b.end)
}

pub fn overlap(a: &ThreadRange, b: &ThreadRange) -> bool {
    !common(a, b).is_empty()
}
