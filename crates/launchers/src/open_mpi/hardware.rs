//! A node's objects as stretches of its hardware threads, in logical order.

use std::collections::HashMap;
use std::ops::Range;

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet};
use rankplan_model::level::Level;
use rankplan_model::topology::Topology;

/// Logical indexes of hardware threads.
pub type Span = Range<usize>;

pub struct Hardware {
    pub all_cpus: CpuSet,
    threads: Vec<Cpu>,
    /// Indexed by level. An object that has only memory is an empty span.
    objects: Vec<Vec<Span>>,
}

impl Hardware {
    pub fn of(topology: &Topology) -> Self {
        use Level::*;
        let index: HashMap<Cpu, usize> = topology.pus.iter().copied().zip(0..).collect();
        let span = |cpus: &CpuSet| {
            let ends = cpus.iter().filter_map(|cpu| index.get(&cpu)).minmax().into_option();
            ends.map_or(0..0, |(&first, &last)| first..last + 1)
        };
        let spans = |level| match level {
            Core => {
                let cores = topology.threads_by_core().into_iter();
                cores.map(|core| span(&core.into_iter().collect())).collect()
            }
            _ => topology.objects(level).iter().map(span).collect(),
        };
        let objects = [Node, Package, Numa, L3, L2, L1, Core, Hwthread].map(spans).into();
        Self { all_cpus: topology.cpus(), threads: topology.pus.clone(), objects }
    }

    pub fn whole(&self) -> Span {
        0..self.threads.len()
    }

    pub fn objects(&self, level: Level) -> &[Span] {
        &self.objects[level as usize]
    }

    pub fn with_cpus(&self, level: Level) -> impl Iterator<Item = &Span> {
        self.objects(level).iter().filter(|object| !object.is_empty())
    }

    /// The cores or hardware threads that lie wholly in `span`.
    pub fn inside(&self, unit: Level, span: &Span) -> &[Span] {
        let units = self.objects(unit);
        let first = units.partition_point(|unit| unit.start < span.start);
        let end = units.partition_point(|unit| unit.end <= span.end);
        &units[first..end.max(first)]
    }

    pub fn cpus(&self, threads: impl IntoIterator<Item = usize>) -> CpuSet {
        threads.into_iter().map(|thread| self.threads[thread]).collect()
    }

    pub fn thread_of(&self, cpu: Cpu) -> Option<usize> {
        self.threads.iter().position(|&thread| thread == cpu)
    }
}

pub fn common(a: &Span, b: &Span) -> Span {
    a.start.max(b.start)..a.end.min(b.end)
}

pub fn overlap(a: &Span, b: &Span) -> bool {
    !common(a, b).is_empty()
}
