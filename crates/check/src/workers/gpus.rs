//! The GPUs that a task has, and those that its variables let it see.

use itertools::Itertools;
use rankplan_emit::Hierarchy;
use rankplan_model::source::Text;
use rankplan_model::topology::{GpuId, Topology, Vendor};

use super::line::Line;
use crate::wrappers::RankCommand;

/// No node has more, and a larger count would only cost memory.
const MAX_GPUS: usize = 1024;

/// Each list is in the order of the task's own numbers, or missing if it is not known. Where the
/// topology shows no GPUs, the ids only tell them apart.
#[derive(Clone)]
pub struct TaskGpus {
    pub granted: Option<Vec<GpuId>>,
    pub visible: Option<Vec<GpuId>>,
    /// The job asks for none, so its workers may well run on CPUs.
    pub are_unasked: bool,
}

pub fn of(
    command: &RankCommand,
    topology: &Topology,
    line: &Line,
    is_under_srun: bool,
) -> TaskGpus {
    let own = &command.binding.gpus;
    if !own.is_empty() {
        return TaskGpus {
            granted: Some(own.clone()),
            visible: Some(own.clone()),
            are_unasked: false,
        };
    }
    let state = &command.invocation.state;
    let granted = granted(command, topology, line, is_under_srun);
    let vendor = topology.job_gpus().next().map_or(Vendor::Nvidia, |gpu| gpu.vendor);
    // srun writes the vendor's own list anew for its step.
    let is_rewritten = |name: &str, list: &Text| {
        is_under_srun
            && name != "HIP_VISIBLE_DEVICES"
            && line.asked.gpus != Some(0)
            && line.follower.state.get(name) == Some(list)
    };
    let exported = |name: &&str| state.exported().find(|(own, _)| own == name);
    let lists = vendor.lists_obeyed().iter().filter_map(exported);
    let lists = lists.filter(|(name, list)| !is_rewritten(name, list));
    // HIP reads only the first of its own variables that is set.
    let (below, above): (Vec<_>, Vec<_>) =
        lists.partition(|(name, _)| *name == "ROCR_VISIBLE_DEVICES");
    let mut visible = granted.clone();
    for (_, list) in below.into_iter().chain(above.into_iter().take(1)) {
        visible =
            selected(list, visible.filter(|ids| !ids.is_empty() || !topology.gpus.is_empty()));
    }
    let are_unasked = line.asked.gpus == Some(0)
        || granted.as_ref().is_some_and(Vec::is_empty) && granted == visible;
    TaskGpus { granted, visible, are_unasked }
}

fn granted(
    command: &RankCommand,
    topology: &Topology,
    line: &Line,
    is_under_srun: bool,
) -> Option<Vec<GpuId>> {
    let state = &command.invocation.state;
    let count = |text: &Text| text.known().ok()?.rsplit(':').next()?.parse::<usize>().ok();
    let on_node = state.get("SLURM_GPUS_ON_NODE").map(count);
    if topology.gpus.is_empty() {
        let each = state.get("SLURM_GPUS_PER_TASK").and_then(count).filter(|_| is_under_srun);
        let count = each.or(on_node.flatten()).or(line.asked.gpus).unwrap_or(0).min(MAX_GPUS);
        let first = each.map_or(0, |_| command.local as usize * count);
        return Some((first..first + count).map(stand_in).collect());
    }
    let is_composite = state.get(Hierarchy::VARIABLE).is_some_and(|it| *it == "COMPOSITE");
    let cards = topology.job_gpus().sorted_by_key(|gpu| gpu.indexes[0]);
    let count = on_node.unwrap_or(state.gpus.map(|(_, count)| count))?;
    let ids =
        cards.take(count).flat_map(|gpu| gpu.ids(gpu.vendor == Vendor::Intel && !is_composite));
    Some(ids.collect())
}

/// What `list` leaves of `present`. If those are not known, the list is believed.
fn selected(list: &Text, present: Option<Vec<GpuId>>) -> Option<Vec<GpuId>> {
    let entries =
        list.known().ok()?.split(',').take_while(|it| !it.is_empty() && !it.starts_with('-'));
    let positions: Vec<usize> =
        entries.take(MAX_GPUS).map(|it| it.trim().parse().ok()).collect::<Option<_>>()?;
    Some(match present {
        Some(present) => at(&present, &positions),
        None => positions.into_iter().map(stand_in).collect(),
    })
}

/// Up to the first position that is not there, as the vendors' libraries read a list.
pub fn at(present: &[GpuId], positions: &[usize]) -> Vec<GpuId> {
    positions.iter().map_while(|&position| present.get(position).copied()).collect()
}

fn stand_in(index: usize) -> GpuId {
    GpuId { index: index as u32, tile: None }
}
