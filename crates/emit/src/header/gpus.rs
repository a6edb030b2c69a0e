//! The GPUs to ask a scheduler for.

use itertools::Itertools;
use rankplan_model::plan::Plan;

use super::Unaskable;

/// All of a node's GPUs if its ranks use any: under device cgroups a subset is renumbered.
pub fn of_machine(plan: &Plan, machine: usize) -> Option<usize> {
    let layouts = plan.layouts.iter().filter(|layout| layout.machine == machine);
    let is_used = layouts.flat_map(|layout| &layout.ranks).any(|rank| !rank.gpus.is_empty());
    is_used.then(|| present(plan, machine))
}

/// Slurm has one count for all nodes.
pub fn per_slurm_node(plan: &Plan) -> Result<Option<usize>, Unaskable> {
    let machines = plan.nodes.iter().map(|run| plan.layouts[run.layout].machine).unique();
    let Some(most) = machines.clone().filter_map(|machine| of_machine(plan, machine)).max() else {
        return Ok(None);
    };
    match machines.map(|machine| present(plan, machine)).min().filter(|&fewest| fewest < most) {
        Some(fewest) => Err(Unaskable::GpuCounts { most, fewest }),
        None => Ok(Some(most)),
    }
}

fn present(plan: &Plan, machine: usize) -> usize {
    plan.machines[machine].topology.job_gpus().map(|gpu| gpu.indexes.len()).sum()
}
