//! The copies that share one node.
//!
//! The node is laid out with all the ranks that it holds. Those seats are then the units of an
//! inventory, and a copy is placed on them as a rank is on cores.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{Map, Order, RankSize, Shape, Unit};
use rankplan_model::level::Level;
use rankplan_model::plan::{Binding, Machine};
use rankplan_model::topology::Topology;

use super::own_gpus;
use crate::place::arrange::arrange;
use crate::place::devices::attach_nics;
use crate::place::error::PlaceError;
use crate::place::inventory::{Inventory, UnitSpan};
use crate::place::node_placer::NodePlacer;

/// The ranks of each copy.
type ByCopy = Vec<Vec<Binding>>;

pub struct SharedNode<'a> {
    pub machine: &'a Machine,
    /// Of one copy.
    pub shape: &'a Shape,
    /// How many ranks each copy has here.
    pub counts: &'a [u32],
}

impl SharedNode<'_> {
    /// The copies one after another, on the layout of one job with all their ranks.
    pub fn in_a_row(&self, size: RankSize) -> Result<ByCopy, PlaceError> {
        let (copies, own) = (self.counts.len(), NodePlacer::new(self.machine, self.shape)?);
        let mut shape = self.open_shape(size);
        // The ranks that a copy takes at each of its turns.
        let turns = match &self.shape.map {
            Some(map) => {
                let counts = map.counts.iter().map(|count| count.saturating_mul(copies as u16));
                shape.map = Some(Map { level: map.level, counts: counts.collect() });
                own.counts_by_domain(map)?.into_iter().map(|it| vec![it; copies]).collect()
            }
            None => vec![self.counts.iter().map(|&count| count as usize).collect_vec()],
        };
        let total = turns.iter().flatten().sum();
        let mut ranks = NodePlacer::new(self.machine, &shape)?.bindings(total)?.into_iter();
        let mut by_copy = vec![Vec::new(); copies];
        for counts in turns {
            by_copy.iter_mut().zip(counts).for_each(|(it, n)| it.extend(ranks.by_ref().take(n)));
        }
        Ok(self.cut_to_counts(by_copy))
    }

    /// Each copy on as few domains as it can have, unless that takes ranks away from their GPUs.
    pub fn compact(&self, size: u32) -> Result<ByCopy, PlaceError> {
        let row = self.in_a_row(RankSize::Exactly(size))?;
        if self.shape.map.is_some() || self.shape.rank_cpus.is_some() {
            return Ok(row);
        }
        let topology = &self.machine.topology;
        let each = self.counts.iter().copied().max().unwrap_or(1) as usize;
        let Some(mut seats) = self.seats(size, each * self.counts.len())? else { return Ok(row) };
        if seats.iter().filter(|seat| is_near(topology, seat)).count() >= each * self.counts.len() {
            seats.retain(|seat| is_near(topology, seat));
        }
        let groups = arrange(&inventory(topology, &seats), each, self.counts.len(), &[]);
        let ranks_of = |group: Vec<usize>| group.iter().map(|&seat| seats[seat].clone()).collect();
        let compact = self.cut_to_counts(groups.into_iter().sorted().map(ranks_of).collect());
        Ok(if self.near(&compact) >= self.near(&row) { compact } else { row })
    }

    /// How many ranks lie beside their GPUs.
    fn near(&self, by_copy: &ByCopy) -> usize {
        by_copy.iter().flatten().filter(|it| is_near(&self.machine.topology, it)).count()
    }

    /// By local rank.
    pub fn bindings(&self, by_copy: ByCopy) -> Vec<Binding> {
        let parted = own_gpus::parted(&self.machine.topology, self.shape, &by_copy);
        let by_copy = parted.filter(|it| self.near(it) >= self.near(&by_copy)).unwrap_or(by_copy);
        let numbered = (0..).zip(by_copy).flat_map(|(local_copy, mut ranks)| {
            if self.shape.order == Order::Gpu && self.shape.rank_cpus.is_none() {
                ranks.sort_by(|a, b| a.gpus.cmp(&b.gpus));
            }
            ranks.into_iter().map(move |rank| Binding { local_copy, nics: Vec::new(), ..rank })
        });
        let mut ranks = numbered.collect_vec();
        attach_nics(&self.machine.topology, &mut ranks);
        ranks
    }

    /// The fullest clean layout, on separate cores if those are enough. Nothing if it has fewer
    /// than `needed` ranks.
    fn seats(&self, size: u32, needed: usize) -> Result<Option<Vec<Binding>>, PlaceError> {
        let shape = self.open_shape(RankSize::Exactly(size));
        let node = NodePlacer::new(self.machine, &shape)?;
        let threads = node.units.threads_of_each_core().max().unwrap_or(1) as u32;
        let cores = if shape.unit == Unit::Core { size } else { size.div_ceil(threads) };
        let in_cores = Shape { unit: Unit::Core, size: RankSize::Exactly(cores), ..shape.clone() };
        let counts = [NodePlacer::new(self.machine, &in_cores)?.capacity(), node.capacity()];
        let count = counts.iter().map(|it| it.clean as usize).find(|&count| count >= needed);
        count.map(|count| node.bindings(count)).transpose()
    }

    /// For any number of ranks, in the order of their cores.
    fn open_shape(&self, size: RankSize) -> Shape {
        // A map lays out more ranks than a short copy has, and they might then lack GPUs.
        let own = own_gpus::request(&self.machine.topology, self.shape, self.counts);
        let gpus = own.filter(|_| self.shape.map.is_none()).or(self.shape.gpus);
        Shape { ranks: None, size, gpus, order: Order::Core, ..self.shape.clone() }
    }

    fn cut_to_counts(&self, mut by_copy: ByCopy) -> ByCopy {
        by_copy.iter_mut().zip(self.counts).for_each(|(it, &count)| it.truncate(count as usize));
        by_copy
    }
}

fn is_near(topology: &Topology, rank: &Binding) -> bool {
    let local = rank.gpus.iter().filter_map(|&id| Some(&topology.gpu(id)?.cpus));
    rank.gpus.is_empty() || rank.cpus.is_subset(&CpuSet::union_of(local))
}

/// Seats inside their cores and domains, and together where they share a GPU.
fn inventory(topology: &Topology, seats: &[Binding]) -> Inventory {
    let sharers = seats.chunk_by(|a, b| !a.gpus.is_empty() && a.gpus == b.gpus);
    let of_gpus = sharers.scan(0, |next, run| {
        let first = std::mem::replace(next, *next + run.len());
        Some(first..*next)
    });
    let of_gpus = of_gpus.filter(|span| span.len() > 1).collect_vec();
    let inside = |cpus: &CpuSet| {
        let held = seats.iter().positions(|seat| seat.cpus.is_subset(cpus));
        held.minmax().into_option().map(|(first, last)| first..last + 1)
    };
    let crosses =
        |a: &UnitSpan, b: &UnitSpan| a.start < b.start && b.start < a.end && a.end < b.end;
    let domains = Level::EDGES.into_iter().chain([Level::Core]);
    let domains =
        domains.flat_map(|it| topology.objects(it).iter().filter_map(inside).collect_vec());
    let domains = domains.filter(|it| {
        it.len() > 1 && !of_gpus.iter().any(|gpu| crosses(it, gpu) || crosses(gpu, it))
    });
    let slowest = |seat: &Binding| {
        topology.speed_classes.iter().rposition(|class| class.intersects(&seat.cpus)).unwrap_or(0)
    };
    Inventory::new(seats.iter().map(slowest).collect(), domains.chain(of_gpus.clone()))
}
