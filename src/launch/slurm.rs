//! What `run` needs to know of Slurm beside the allocation's variables.

use std::collections::HashMap;
use std::env;
use std::process::{Command, Stdio};

use itertools::Itertools;

use crate::cpuset::CpuSet;
use crate::emit::Target;
use crate::hostlist::{self, Host};
use crate::job::{Allocation, Scheduler};
use crate::plan::NodeRun;
use crate::release::Launcher;

/// With any of these, a step may get fewer GPUs on a node than its job has there.
pub const GPU_COUNTS: [&str; 7] = [
    "SLURM_GPUS",
    "SLURM_GPUS_PER_TASK",
    "SLURM_NTASKS_PER_GPU",
    "SLURM_CPUS_PER_GPU",
    "SLURM_TRES_PER_TASK",
    "SLURM_GPU_BIND",
    "SLURM_TRES_BIND",
];

/// The user's wishes for the job's own steps, which would mislead a survey.
pub const STEP_HABITS: [&str; 5] =
    ["SLURM_HOSTFILE", "SLURM_EXACT", "SLURM_EXCLUSIVE", "SLURM_STDOUTMODE", "SLURM_STDERRMODE"];

/// A variable and its value, in place of [`GPU_COUNTS`].
pub type GpuCount = (&'static str, usize);

/// How many GPUs the job has on each host. Nothing if it asked for them by node, as its steps then do.
fn gpu_counts<'a>(hosts: impl Iterator<Item = &'a Host>) -> Option<Vec<usize>> {
    let by_job_or_task = ["SLURM_GPUS", "SLURM_GPUS_PER_TASK", "SLURM_NTASKS_PER_GPU"];
    let is_needed = by_job_or_task.iter().any(|name| env::var_os(name).is_some());
    let job = env::var_os("SLURM_JOB_ID").filter(|_| is_needed)?;
    let details = output_of(Command::new("scontrol").args(["-d", "show", "job"]).arg(job));
    let counts = gpus_in_details(&details);
    hosts.map(|host| counts.get(host).copied()).collect()
}

/// The lines are like `Nodes=n[1-2] CPU_IDs=0-3 Mem=40 GRES=gpu:a100:2(IDX:0,3),nic:1(IDX:0)`.
fn gpus_in_details(details: &str) -> HashMap<Host, usize> {
    let on_line = |line: &str| {
        let (hosts, rest) = line.trim().strip_prefix("Nodes=")?.split_once(' ')?;
        let resources = rest.split_once("GRES=")?.1.split(')');
        let gpus = resources.filter_map(|resource| {
            let (kind, indexes) = resource.split_once("(IDX:")?;
            let is_gpu = kind.rsplit(',').next()?.split(':').next()? == "gpu";
            indexes.parse::<CpuSet>().ok().filter(|_| is_gpu)
        });
        let count: usize = gpus.map(|indexes| indexes.len()).sum();
        Some(hostlist::expand(hosts).ok()?.into_iter().map(move |host| (host, count)))
    };
    details.lines().filter_map(on_line).flatten().collect()
}

/// Cuts `hosts` into steps that, with one task on each node, have all of the job's GPUs there.
pub fn steps_with_all_gpus<'a>(
    allocation: &Allocation,
    hosts: &'a [&'a Host],
) -> Vec<(&'a [&'a Host], Option<GpuCount>)> {
    let is_slurms = allocation.scheduler == Scheduler::Slurm;
    let counts = is_slurms.then(|| gpu_counts(hosts.iter().copied())).flatten().unwrap_or_default();
    match counts.iter().all_equal_value() {
        Ok(&each) => vec![(hosts, Some(("SLURM_GPUS_PER_NODE", each)))],
        Err(None) => vec![(hosts, None)],
        Err(Some(_)) => {
            hosts.chunks(1).zip(counts.iter().map(|&gpus| Some(("SLURM_GPUS", gpus)))).collect()
        }
    }
}

/// What gives the launcher's step all of the job's GPUs on its nodes.
///
/// A count for the whole step is the last resort: Slurm 22.05 gives most nodes just one of those.
pub fn gpus_for(target: &Target) -> Option<GpuCount> {
    let granted = gpu_counts(target.hosts.names()?.iter())?;
    let is_srun = target.launcher == Launcher::Srun;
    let share = |(&gpus, run): (&usize, NodeRun)| {
        gpus.is_multiple_of(run.ranks as usize).then(|| gpus / run.ranks as usize)
    };
    let per_rank = granted.iter().zip(target.plan.each_node()).map(share).all_equal_value();
    match (granted.iter().all_equal_value(), per_rank) {
        (Ok(&all), _) if is_srun && granted.len() == 1 => Some(("SLURM_GPUS", all)),
        (Ok(&each), _) => Some(("SLURM_GPUS_PER_NODE", each)),
        // An mpirun's step has a daemon on each node, or on all but this one, whatever the ranks are.
        _ if !is_srun => None,
        (_, Ok(Some(each))) => Some(("SLURM_GPUS_PER_TASK", each)),
        _ => Some(("SLURM_GPUS", granted.iter().sum())),
    }
}

fn output_of(command: &mut Command) -> String {
    let output = command.stdin(Stdio::null()).output().map(|it| it.stdout).unwrap_or_default();
    String::from_utf8_lossy(&output).into_owned()
}

/// A node as Slurm is configured to see it.
#[derive(Clone, Copy)]
pub struct Node {
    pub cpus: usize,
    pub has_gpus: bool,
}

/// By short name. Empty if sinfo does not answer.
pub fn nodes(allocation: &Allocation) -> HashMap<String, Node> {
    let hosts = allocation.hosts.iter().map(|entry| entry.host.clone()).collect_vec();
    let mut sinfo = Command::new("sinfo");
    sinfo.args(["-Nh", "--all", "-o", "%N %c %G", "-n", &hostlist::compress(&hosts)]);
    let node = |line: &str| {
        let [name, cpus, resources] = line.split_whitespace().collect_array()?;
        let has_gpus = resources.split(',').any(|resource| resource.starts_with("gpu:"));
        Some((name.split('.').next()?.to_owned(), Node { cpus: cpus.parse().ok()?, has_gpus }))
    };
    output_of(&mut sinfo).lines().filter_map(node).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gpus_are_counted_across_types_and_among_other_resources() {
        let details = "   NumNodes=4 TRES=gres/gpu=7
             Nodes=a[1-2] CPU_IDs=0-3 Mem=40 GRES=nic:1(IDX:0),gpu:a100:2(IDX:0,3),gpu:t4:1(IDX:4)
             Nodes=b CPU_IDs=0 Mem=10 GRES=tmp(CNT:9),gpu(IDX:2)
             Nodes=c CPU_IDs=0 Mem=10 GRES=";
        let counts = gpus_in_details(details);
        let shown = counts.iter().map(|(host, gpus)| format!("{host}:{gpus}")).sorted().join(" ");
        assert_eq!(shown, "a1:3 a2:3 b:1 c:0");
    }
}
