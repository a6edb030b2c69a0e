//! What a scheduler's folder provides if rankplan can run inside its jobs.

use std::collections::{BTreeMap, HashMap};

use rankplan_model::cpuset::CpuSet;
use rankplan_model::hostlist::Host;
use rankplan_model::job::{Allocation, HostsError, Job};
use rankplan_model::system::System;

use crate::scheduler::Scheduler;
use crate::write::{LaunchLine, Target};

/// What a scheduler tells a job's processes, by the names of its variables.
pub struct JobVariables {
    /// Where one of these is set, a list of visible GPUs is its grant and not the user's choice.
    pub marks: &'static [&'static str],
    /// These number the granted GPUs over the whole node, even under a device cgroup.
    pub global_gpu_lists: &'static [&'static str],
    /// How many GPUs the process may use.
    pub gpu_count: &'static [&'static str],
    /// Programs size their pools of workers by these.
    pub cpus_per_task: &'static [&'static str],
    /// What it calls this node.
    pub node_name: &'static [&'static str],
    /// Where a task reaches the host of its launcher.
    pub launcher_address: &'static [&'static str],
}

impl JobVariables {
    pub const NONE: Self = Self {
        marks: &[],
        global_gpu_lists: &[],
        gpu_count: &[],
        cpus_per_task: &[],
        node_name: &[],
        launcher_address: &[],
    };
}

/// A node as the scheduler is configured to see it.
#[derive(Clone, Copy)]
pub struct ConfiguredNode {
    pub cpus: usize,
    pub has_gpus: bool,
}

/// One launch of probes, which has all of the job's GPUs on its nodes.
pub struct ProbeStep<'a> {
    /// The host of each task.
    pub tasks: Vec<&'a Host>,
    /// A variable that asks for those GPUs, and its value.
    pub gpus: Option<(&'static str, usize)>,
}

/// Hosts are keyed by their short names.
pub trait Allocator: Scheduler {
    fn variables(&self) -> &'static JobVariables;

    /// The job that this process is in, if it is this scheduler's.
    fn current(&self, system: &dyn System) -> Result<Option<Allocation>, HostsError>;

    /// Whether users start it inside other schedulers' jobs, whose variables are then set too.
    fn nests(&self) -> bool {
        false
    }

    /// Whether a job can use no more CPUs than it counts.
    fn enforces_counts(&self) -> bool {
        false
    }

    /// The CPUs that the job has on each host. One that is missing is the job's alone, as far
    /// as is known.
    fn cpu_counts(&self, _: &dyn System, allocation: &Allocation) -> HashMap<String, u32> {
        allocation.cpus.clone()
    }

    /// Which CPUs it chose for the job on each host, if it says.
    fn chosen_cpus(&self, _: &dyn System) -> HashMap<String, CpuSet> {
        HashMap::new()
    }

    /// Empty if it cannot be asked.
    fn nodes(&self, _: &dyn System, _: &Allocation) -> HashMap<String, ConfiguredNode> {
        HashMap::new()
    }

    /// Whether it may have granted GPUs to a process that has these variables.
    fn may_list_gpus(&self, _variables: &BTreeMap<String, String>) -> bool {
        true
    }

    /// Steps that cover `hosts`.
    fn probe_steps<'a>(&self, _: &dyn System, hosts: &[&'a Host]) -> Vec<ProbeStep<'a>> {
        vec![ProbeStep { tasks: hosts.to_vec(), gpus: None }]
    }

    /// Makes `line` start the target inside the allocation, whatever that asked for each task.
    fn adapt(&self, _: &dyn System, _: &Allocation, _: &mut LaunchLine, _: &Target, _: &Job) {}
}

/// The slots of each host as its CPUs, and at least `least`.
pub fn slots_as_cpus(allocation: &Allocation, least: u32) -> HashMap<String, u32> {
    let each = allocation.hosts.iter();
    each.map(|it| (it.host.short().to_owned(), it.slots.unwrap_or(1).max(least))).collect()
}
