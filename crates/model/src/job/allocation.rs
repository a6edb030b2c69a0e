//! The job of a scheduler's that rankplan runs inside.

use std::collections::HashMap;

use super::hosts::HostSlots;
use super::options::JobOptions;

#[derive(Clone, Debug, Default)]
pub struct Allocation {
    /// Its name, as messages give it.
    pub scheduler: &'static str,
    pub hosts: Vec<HostSlots>,
    pub partition: Option<String>,
    /// The tasks that the job asked the scheduler for.
    pub ranks: Option<u32>,
    pub ranks_per_node: Option<u32>,
    /// How many CPUs the job's variables say that it has on each host, by its short name.
    pub cpus: HashMap<String, u32>,
    /// The scheduler's CPUs may be hardware threads. Otherwise they are cores.
    pub may_count_threads: bool,
    pub cpus_per_task: Option<u32>,
    pub gpus_per_task: Option<u32>,
    pub tasks_per_gpu: Option<u32>,
    /// The job may have more tasks than CPUs.
    pub overcommits: bool,
}

impl Allocation {
    /// Of which only the hosts are known.
    pub fn new(scheduler: &'static str, hosts: Vec<HostSlots>) -> Self {
        Self { scheduler, hosts, ..Self::default() }
    }

    /// Makes ranks that are the job's tasks get the GPUs that it asked for each.
    pub fn lend_gpu_counts(&self, options: &mut JobOptions) {
        let ranks = options.ranks_of_all_copies();
        let node = &mut options.node;
        let is_as_asked = ranks.is_none_or(|ranks| Some(ranks) == self.ranks)
            && node.ranks_per_node.is_none_or(|ranks| Some(ranks) == self.ranks_per_node)
            && (node.map.is_none() && node.rank_cpus.is_none() && options.rankfile.is_none())
            && (options.program.is_empty() && options.node_group.is_empty());
        if is_as_asked && node.gpus_per_rank.or(node.ranks_per_gpu).is_none() {
            node.gpus_per_rank = self.gpus_per_task;
            node.ranks_per_gpu = self.tasks_per_gpu.filter(|_| self.gpus_per_task.is_none());
        }
    }
}
