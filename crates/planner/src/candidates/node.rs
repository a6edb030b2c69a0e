//! The numbers of a node that its layouts follow from.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{Map, RankSize, Shape, Unit};
use rankplan_model::level::Level;
use rankplan_model::plan::Machine;

use crate::place::{self, Capacities};

/// Of two sizes that are nearer than this, one is enough.
const STEP: f64 = 1.5;

/// A machine, counted in the units of `shape` and without what that reserves.
pub struct Node<'a> {
    machine: &'a Machine,
    shape: Shape,
    usable: CpuSet,
    capacities: Capacities,
}

impl<'a> Node<'a> {
    pub fn new(machine: &'a Machine, like: &Shape, unit: Unit) -> Option<Self> {
        let (reserve, threads_per_core) = (like.reserve.clone(), like.threads_per_core);
        let shape = Shape { unit, reserve, threads_per_core, ..Shape::default() };
        let usable = machine.topology.cpus().without(&place::reserved_cpus(machine, &shape).ok()?);
        Some(Self { capacities: Capacities::new(machine, &shape).ok()?, machine, shape, usable })
    }

    pub fn units(&self) -> u32 {
        self.capacities.at(1).most
    }

    /// How many ranks of this size it holds with none across an edge.
    pub fn clean_ranks(&self, size: u32) -> u32 {
        self.capacities.at(size).clean
    }

    /// The largest size at which so many ranks lie cleanly.
    pub fn largest_size(&self, ranks: u32) -> Option<u32> {
        let shape = Shape { size: RankSize::Max, ..self.shape.clone() };
        place::size_of_ranks(self.machine, &shape, ranks)
    }

    fn domain_sizes(&self, level: Level) -> Vec<u32> {
        let size = |domain: CpuSet| {
            let cores = self.machine.topology.restricted(&domain.intersection(&self.usable));
            let most = match self.shape.unit {
                Unit::Core => 1,
                Unit::Hwthread => self.shape.threads_per_core.unwrap_or(u32::MAX),
            };
            cores.threads_by_core().iter().map(|core| most.min(core.len() as u32)).sum()
        };
        self.machine.topology.domains(level).into_iter().map(size).collect()
    }

    /// The size of a rank that has one domain to itself, for each level that divides the node.
    pub fn domains(&self) -> Vec<(u32, Level)> {
        let smallest = |level| {
            let sizes = self.domain_sizes(level).into_iter().filter(|&size| size > 0);
            Some((sizes.min().filter(|&size| size < self.units())?, level))
        };
        Level::EDGES.into_iter().filter_map(smallest).sorted_by_key(|it| it.0).collect()
    }

    /// From one unit to the whole node, with a few that divide its smallest domain, and twice that.
    pub fn sizes(&self) -> Vec<u32> {
        let domains = self.domains().into_iter().map(|(size, _)| size).chain([self.units()]);
        let smallest = domains.clone().min().unwrap_or(1);
        let divisors = (1..smallest).filter(|&size| smallest.is_multiple_of(size));
        let apart =
            divisors.coalesce(|kept, next| match f64::from(next) < STEP * f64::from(kept) {
                true => Ok(kept),
                false => Err((kept, next)),
            });
        let usual = [2, 4].into_iter().filter(|&size| size < smallest);
        // Such as 8 cores, between an L3 of 4 and a NUMA node of 16.
        let doubled = domains.clone().filter(|&size| size > smallest).min();
        let doubled =
            doubled.filter(|next| next.is_multiple_of(2 * smallest)).map(|_| 2 * smallest);
        apart.chain(usual).chain(doubled).chain(domains).sorted().dedup().collect()
    }

    /// Fills one domain after the other. Nothing if that leaves none empty.
    pub fn packed(&self, ranks: u32, size: u32) -> Option<Map> {
        let domains = self.domains();
        let &(inner, level) = domains.iter().find(|&&(domain, _)| domain >= size)?;
        // The same map is shorter at an outer level, if it fills whole domains there.
        let is_filled = |&&(domain, _): &&(u32, Level)| {
            inner.is_multiple_of(size) && domain > inner && (ranks * size).is_multiple_of(domain)
        };
        let level = domains.iter().rfind(is_filled).map_or(level, |it| it.1);
        let mut left = ranks;
        let counts = self.domain_sizes(level).into_iter().map(|domain| {
            let here = left.min(domain / size);
            left -= here;
            u16::try_from(here).ok()
        });
        let counts: Vec<_> = counts.collect::<Option<_>>()?;
        (left == 0 && counts.last() == Some(&0)).then_some(Map { level, counts })
    }
}
