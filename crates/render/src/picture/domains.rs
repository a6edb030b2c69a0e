//! The boxes of a picture, nested as the hardware is.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::iter::Peekable;
use std::ops::Range;

use itertools::Itertools;
use rankplan_model::cpuset::{CpuSet, RankSet};
use rankplan_model::level::Level;
use rankplan_model::topology::Topology;

use super::parts::{Core, Tag, core_of_each_cpu};
use crate::text::brief;

/// A stretch of cores. Objects that have the same cores are one domain.
pub struct Domain {
    /// Outermost first. Empty for a node of several boxes, and for cores that lie beside boxes.
    names: Names,
    /// For cores that lie beside boxes, the level of those.
    outside: Option<Level>,
    pub cores: Range<usize>,
    /// They cover all of `cores`, unless there are none.
    pub children: Vec<Domain>,
    pub tags: Vec<Tag>,
}

type Names = BTreeMap<Level, RankSet>;

impl Domain {
    pub fn tree(topology: &Topology, cores: &[Core], tags: Vec<(CpuSet, Tag)>) -> Self {
        let core_of = core_of_each_cpu(cores);
        let stretch = |cpus: &CpuSet| {
            let (first, last) =
                cpus.iter().filter_map(|cpu| core_of.get(&cpu)).minmax().into_option()?;
            Some(*first..last + 1)
        };

        // In this order, each box comes before those inside it.
        let mut boxes = BTreeMap::from([((0, Reverse(cores.len())), Names::new())]);
        for level in Level::EDGES {
            let drawn: HashSet<_> = topology.domains(level).into_iter().collect();
            for (index, cpus) in topology.objects(level).iter().enumerate() {
                let Some(cores) = stretch(cpus).filter(|_| drawn.contains(cpus)) else { continue };
                let number =
                    if level == Level::Numa { topology.numa[index].os_index } else { index as u32 };
                let names = boxes.entry((cores.start, Reverse(cores.end))).or_default();
                names.entry(level).or_default().insert(number);
            }
        }
        let boxes = boxes.into_iter().map(|((start, end), names)| Self::new(names, start..end.0));
        let mut boxes = boxes.peekable();
        let mut root = boxes.next().expect("the whole node is the first box");
        root.adopt(&mut boxes);
        for (cpus, tag) in tags {
            root.attach(&stretch(&cpus).unwrap_or(0..cores.len()), tag);
        }
        root
    }

    fn new(names: Names, cores: Range<usize>) -> Self {
        Self { names, outside: None, cores, children: Vec::new(), tags: Vec::new() }
    }

    fn adopt(&mut self, boxes: &mut Peekable<impl Iterator<Item = Self>>) {
        let (mut next, mut outside) = (self.cores.start, None);
        while let Some(mut child) = boxes.next_if(|child| child.cores.end <= self.cores.end) {
            outside = child.names.keys().next().copied();
            self.add_loose(next..child.cores.start, outside);
            child.adopt(boxes);
            next = child.cores.end;
            self.children.push(child);
        }
        if !self.children.is_empty() {
            self.add_loose(next..self.cores.end, outside);
        }
    }

    fn add_loose(&mut self, cores: Range<usize>, outside: Option<Level>) {
        if !cores.is_empty() {
            self.children.push(Self { outside, ..Self::new(Names::new(), cores) });
        }
    }

    fn attach(&mut self, cores: &Range<usize>, tag: Tag) {
        let position = self.children.partition_point(|child| child.cores.end < cores.end);
        match self.children.get_mut(position).filter(|child| child.cores.start <= cores.start) {
            Some(child) => child.attach(cores, tag),
            None => self.tags.push(tag),
        }
    }

    pub fn has_frame(&self) -> bool {
        !self.names.is_empty() || self.children.is_empty()
    }

    pub fn is(&self, level: Level) -> bool {
        self.names.contains_key(&level)
    }

    /// `Package 0, NUMA 0`.
    pub fn title(&self) -> String {
        let name = |(level, numbers): (&Level, &RankSet)| match level {
            Level::Package => format!("Package {}", brief(numbers)),
            Level::Numa => format!("NUMA {}", brief(numbers)),
            _ => format!("{} {}", level.noun(), brief(numbers)),
        };
        let lack = self.outside.map(|level| format!("No {}", level.noun()));
        self.names.iter().map(name).chain(lack).join(", ")
    }
}
