//! Ranks whose memory is on other NUMA nodes than their cores.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::listed;
use rankplan_model::units::bytes;

use super::wording::{cpus_named, examples, ranks_named};
use crate::launch::SeatedRank;
use crate::scene::Scene;

/// So little fits into a cache, and any process has that much from before it was bound.
const LEAST: u64 = 64 << 20;

pub fn find(scene: &Scene) -> Vec<Finding> {
    let is_far = |it: &SeatedRank| {
        let (far, all) = it.node.far_memory(it.rank);
        far >= LEAST && far > all / 2
    };
    let ranks = scene.ranks().filter(is_far).collect_vec();
    if ranks.is_empty() {
        return Vec::new();
    }
    let line = |&it: &SeatedRank| {
        let (far, all) = it.node.far_memory(it.rank);
        let fullest =
            it.rank.memory.private.iter().max_by_key(|(_, bytes)| **bytes).map(|(node, _)| node);
        let near = it.node.topology.numa.iter().filter(|numa| numa.cpus.intersects(&it.rank.cpus));
        format!(
            "on {}, {} has {} in NUMA node {}; {} of its {} are elsewhere, most on node {}",
            it.node.host,
            ranks_named(scene, [it]),
            cpus_named(&it.rank.cpus),
            listed(near.map(|numa| numa.os_index), 4),
            bytes(far),
            bytes(all),
            listed(fullest, 1),
        )
    };
    let named = ranks_named(scene, ranks.iter().copied());
    let finding =
        Code::MemoryFar.warning(format!("most of the memory of {named} is far from its cores"));
    let finding = Finding { details: examples(ranks.iter().map(line)), ..finding };
    vec![
        finding
            .advice("bind each rank before it starts, and drop any numactl --membind that names another node")
            .advice("if the near NUMA node is full, spread the ranks over all of them, or over more nodes"),
    ]
}
