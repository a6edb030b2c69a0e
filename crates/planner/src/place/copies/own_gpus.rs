//! Keeps copies off each other's GPUs, where ranks share GPUs and the node has enough.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{GpuRequest, Shape};
use rankplan_model::plan::Binding;
use rankplan_model::topology::Topology;

use crate::place::devices::{GpuShares, gpu_count};

/// The request that spreads a copy's ranks evenly over the fewest GPUs. Nothing if copies of these
/// `counts` of ranks cannot each have their own.
pub fn request(topology: &Topology, shape: &Shape, counts: &[u32]) -> Option<GpuRequest> {
    let (asked, most) = (shape.gpus?, *counts.iter().max()?);
    let ranks_per_gpu = most.div_ceil(most.div_ceil(asked.ranks_per_gpu));
    let sets: u32 = counts.iter().map(|count| count.div_ceil(ranks_per_gpu)).sum();
    let fits = sets as usize * asked.gpus_per_rank as usize <= gpu_count(topology, shape.gpu_tiles);
    fits.then_some(GpuRequest { ranks_per_gpu, ..asked })
}

/// The same ranks with other GPUs, if copies share any and need not.
pub fn parted(
    topology: &Topology,
    shape: &Shape,
    copies: &[Vec<Binding>],
) -> Option<Vec<Vec<Binding>>> {
    let mut held = copies.iter().flat_map(|ranks| ranks.iter().flat_map(|it| &it.gpus).unique());
    let counts = copies.iter().map(|ranks| ranks.len() as u32).collect_vec();
    let request = request(topology, shape, &counts).filter(|_| !held.all_unique())?;
    let mut copies = copies.to_vec();
    let sharers = copies.iter_mut().flat_map(|it| it.chunks_mut(request.ranks_per_gpu as usize));
    let sharers = sharers.collect_vec();
    // The ranks that share a GPU choose it as one rank would.
    let as_one = |ranks: &&mut [Binding]| Binding {
        cpus: CpuSet::union_of(ranks.iter().map(|rank| &rank.cpus)),
        ..Binding::default()
    };
    let mut groups = sharers.iter().map(as_one).collect_vec();
    let unshared = GpuRequest { ranks_per_gpu: 1, ..request };
    GpuShares::new(topology, &CpuSet::default(), shape.gpu_tiles, unshared, groups.len(), false)
        .ok()?
        .attach(&mut groups);
    for (ranks, group) in sharers.into_iter().zip(groups) {
        ranks.iter_mut().for_each(|rank| rank.gpus.clone_from(&group.gpus));
    }
    Some(copies)
}
