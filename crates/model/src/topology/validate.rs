//! Checks a deserialized [`Topology`] for what the readers guarantee by construction.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use itertools::{Itertools, chain};

use super::excerpt::excerpt;
use super::limits::Limit;
use super::model::Topology;
use crate::cpuset::{Cpu, CpuSet};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidTopology {
    #[error("it has no usable CPU")]
    NoCpus,
    #[error("CPU {0} appears twice")]
    DuplicateCpu(Cpu),
    #[error("CPU {0} is both usable and disallowed")]
    UsableAndDisallowed(Cpu),
    #[error("the CPUs {} are not one stretch of `pus`", excerpt(&.0.to_string()))]
    NotAStretch(CpuSet),
    #[error("the entries of `{0}` overlap or are out of order")]
    Disordered(&'static str),
    #[error("two objects share CPU {0}, and neither contains the other")]
    NotNested(Cpu),
    #[error("the GPU at {} has no index of its own", excerpt(.0))]
    GpuIndex(String),
    #[error(transparent)]
    Limit(#[from] Limit),
}

impl Topology {
    /// Checks the invariant stated on this type, and the limits.
    pub fn validate(&self) -> Result<(), InvalidTopology> {
        self.check_limits()?;
        let positions = Positions::of(&self.pus)?;
        if let Some(&cpu) = self.pus.iter().find(|&&cpu| self.disallowed.contains(cpu)) {
            return Err(InvalidTopology::UsableAndDisallowed(cpu));
        }
        let mut stretches = positions.stretches(self.attached_sets())?;
        for (name, level) in self.levels() {
            let level = positions.stretches(level)?;
            if !level.is_sorted_by(|left, right| left.end <= right.start) {
                return Err(InvalidTopology::Disordered(name));
            }
            stretches.extend(level);
        }
        if let Some(position) = first_crossing(stretches) {
            return Err(InvalidTopology::NotNested(self.pus[position]));
        }
        let classed: usize = self.speed_classes.iter().map(CpuSet::len).sum();
        if CpuSet::union_of(&self.speed_classes).len() != classed {
            return Err(InvalidTopology::Disordered("speed_classes"));
        }
        self.check_gpu_indexes()
    }

    fn levels(&self) -> [(&'static str, &[CpuSet]); 5] {
        let Self { cores, l1, l2, l3, packages, .. } = self;
        [("cores", cores), ("l1", l1), ("l2", l2), ("l3", l3), ("packages", packages)]
    }

    /// The CPUs local to each NUMA node and device.
    fn attached_sets(&self) -> impl Iterator<Item = &CpuSet> {
        chain!(
            self.numa.iter().map(|node| &node.cpus),
            self.gpus.iter().map(|gpu| &gpu.cpus),
            self.nics.iter().map(|nic| &nic.cpus),
        )
    }

    fn check_limits(&self) -> Result<(), Limit> {
        let levels = self.levels().into_iter().flat_map(|(_, level)| level);
        let objects = levels.chain(self.attached_sets()).collect_vec();
        let others = chain!(&self.cpukinds, &self.speed_classes, [&self.disallowed]);
        let highest = objects.iter().copied().chain(others).filter_map(CpuSet::last);
        for cpu in highest.chain(self.pus.iter().copied()) {
            Limit::Cpus.check((cpu.0 as usize).saturating_add(1))?;
        }
        Limit::Objects.check(objects.len())?;
        Limit::SetMembers.check(objects.iter().map(|cpus| cpus.len()).sum())?;
        Limit::CpuKinds.check(self.cpukinds.len().max(self.speed_classes.len()))?;
        let tiles =
            self.gpus.iter().map(|gpu| gpu.indexes.len().saturating_mul(gpu.tiles.max(1) as usize));
        Limit::Devices.check(tiles.fold(self.nics.len(), usize::saturating_add))
    }

    fn check_gpu_indexes(&self) -> Result<(), InvalidTopology> {
        let mut taken = HashSet::new();
        for gpu in &self.gpus {
            let are_new = gpu.indexes.iter().all(|&index| taken.insert((gpu.vendor, index)));
            if gpu.indexes.is_empty() || !are_new {
                return Err(InvalidTopology::GpuIndex(gpu.pci.clone()));
            }
        }
        Ok(())
    }
}

/// Where each CPU stands in `pus`, by OS index.
struct Positions(Vec<Option<usize>>);

impl Positions {
    fn of(pus: &[Cpu]) -> Result<Self, InvalidTopology> {
        let highest = pus.iter().max().ok_or(InvalidTopology::NoCpus)?;
        let mut positions = vec![None; highest.0 as usize + 1];
        for (position, &cpu) in pus.iter().enumerate() {
            if positions[cpu.0 as usize].replace(position).is_some() {
                return Err(InvalidTopology::DuplicateCpu(cpu));
            }
        }
        Ok(Self(positions))
    }

    /// The stretch of `pus` that each set is, leaving out empty sets.
    fn stretches<'a>(
        &self,
        sets: impl IntoIterator<Item = &'a CpuSet>,
    ) -> Result<Vec<Range<usize>>, InvalidTopology> {
        sets.into_iter()
            .filter(|cpus| !cpus.is_empty())
            .map(|cpus| {
                self.stretch(cpus).ok_or_else(|| InvalidTopology::NotAStretch(cpus.clone()))
            })
            .collect()
    }

    fn stretch(&self, cpus: &CpuSet) -> Option<Range<usize>> {
        let (mut start, mut end) = (usize::MAX, 0);
        for cpu in cpus.iter() {
            let position = (*self.0.get(cpu.0 as usize)?)?;
            (start, end) = (start.min(position), end.max(position + 1));
        }
        Some(start..end).filter(|stretch| stretch.len() == cpus.len())
    }
}

/// A position shared by two stretches of which neither contains the other.
fn first_crossing(mut stretches: Vec<Range<usize>>) -> Option<usize> {
    stretches.sort_by_key(|stretch| (stretch.start, Reverse(stretch.end)));
    let mut open_ends: Vec<usize> = Vec::new();
    for stretch in stretches {
        while open_ends.pop_if(|end| *end <= stretch.start).is_some() {}
        if open_ends.last().is_some_and(|&end| end < stretch.end) {
            return Some(stretch.start);
        }
        open_ends.push(stretch.end);
    }
    None
}
