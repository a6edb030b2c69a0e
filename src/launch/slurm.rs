//! What `run` needs to know of Slurm beside the allocation's variables.

use std::collections::HashMap;
use std::env;
use std::process::{Command, Stdio};

use itertools::Itertools;

use crate::hostlist;
use crate::job::Allocation;

/// With any of these, a step gets only the GPUs of as many tasks as it has.
pub const GPU_COUNTS: [&str; 6] = [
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

/// In place of [`GPU_COUNTS`], this makes a step ask for all the GPUs of a job that counted them by task.
pub fn all_gpus(allocation: &Allocation) -> Option<(&'static str, String)> {
    // The count may follow a type, as in `a100:2`.
    let each: u32 = env::var("SLURM_GPUS_PER_TASK").ok()?.rsplit(':').next()?.parse().ok()?;
    match allocation.ranks_per_node {
        Some(tasks)
            if allocation
                .ranks
                .is_none_or(|all| all as usize == tasks as usize * allocation.hosts.len()) =>
        {
            Some(("SLURM_GPUS_PER_NODE", tasks.saturating_mul(each).to_string()))
        }
        _ => Some(("SLURM_GPUS", allocation.ranks?.saturating_mul(each).to_string())),
    }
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
    let output = sinfo.stdin(Stdio::null()).output().map(|it| it.stdout).unwrap_or_default();
    let node = |line: &str| {
        let [name, cpus, resources] = line.split_whitespace().collect_array()?;
        let has_gpus = resources.split(',').any(|resource| resource.starts_with("gpu:"));
        Some((name.split('.').next()?.to_owned(), Node { cpus: cpus.parse().ok()?, has_gpus }))
    };
    String::from_utf8_lossy(&output).lines().filter_map(node).collect()
}
