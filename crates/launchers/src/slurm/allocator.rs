//! Inside a job of Slurm's.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use itertools::Itertools;
use rankplan_model::hostlist::{self, Host};
use rankplan_model::job::{Allocation, HostsError, Job, hosts};
use rankplan_model::system::System;

use super::inherited::{CPU_COUNTS, GPU_COUNTS, TASKS_PER_NODE};
use super::scheduler::{NAME, Slurm};
use super::{granted_gpus, mpirun};
use crate::allocator::{Allocator, ConfiguredNode, JobVariables, ProbeStep};
use crate::write::{LaunchLine, Target};

pub const ALLOCATOR: &dyn Allocator = &Slurm;

impl Allocator for Slurm {
    fn variables(&self) -> &'static JobVariables {
        &JobVariables {
            marks: &["SLURM_GPUS_ON_NODE", "SLURM_JOB_GPUS", "SLURM_STEP_GPUS"],
            global_gpu_lists: &["SLURM_STEP_GPUS", "SLURM_JOB_GPUS"],
            gpu_count: &["SLURM_GPUS_ON_NODE"],
            cpus_per_task: &["SLURM_CPUS_PER_TASK"],
            node_name: &["SLURMD_NODENAME"],
            launcher_address: &["SLURM_LAUNCH_NODE_IPADDR"],
        }
    }

    fn current(&self, system: &dyn System) -> Result<Option<Allocation>, HostsError> {
        let variable = |name| system.variable(name);
        // A count of GPUs may follow their type, as in `a100:2`.
        let number = |name| variable(name)?.rsplit(':').next()?.parse().ok().filter(|&it| it > 0);
        let Some(list) = variable("SLURM_JOB_NODELIST").or(variable("SLURM_NODELIST")) else {
            return Ok(None);
        };
        let hosts = hosts::from_list(&list, "SLURM_JOB_NODELIST")?;
        let names = hosts.iter().map(|entry| entry.host.short().to_owned());
        let counts = variable("SLURM_JOB_CPUS_PER_NODE").unwrap_or_default();
        Ok(Some(Allocation {
            partition: variable("SLURM_JOB_PARTITION"),
            ranks: number("SLURM_NTASKS"),
            ranks_per_node: number("SLURM_NTASKS_PER_NODE"),
            cpus: names.zip(each_count(&counts)).collect(),
            may_count_threads: number("SLURM_THREADS_PER_CORE") != Some(1)
                && variable("SLURM_HINT").is_none_or(|hint| hint != "nomultithread"),
            cpus_per_task: number("SLURM_CPUS_PER_TASK"),
            gpus_per_task: number("SLURM_GPUS_PER_TASK"),
            tasks_per_gpu: number("SLURM_NTASKS_PER_GPU"),
            overcommits: variable("SLURM_OVERCOMMIT").is_some(),
            ..Allocation::new(NAME, hosts)
        }))
    }

    fn enforces_counts(&self) -> bool {
        true
    }

    fn nodes(
        &self,
        system: &dyn System,
        allocation: &Allocation,
    ) -> HashMap<String, ConfiguredNode> {
        let hosts = allocation.hosts.iter().map(|entry| entry.host.clone()).collect_vec();
        let arguments = ["-Nh", "--all", "-o", "%N %c %G", "-n", &hostlist::compress(&hosts)];
        let node = |line: &str| {
            let [name, cpus, resources] = line.split_whitespace().collect_array()?;
            let has_gpus = resources.split(',').any(|resource| resource.starts_with("gpu:"));
            let node = ConfiguredNode { cpus: cpus.parse().ok()?, has_gpus };
            Some((name.split('.').next()?.to_owned(), node))
        };
        let output = system.run(Path::new("sinfo"), &arguments);
        output.iter().flat_map(|it| it.stdout.lines()).filter_map(node).collect()
    }

    fn may_list_gpus(&self, variables: &BTreeMap<String, String>) -> bool {
        self.variables().marks.iter().any(|&name| variables.contains_key(name))
    }

    fn probe_steps<'a>(&self, system: &dyn System, hosts: &[&'a Host]) -> Vec<ProbeStep<'a>> {
        granted_gpus::probe_steps(system, hosts)
    }

    fn adapt(
        &self,
        system: &dyn System,
        allocation: &Allocation,
        line: &mut LaunchLine,
        target: &Target,
        job: &Job,
    ) {
        mpirun::announce_slots(line, allocation.hosts.len());
        if line.launcher.bootstrap_variable.is_some_and(|name| system.variable(name).is_none()) {
            mpirun::bootstrap(line, target);
        }
        // An mpirun starts its daemons with srun, and they must have all that the job has.
        line.unset = CPU_COUNTS.into();
        // A shell inside a step holds CPUs that the ranks' step would wait for.
        let is_srun = line.launcher.part_of() == Some(NAME);
        if job.options.copy_count() > 1 || is_srun && system.variable("SLURM_STEP_ID").is_some() {
            mpirun::overlap(line);
        }
        // srun refuses a count for each node beside one for each GPU.
        if (job.needs_gpus() || allocation.tasks_per_gpu.is_some())
            && let Some((name, count)) = granted_gpus::for_launch(system, target, is_srun)
        {
            line.unset = CPU_COUNTS.into_iter().chain(GPU_COUNTS).unique().collect();
            line.set(name, count);
        }
        if is_srun && job.options.copy_count() > 1 {
            line.unset.push(TASKS_PER_NODE);
            // The line of a whole job leaves several nodes to Slurm, which takes the first.
            let unnamed =
                target.hosts.names().filter(|it| it.len() > 1 && line.attachment.is_none());
            line.push(unnamed.map(|hosts| format!("--nodelist={}", hostlist::compress(hosts))));
        }
    }
}

/// Expands a list such as `4,3(x2)`, as far as it can be read.
fn each_count(list: &str) -> impl Iterator<Item = u32> {
    let runs = list.split(',').map_while(|item| {
        let (count, times) = item.trim_end_matches(')').split_once("(x").unwrap_or((item, "1"));
        Some(std::iter::repeat_n(count.parse().ok()?, times.parse().ok()?))
    });
    runs.flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slurms_repeats_are_expanded_up_to_the_first_fault() {
        assert_eq!(each_count("4,3(x2),96,oops,7").collect_vec(), [4, 3, 3, 96]);
    }
}
