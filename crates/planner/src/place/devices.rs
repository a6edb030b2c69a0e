//! GPUs and NICs: near their ranks, and evenly loaded.

use std::cmp::Reverse;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{GpuRequest, Shape};
use rankplan_model::level::Level;
use rankplan_model::plan::{Binding, Misfit};
use rankplan_model::topology::{Gpu, GpuId, Topology};

use super::arrange::arrange;
use super::inventory::{Inventory, UnitSpan};
use super::units::Units;

/// Something that a rank can be given: a GPU, a partition of one, or a tile.
#[derive(Clone, Copy)]
struct Device<'a> {
    id: GpuId,
    gpu: &'a Gpu,
}

/// In the logical order of the cores that they are near.
fn devices(topology: &Topology, tiles: bool) -> Vec<Device<'_>> {
    let each = topology.job_gpus().flat_map(|gpu| gpu.ids(tiles).map(move |id| Device { id, gpu }));
    let start = |gpu: &Gpu| topology.pus.iter().position(|&cpu| gpu.cpus.contains(cpu));
    each.sorted_by_cached_key(|d| (start(d.gpu), Reverse(d.gpu.cpus.len()), d.id)).collect()
}

pub fn gpu_count(topology: &Topology, tiles: bool) -> usize {
    devices(topology, tiles).len()
}

/// Gives ranks whose CPUs are chosen already the GPUs that `shape` asks for, and their NICs.
pub fn attach_devices(
    topology: &Topology,
    shape: &Shape,
    ranks: &mut [Binding],
) -> Result<(), Misfit> {
    if let Some(request) = shape.gpus {
        GpuShares::new(topology, &CpuSet::default(), shape.gpu_tiles, request, ranks.len(), false)?
            .attach(ranks);
    }
    attach_nics(topology, ranks);
    Ok(())
}

/// The sets of GPUs that ranks can take, each with how many ranks may take it.
pub struct GpuShares<'a> {
    topology: &'a Topology,
    shares: Vec<(Vec<Device<'a>>, usize)>,
}

impl<'a> GpuShares<'a> {
    /// If ranks will follow their GPUs, just enough are picked, spread over the node. If the
    /// ranks' places are fixed, every GPU stays on offer so that the nearest can be taken.
    pub fn new(
        topology: &'a Topology,
        reserved: &CpuSet,
        tiles: bool,
        request: GpuRequest,
        ranks: usize,
        ranks_follow: bool,
    ) -> Result<Self, Misfit> {
        let devices = devices(topology, tiles);
        let size = request.gpus_per_rank as usize;
        let needed = ranks.div_ceil(request.ranks_per_gpu as usize);
        if needed * size > devices.len() {
            return Err(Misfit::Gpus {
                asked: (needed * size) as u64,
                available: devices.len() as u64,
            });
        }
        let sets = if ranks_follow { needed } else { devices.len() / size };
        let load = |set: usize| match ranks_follow {
            true => ranks / needed + usize::from(set < ranks % needed),
            false => ranks.div_ceil(needed),
        };
        let picked = pick(&inventory(topology, &devices), &devices, reserved, size, sets);
        let picked = picked.map(|set| set.into_iter().map(|position| devices[position]).collect());
        Ok(Self {
            topology,
            shares: picked.enumerate().map(|(set, gpus)| (gpus, load(set))).collect(),
        })
    }

    /// `size` GPUs for each of `ranks`, from those not `taken`. There must be enough.
    pub fn unshared(
        topology: &'a Topology,
        reserved: &CpuSet,
        tiles: bool,
        size: usize,
        ranks: usize,
        taken: &[GpuId],
    ) -> Self {
        let devices = devices(topology, tiles);
        let inventory =
            inventory(topology, &devices).only(|position| !taken.contains(&devices[position].id));
        let sets = pick(&inventory, &devices, reserved, size, ranks);
        let shares =
            sets.map(|set| (set.into_iter().map(|position| devices[position]).collect(), 1));
        Self { topology, shares: shares.collect() }
    }

    /// For each rank, the units local to its first GPU.
    pub fn homes(&self, units: &Units) -> Vec<UnitSpan> {
        self.spans(units, |gpus| gpus[0].gpu.cpus.clone())
    }

    /// For each rank, the units local to any of its GPUs.
    pub fn reaches(&self, units: &Units) -> Vec<UnitSpan> {
        self.spans(units, local_cpus)
    }

    fn spans(&self, units: &Units, near: impl Fn(&[Device]) -> CpuSet) -> Vec<UnitSpan> {
        let span = |gpus: &[Device]| units.span(&near(gpus)).unwrap_or(0..units.len());
        self.shares.iter().flat_map(|(gpus, load)| std::iter::repeat_n(span(gpus), *load)).collect()
    }

    /// Pairs the nearest ranks and GPUs first, which on a tree leaves no better pairing.
    pub fn attach(&self, ranks: &mut [Binding]) {
        let ruler = Ruler::of(self.topology);
        let local = self.shares.iter().map(|(gpus, _)| local_cpus(gpus)).collect_vec();
        let pairs = (0..ranks.len()).cartesian_product(0..self.shares.len());
        let distances = ranks.iter().map(|rank| ruler.distance_from(&rank.cpus));
        let distances = distances.map(|to| local.iter().map(to).collect_vec()).collect_vec();
        let pairs = pairs.sorted_by_key(|&(rank, set)| distances[rank][set]);
        let mut room = self.shares.iter().map(|&(_, load)| load).collect_vec();
        for (rank, set) in pairs {
            if ranks[rank].gpus.is_empty() && room[set] > 0 {
                ranks[rank].gpus =
                    self.shares[set].0.iter().map(|device| device.id).sorted().collect();
                room[set] -= 1;
            }
        }
    }
}

/// `sets` of `size` free devices, with as few as can be that have no local CPU left to the job.
fn pick(
    inventory: &Inventory,
    devices: &[Device],
    reserved: &CpuSet,
    size: usize,
    sets: usize,
) -> impl Iterator<Item = Vec<usize>> + use<> {
    let far = (0..devices.len())
        .filter(|&at| inventory.is_free(at) && devices[at].gpu.cpus.is_subset(reserved));
    let spared = far.rev().take(inventory.free_count().saturating_sub(size * sets)).collect_vec();
    arrange(&inventory.only(|at| !spared.contains(&at)), size, sets, &[]).into_iter().sorted()
}

fn local_cpus(gpus: &[Device]) -> CpuSet {
    CpuSet::union_of(gpus.iter().map(|device| &device.gpu.cpus))
}

/// GPUs as the units of an inventory: inside the domains of their cores, and tiles inside their GPU.
fn inventory(topology: &Topology, devices: &[Device]) -> Inventory {
    let span = |belongs: &dyn Fn(&Device) -> bool| {
        let (first, last) = devices.iter().positions(belongs).minmax().into_option()?;
        Some(first..last + 1)
    };
    let domains = Level::EDGES.into_iter().flat_map(|level| topology.objects(level).into_owned());
    let near =
        domains.filter_map(|cpus| span(&|d| !d.gpu.cpus.is_empty() && d.gpu.cpus.is_subset(&cpus)));
    let whole = devices.iter().filter_map(|part| span(&|d| d.gpu.pci == part.gpu.pci));
    Inventory::new(vec![0; devices.len()], near.chain(whole))
}

/// Gives each rank the fabric NIC nearest its GPU, or its cores; among equals, the least loaded.
pub fn attach_nics(topology: &Topology, ranks: &mut [Binding]) {
    let nics = topology.nics.iter().filter(|nic| nic.fabric).collect_vec();
    if nics.is_empty() {
        return;
    }
    let ruler = Ruler::of(topology);
    let nearest = |cpus: &CpuSet, bridges: &[u32]| {
        let distance = ruler.distance_from(cpus);
        (0..nics.len()).min_set_by_key(|&nic| {
            let shared = bridges.iter().zip(&nics[nic].bridges).take_while(|(a, b)| a == b);
            (distance(&nics[nic].cpus).0, Reverse(shared.count()))
        })
    };
    let mut choices = Vec::new();
    for (index, rank) in ranks.iter().enumerate() {
        let gpus =
            rank.gpus.iter().filter_map(|&id| topology.gpu(id)).dedup_by(|a, b| a.pci == b.pci);
        choices.extend(gpus.map(|gpu| (index, nearest(&gpu.cpus, &gpu.bridges))));
        if rank.gpus.is_empty() {
            choices.push((index, nearest(&rank.cpus, &[])));
        }
    }
    // Ranks with the least choice go first, and the others even out the load.
    let mut loads = vec![0_usize; nics.len()];
    for (index, near) in choices.into_iter().sorted_by_key(|(_, near)| near.len()) {
        let Some(nic) = near.into_iter().min_by_key(|&nic| loads[nic]) else { continue };
        loads[nic] += 1;
        if !ranks[index].nics.contains(&nics[nic].name) {
            ranks[index].nics.push(nics[nic].name.clone());
        }
    }
}

/// Measures how far apart two sets of CPUs are.
struct Ruler {
    /// Smallest first.
    domains: Vec<CpuSet>,
}

impl Ruler {
    fn of(topology: &Topology) -> Self {
        let domains =
            Level::EDGES.into_iter().flat_map(|level| topology.objects(level).into_owned());
        Self { domains: domains.sorted_by_key(CpuSet::len).collect() }
    }

    /// For other CPUs: the size of the smallest domain that holds both, and then how little they overlap.
    fn distance_from<'a>(
        &'a self,
        a: &'a CpuSet,
    ) -> impl Fn(&CpuSet) -> (usize, Reverse<usize>) + 'a {
        let around = self.domains.iter().filter(|domain| a.is_subset(domain)).collect_vec();
        move |b| {
            let common = around.iter().find(|domain| b.is_subset(domain)).filter(|_| !b.is_empty());
            (common.map_or(usize::MAX, |domain| domain.len()), Reverse(a.intersection(b).len()))
        }
    }
}
