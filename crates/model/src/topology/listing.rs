//! A node that is described CPU by CPU, as lscpu and Slurm know it.

use std::collections::HashSet;

use itertools::Itertools;

use super::limits::Limit;
use super::model::{Lack, NumaNode, Numbering, Topology};
use super::tree::{ObjectId, Tree};
use super::validate::InvalidTopology;
use crate::cpuset::{Cpu, CpuSet};
use crate::level::Level;

#[derive(Debug, thiserror::Error)]
pub enum ListingError {
    #[error("{} lies in several of its {}s", .0.one(), .1.noun())]
    Crossing(Level, Level),
    #[error(transparent)]
    Invalid(#[from] InvalidTopology),
}

impl From<Limit> for ListingError {
    fn from(limit: Limit) -> Self {
        Self::Invalid(limit.into())
    }
}

pub struct Listing {
    cpus: Vec<Cpu>,
    /// For each level, the domain of each CPU by a number that is unique on the node.
    levels: Vec<(Level, Vec<u32>)>,
}

impl Listing {
    pub fn of(cpus: Vec<Cpu>) -> Self {
        Self { cpus, levels: Vec::new() }
    }

    /// CPUs from 0, as many as the product of `factors`.
    pub fn counting(factors: [u32; 3]) -> Result<Self, Limit> {
        let cpus = factors.into_iter().fold(1, u32::saturating_mul);
        Limit::Cpus.check(cpus as usize)?;
        Ok(Self::of((0..cpus).map(Cpu).collect()))
    }

    pub fn add(&mut self, level: Level, domains: impl IntoIterator<Item = u32>) {
        self.levels.push((level, domains.into_iter().take(self.cpus.len()).collect()));
    }

    /// So many equal domains, one after another.
    pub fn add_even(&mut self, level: Level, domains: usize) {
        let cpus = self.cpus.len();
        self.add(level, (0..cpus).map(|position| (position * domains / cpus) as u32));
    }

    pub fn topology(mut self, numbering: Numbering) -> Result<Topology, ListingError> {
        let has = |level| self.levels.iter().any(|&(own, _)| own == level);
        let lacks = [(Lack::Caches, !has(Level::L3)), (Lack::Numa, !has(Level::Numa))];
        let lacks = lacks.into_iter().filter_map(|(lack, holds)| holds.then_some(lack));
        let lacks = lacks.chain([Lack::Devices]).collect();
        if !has(Level::Numa) {
            let packages = self.levels.iter().find(|&&(level, _)| level == Level::Package);
            let domains = packages.map_or(vec![0; self.cpus.len()], |(_, domains)| domains.clone());
            self.add(Level::Numa, domains);
        }
        self.levels
            .sort_by_cached_key(|(level, domains)| (domains.iter().unique().count(), *level));
        for ((outer, around), (inner, within)) in self.levels.iter().tuple_windows() {
            let pairs: HashSet<_> = within.iter().zip(around).collect();
            if pairs.len() != within.iter().unique().count() {
                return Err(ListingError::Crossing(*inner, *outer));
            }
        }
        let mut tree = Tree::new();
        self.fill(&mut tree, Tree::ROOT, 0, (0..self.cpus.len()).collect())?;
        Ok(Topology { numbering, lacks, ..tree.reduce(&|_| true, &|_| true)? })
    }

    /// Puts the CPUs at `positions` below `parent`, in the levels from `depth` on.
    fn fill(
        &self,
        tree: &mut Tree,
        parent: ObjectId,
        depth: usize,
        positions: Vec<usize>,
    ) -> Result<(), InvalidTopology> {
        let Some((level, domains)) = self.levels.get(depth) else {
            let mut cpus = positions.into_iter().map(|position| self.cpus[position]).sorted();
            return cpus.try_for_each(|cpu| tree.add_cpu(parent, cpu).map(drop));
        };
        for (domain, members) in positions.into_iter().into_group_map_by(|&it| domains[it]) {
            let lowest = members.iter().map(|&position| self.cpus[position].0).min();
            let id = tree.add(parent, Some(*level), lowest);
            if *level == Level::Numa {
                let cpus = CpuSet::default();
                let node = NumaNode { os_index: domain, cpus, memory: 0, subtype: None };
                tree.object(id).memory.push(node);
            }
            self.fill(tree, id, depth + 1, members)?;
        }
        tree.sort_children(parent);
        Ok(())
    }
}
