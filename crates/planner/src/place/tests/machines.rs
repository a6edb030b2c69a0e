//! Random uneven machines.

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use rankplan_model::cpuset::{Cpu, CpuSet};
use rankplan_model::topology::{NumaNode, Topology};

#[derive(Clone, Debug)]
pub struct Shape {
    /// The cores of each innermost domain, in each middle one, in each outer one.
    sizes: Vec<Vec<Vec<usize>>>,
    /// Which of L3, NUMA and package the inner, middle and outer domains are.
    levels: Vec<usize>,
    /// Cycled over all domains: whether each exists. This gives missing and partial levels.
    exists: Vec<bool>,
    threads: Vec<usize>,
    /// Cycled over the cores: whether each is of a slow kind.
    slow: Vec<bool>,
}

pub fn shapes(branches: usize, cores: usize) -> impl Strategy<Value = Shape> {
    let sizes = vec(vec(vec(1..=cores, 1..=branches), 1..=2), 1..=2);
    let levels = Just(vec![0, 1, 2]).prop_shuffle();
    let slow = prop_oneof![3 => Just(vec![false]), 1 => vec(any::<bool>(), 2..6)];
    (sizes, levels, vec(prop::bool::weighted(0.85), 1..8), vec(1..=2_usize, 1..3), slow).prop_map(
        |(sizes, levels, exists, threads, slow)| Shape { sizes, levels, exists, threads, slow },
    )
}

impl Shape {
    /// With at most `most` cores. Second threads are numbered from 1000.
    pub fn build(&self, most: usize) -> Topology {
        let total = self.sizes.concat().concat().iter().sum::<usize>().min(most);
        let threads = |core: usize| {
            (0..self.threads[core % self.threads.len()]).map(move |t| Cpu((core + 1000 * t) as u32))
        };
        let mut exists = self.exists.iter().cycle();
        let mut domains = |sizes: Vec<usize>| -> Vec<CpuSet> {
            let ends = sizes.into_iter().scan(0, |end, size| {
                *end += size;
                Some(total.min(*end))
            });
            let spans = [0].into_iter().chain(ends).dedup().tuple_windows();
            spans
                .filter(|_| *exists.next().unwrap())
                .map(|(from, to)| (from..to).flat_map(threads).collect())
                .collect()
        };
        let by_depth = [
            domains(self.sizes.concat().concat()),
            domains(self.sizes.concat().iter().map(|middle| middle.iter().sum()).collect()),
            domains(self.sizes.iter().map(|outer| outer.concat().iter().sum()).collect()),
        ];
        let node = |(os_index, cpus)| NumaNode { os_index, cpus, memory: 0, subtype: None };
        let class = |slow| {
            (0..total)
                .filter(|core| self.slow[core % self.slow.len()] == slow)
                .flat_map(threads)
                .collect()
        };
        let classes: [CpuSet; 2] = [class(false), class(true)];
        Topology {
            pus: (0..total).flat_map(threads).collect(),
            cores: (0..total).map(|core| threads(core).collect()).collect(),
            l3: by_depth[self.levels[0]].clone(),
            numa: (0..).zip(by_depth[self.levels[1]].clone()).map(node).collect(),
            packages: by_depth[self.levels[2]].clone(),
            speed_classes: if classes.iter().any(CpuSet::is_empty) {
                Vec::new()
            } else {
                classes.into()
            },
            ..Topology::default()
        }
    }
}
