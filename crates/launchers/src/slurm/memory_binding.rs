//! The NUMA nodes that `--mem-bind` lists. A task fails if one of its own is missing.

use rankplan_model::cpuset::RankSet;
use rankplan_model::topology::Topology;

use super::cpu_bind;
use super::error::StepError;
use super::values::List;

pub fn check(list: &List<RankSet>, tasks: usize, topology: &Topology) -> Result<(), StepError> {
    let present: RankSet = topology.numa.iter().map(|numa| numa.os_index).collect();
    let mut named = list.by_task(tasks).flat_map(RankSet::iter);
    match named.find(|&index| !present.is_empty() && !present.contains(index)) {
        Some(index) => Err(StepError::NoSuchMemory { index, present }),
        None => Ok(()),
    }
}

pub fn listed_nodes(text: &str) -> Option<List<RankSet>> {
    let (keyword, list) = text.split_once(':')?;
    match keyword.rsplit(',').next()? {
        "map_mem" => List::parse(list, |index| Some(RankSet::from_iter([index.parse().ok()?]))),
        "mask_mem" => List::parse(list, cpu_bind::indexes),
        _ => None,
    }
}
