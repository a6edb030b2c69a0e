//! Kinds of CPU: hwloc's ranking of them, and the coarser classes that placement uses.

use std::cmp::Reverse;

use itertools::{Itertools, izip};

use crate::cpuset::CpuSet;

#[derive(Default)]
pub struct CpuKind {
    cpus: CpuSet,
    /// The operating system's ranking: higher is faster, on no particular scale.
    forced_efficiency: Option<u32>,
    /// The design of the core, ranked likewise.
    core_type: Option<u32>,
    capacity: Option<u32>,
    max_mhz: Option<u32>,
    base_mhz: Option<u32>,
}

impl CpuKind {
    pub fn new(cpus: CpuSet, forced_efficiency: Option<u32>) -> Self {
        Self { cpus, forced_efficiency, ..Self::default() }
    }

    pub fn note_info(&mut self, name: &str, value: &str) {
        let figure = value.parse().ok().filter(|&figure| figure > 0);
        match (name, value) {
            ("LinuxCapacity", _) => self.capacity = figure,
            ("FrequencyMaxMHz", _) => self.max_mhz = figure,
            ("FrequencyBaseMHz", _) => self.base_mhz = figure,
            ("CoreType", "IntelLowPower" | "AMDLowPower") => self.core_type = Some(0),
            ("CoreType", "IntelAtom" | "AMDEfficiency") => self.core_type = Some(1),
            ("CoreType", "IntelCore" | "AMDPerformance") => self.core_type = Some(2),
            _ => {}
        }
    }
}

/// Slowest first, as hwloc ranks them. Kinds that it cannot tell apart stay in file order.
pub fn ranked(kinds: &[CpuKind]) -> Vec<CpuSet> {
    let by_system = of_all(kinds, |kind| kind.forced_efficiency)
        .filter(|ranks| ranks.iter().all_unique())
        .map(|ranks| ranks.into_iter().map(|rank| (rank, 0)).collect_vec());
    let by_hardware = || {
        let core_types = of_all(kinds, |kind| kind.core_type);
        let mhz = of_all(kinds, |kind| kind.base_mhz).or(of_all(kinds, |kind| kind.max_mhz));
        let ranks = izip!(or_zeros(core_types, kinds), or_zeros(mhz, kinds)).collect_vec();
        ranks.iter().all_unique().then_some(ranks)
    };
    let ranks = by_system.or_else(by_hardware).unwrap_or_else(|| vec![(0, 0); kinds.len()]);
    izip!(ranks, kinds)
        .sorted_by_key(|&(rank, _)| rank)
        .map(|(_, kind)| kind.cpus.clone())
        .collect()
}

/// Divides `usable` into classes, fastest first; none if all are alike.
///
/// A class holds cores of one design, within a tenth of its fastest. Identical cores often differ
/// by a few MHz, which hwloc reports as separate kinds.
pub fn speed_classes(kinds: &[CpuKind], usable: &CpuSet) -> Vec<CpuSet> {
    let figures: [fn(&CpuKind) -> Option<u32>; 3] =
        [|kind| kind.capacity, |kind| kind.max_mhz, |kind| kind.base_mhz];
    // Some kernels give every core the same capacity, so take the first figure that differs.
    let speeds = figures
        .into_iter()
        .filter_map(|figure| of_all(kinds, figure))
        .find_or_first(|speeds| !speeds.iter().all_equal());
    let designs = match of_all(kinds, |kind| kind.core_type) {
        None if speeds.is_none() => of_all(kinds, |kind| kind.forced_efficiency),
        core_types => core_types,
    };
    let fastest_first = izip!(or_zeros(designs, kinds), or_zeros(speeds, kinds), kinds)
        .sorted_by_key(|&(design, speed, _)| Reverse((design, speed)));

    let mut classes: Vec<Class> = Vec::new();
    let mut unclassed = usable.clone();
    for (design, speed, kind) in fastest_first {
        let cpus = kind.cpus.intersection(&unclassed);
        unclassed = unclassed.without(&cpus);
        match classes.last_mut() {
            _ if cpus.is_empty() => {}
            Some(class) if class.admits(design, speed) => class.cpus = class.cpus.union(&cpus),
            _ => classes.push(Class { design, top_speed: speed, cpus }),
        }
    }
    let [_, .., slowest] = &mut classes[..] else { return Vec::new() };
    slowest.cpus = slowest.cpus.union(&unclassed);
    classes.into_iter().map(|class| class.cpus).collect()
}

struct Class {
    design: u32,
    top_speed: u32,
    cpus: CpuSet,
}

impl Class {
    fn admits(&self, design: u32, speed: u32) -> bool {
        design == self.design && self.top_speed - speed <= self.top_speed / 10
    }
}

/// A figure can rank the kinds only if every one has it.
fn of_all(kinds: &[CpuKind], figure: fn(&CpuKind) -> Option<u32>) -> Option<Vec<u32>> {
    kinds.iter().map(figure).collect()
}

fn or_zeros(figures: Option<Vec<u32>>, kinds: &[CpuKind]) -> Vec<u32> {
    figures.unwrap_or_else(|| vec![0; kinds.len()])
}
