//! The layout of one node.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{MAX_RANKS_PER_NODE, Map, Order, RankCpus, RankSize, Shape, Unit};
use rankplan_model::level::Level;
use rankplan_model::plan::{Binding, Machine, Misfit};

use super::arrange::arrange;
use super::devices::{GpuShares, attach_nics, gpu_count};
use super::error::{PlaceError, RequestError};
use super::inventory::{Domain, RankUnits, UnitSpan};
use super::units::Units;
use super::{clean, fill};

/// How many ranks of a shape one node takes.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// The most that fit without sharing.
    pub most: u32,
    /// The most that have a clean layout.
    pub clean: u32,
}

/// The capacity of one node for ranks of any size.
pub struct Capacities {
    tree: Domain,
    by_gpus: usize,
}

impl Capacities {
    pub fn new(machine: &Machine, shape: &Shape) -> Result<Self, RequestError> {
        Ok(NodePlacer::new(machine, shape)?.capacities())
    }

    pub fn at(&self, size: u32) -> Capacity {
        let size = size.max(1) as usize;
        let [most, clean] = [self.tree.size() / size, clean::capacity(&self.tree, size)]
            .map(|ranks| ranks.min(self.by_gpus) as u32);
        Capacity { most, clean }
    }
}

/// The CPUs of the cores that the shape reserves.
pub fn reserved_cpus(machine: &Machine, shape: &Shape) -> Result<CpuSet, RequestError> {
    Ok(Units::of(machine, shape)?.reserved)
}

/// The ranks on a node, where the shape says.
pub fn stated_ranks(machine: &Machine, shape: &Shape) -> Result<Option<u32>, RequestError> {
    NodePlacer::new(machine, shape)?.stated_ranks()
}

/// The size of the smallest rank on a node of `ranks`, if they fit.
pub fn size_of_ranks(machine: &Machine, shape: &Shape, ranks: u32) -> Option<u32> {
    let node = NodePlacer::new(machine, shape)
        .ok()
        .filter(|_| (1..=MAX_RANKS_PER_NODE).contains(&ranks))?;
    node.bindings(ranks as usize).ok()?.iter().map(|rank| rank.threads).min()
}

/// Places ranks of one shape on one machine.
pub struct NodePlacer<'a> {
    pub machine: &'a Machine,
    pub shape: &'a Shape,
    pub units: Units<'a>,
}

/// Part of a node, and the ranks that must stay inside it.
struct Region {
    level: Level,
    span: UnitSpan,
    ranks: usize,
}

impl<'a> NodePlacer<'a> {
    pub fn new(machine: &'a Machine, shape: &'a Shape) -> Result<Self, RequestError> {
        Ok(Self { machine, shape, units: Units::of(machine, shape)? })
    }

    pub fn capacity(&self) -> Capacity {
        self.capacities().at(self.shape.size.exact().unwrap_or(1))
    }

    fn capacities(&self) -> Capacities {
        let by_gpus = self.shape.gpus.map_or(usize::MAX, |request| {
            let gpus = gpu_count(&self.machine.topology, self.shape.gpu_tiles);
            gpus / request.gpus_per_rank as usize * request.ranks_per_gpu as usize
        });
        Capacities { tree: self.units.inventory(None).tree(), by_gpus }
    }

    pub fn stated_ranks(&self) -> Result<Option<u32>, RequestError> {
        let (flag, implied) = match (&self.shape.map, &self.shape.rank_cpus) {
            (Some(map), _) => ("--map", self.regions(map)?.iter().map(|region| region.ranks).sum()),
            (_, Some(RankCpus(ranks))) => ("--rank-cpus", ranks.len()),
            _ => return Ok(self.shape.ranks),
        };
        let implied = u32::try_from(implied).or(Err(RequestError::TooLarge))?;
        match self.shape.ranks {
            Some(stated) if stated != implied => {
                Err(RequestError::PerNodeDiffers { flag, implied, stated })
            }
            _ => Ok(Some(implied)),
        }
    }

    /// How many times the node's domains hold the ranks that `map` gives them.
    pub fn times_held(&self, map: &Map) -> Result<u32, RequestError> {
        let size = self.shape.size.exact().unwrap_or(1) as usize;
        let regions = self.regions(map)?.into_iter();
        Ok(regions.map(|it| it.span.len() / (it.ranks * size)).min().unwrap_or(0) as u32)
    }

    /// The ranks of each domain that `map` gives any.
    pub fn counts_by_domain(&self, map: &Map) -> Result<Vec<usize>, RequestError> {
        Ok(self.regions(map)?.iter().map(|region| region.ranks).collect())
    }

    fn regions(&self, map: &Map) -> Result<Vec<Region>, RequestError> {
        let (level, machine) = (map.level, self.machine.name.clone());
        let domains = self.machine.topology.domains(level);
        if domains.is_empty() {
            return Err(RequestError::NoSuchLevel { flag: "--map", level, machine });
        }
        let spans = domains.iter().filter_map(|cpus| self.units.span(cpus)).collect_vec();
        if map.counts.len() > spans.len() {
            let (counts, domains) = (map.counts.len(), spans.len());
            return Err(RequestError::MapTooLong { counts, domains, level, machine });
        }
        let counted =
            spans.into_iter().zip(map.counts.iter().cycle()).filter(|(_, ranks)| **ranks > 0);
        Ok(counted.map(|(span, &ranks)| Region { level, span, ranks: ranks.into() }).collect())
    }

    /// The bindings of a node with `ranks` ranks, by local rank.
    pub fn bindings(&self, ranks: usize) -> Result<Vec<Binding>, PlaceError> {
        let topology = &self.machine.topology;
        let is_free = self.shape.map.is_none() && self.shape.rank_cpus.is_none();
        let gpus = self.shape.gpus.map(|request| {
            GpuShares::new(
                topology,
                &self.units.reserved,
                self.shape.gpu_tiles,
                request,
                ranks,
                is_free,
            )
        });
        let gpus = gpus.transpose()?;

        let mut bindings = match &self.shape.rank_cpus {
            Some(given) => self.given(given)?,
            None => {
                let mut ranks = self.arranged(ranks, gpus.as_ref().filter(|_| is_free))?;
                ranks.sort();
                ranks.iter().map(|rank| self.units.binding(rank)).collect()
            }
        };
        if let Some(gpus) = &gpus {
            gpus.attach(&mut bindings);
        }
        if self.shape.order == Order::Gpu && self.shape.rank_cpus.is_none() {
            bindings.sort_by(|a, b| a.gpus.cmp(&b.gpus));
        }
        attach_nics(topology, &mut bindings);
        Ok(bindings)
    }

    fn given(&self, RankCpus(ranks): &RankCpus) -> Result<Vec<Binding>, Misfit> {
        let usable = self.machine.topology.cpus().without(&self.units.reserved);
        let bind = |(rank, cpus): (u32, &CpuSet)| {
            if !cpus.is_subset(&usable) {
                return Err(Misfit::Cpus { rank, cpus: cpus.without(&usable) });
            }
            let threads = self.units.covering(cpus.iter()).len().max(1) as u32;
            Ok(Binding { cpus: cpus.clone(), threads, ..Binding::default() })
        };
        (0..).zip(ranks).map(bind).collect()
    }

    fn arranged(
        &self,
        ranks: usize,
        gpus: Option<&GpuShares>,
    ) -> Result<Vec<RankUnits>, PlaceError> {
        let regions = self.regions_for(ranks)?;
        let inventory = self.units.inventory(None);
        let inventories = regions
            .iter()
            .map(|region| inventory.only(|unit| region.span.contains(&unit)))
            .collect_vec();
        let size = self.shape.size.exact().map_or_else(
            || {
                let reaches = gpus.map(|gpus| gpus.reaches(&self.units)).unwrap_or_default();
                let largest = regions.iter().zip(&inventories).map(|(region, inventory)| {
                    clean::largest_size(&inventory.tree(), region.ranks, &reaches)
                });
                largest.min().unwrap_or(1)
            },
            |size| size as usize,
        );
        for Region { level, span, ranks } in &regions {
            let needed = if self.shape.oversubscribe { size } else { ranks * size };
            if needed > span.len() {
                let [ranks, size, available] = [*ranks, size, span.len()].map(|count| count as u64);
                let (unit, level) = (self.units.unit, *level);
                return Err(Misfit::Units { ranks, size, unit, available, level }.into());
            }
        }

        let placed = self.on_separate_cores(ranks, size, gpus).unwrap_or_else(|| {
            let homes = gpus.map(|gpus| gpus.homes(&self.units)).unwrap_or_default();
            // Ranks that divide a core evenly spread over the cores like over any domain.
            let divides_cores = self.units.unit == Unit::Hwthread
                && self.units.threads_of_each_core().all(|threads| threads % size == 0);
            let inventory = self.units.inventory(divides_cores.then_some(Level::Core));
            let each = regions.iter().map(|region| {
                arrange(
                    &inventory.only(|unit| region.span.contains(&unit)),
                    size,
                    region.ranks,
                    &homes,
                )
            });
            each.concat()
        });
        let is_shared = regions.iter().any(|region| region.ranks * size > region.span.len());
        if self.shape.size != RankSize::Fill || is_shared {
            return Ok(placed);
        }
        let filled = regions.iter().zip(&inventories).map(|(region, inventory)| {
            let inside = placed.iter().filter(|rank| region.span.contains(&rank[0]));
            fill::fill(inventory, &inside.cloned().collect_vec())
        });
        Ok(filled.concat())
    }

    fn regions_for(&self, ranks: usize) -> Result<Vec<Region>, RequestError> {
        match &self.shape.map {
            Some(map) => self.regions(map),
            None => Ok(vec![Region { level: Level::Node, span: 0..self.units.len(), ranks }]),
        }
    }

    /// Ranks that are counted in threads share no core if a clean layout allows that.
    fn on_separate_cores(
        &self,
        ranks: usize,
        size: usize,
        gpus: Option<&GpuShares>,
    ) -> Option<Vec<RankUnits>> {
        let threads = self.units.threads_of_each_core().all_equal_value().ok()?;
        if self.units.unit == Unit::Core || threads == 1 {
            return None;
        }
        let cores = Self { units: self.units.whole_cores(), ..*self };
        let (inventory, cores_each) = (cores.units.inventory(None), size.div_ceil(threads));
        let homes = gpus.map(|gpus| gpus.homes(&cores.units)).unwrap_or_default();
        let mut placed = Vec::new();
        for region in cores.regions_for(ranks).ok()? {
            let inventory = inventory.only(|unit| region.span.contains(&unit));
            if !homes.is_empty()
                && clean::largest_size(&inventory.tree(), region.ranks, &homes) < cores_each
            {
                return None;
            }
            placed.extend(clean::layout(&inventory, cores_each, region.ranks, &homes)?);
        }
        Some(
            placed
                .iter()
                .map(|rank| self.units.covering(cores.units.cpus(rank).take(size)))
                .collect(),
        )
    }
}
