//! What `run` needs to know of Slurm beside the allocation's variables.

use std::collections::HashMap;
use std::env;
use std::process::{Command, Stdio};

use itertools::Itertools;
use rankplan_emit::{CPU_COUNTS, INTEL_BOOTSTRAP, LaunchLine, Target, Word};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::hostlist::{self, Host};
use rankplan_model::job::{Allocation, Job, NodeOptions, Scheduler};
use rankplan_model::plan::NodeRun;
use rankplan_model::release::Launcher;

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

fn tasks_per_gpu() -> Option<u32> {
    count_in("SLURM_NTASKS_PER_GPU")
}

/// The count may follow a type, as in `a100:2`.
fn count_in(variable: &str) -> Option<u32> {
    env::var(variable).ok()?.rsplit(':').next()?.parse().ok().filter(|&count| count > 0)
}

/// Ranks that are the job's tasks get the GPUs that it asked Slurm for each, unless it says otherwise.
pub fn adopt_gpus(job: &Job, allocation: Option<&Allocation>, options: &mut NodeOptions) {
    let is_as_asked = |allocation: &Allocation| {
        let (options, node) = (&job.options, &job.options.node);
        allocation.scheduler == Scheduler::Slurm
            && options.ranks.is_none_or(|ranks| Some(ranks) == allocation.ranks)
            && node.ranks_per_node.is_none_or(|ranks| Some(ranks) == allocation.ranks_per_node)
            && (node.map.is_none() && node.rank_cpus.is_none() && options.rankfile.is_none())
            && (options.program.is_empty() && options.node_group.is_empty())
    };
    if !job.needs_gpus() && allocation.is_some_and(is_as_asked) {
        options.gpus_per_rank = count_in("SLURM_GPUS_PER_TASK");
        options.ranks_per_gpu = tasks_per_gpu().filter(|_| options.gpus_per_rank.is_none());
    }
}

/// How many GPUs the job has on each host. Nothing if it asked for them by node, as its steps then do.
fn gpu_counts<'a>(hosts: impl Iterator<Item = &'a Host>) -> Option<Vec<usize>> {
    let by_job_or_task = ["SLURM_GPUS", "SLURM_GPUS_PER_TASK", "SLURM_NTASKS_PER_GPU"];
    let is_needed = by_job_or_task.iter().any(|name| env::var_os(name).is_some());
    let job = env::var("SLURM_JOB_ID").ok().filter(|_| is_needed)?;
    let details = output_of(Command::new("scontrol").args(["-d", "show", "job"]).arg(&job));
    let counts = gpus_in_details(&details, &job);
    hosts.map(|host| counts.get(host).copied()).collect()
}

/// The lines are like `Nodes=n[1-2] CPU_IDs=0-3 Mem=40 GRES=gpu:a100:2(IDX:0,3),nic:1(IDX:0)`.
fn gpus_in_details(details: &str, job: &str) -> HashMap<Host, usize> {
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
    // The last element of an array has the array's id, under which all are shown.
    let own = details.split("\n\n").find(|record| record.starts_with(&format!("JobId={job} ")));
    own.unwrap_or_default().lines().filter_map(on_line).flatten().collect()
}

/// A step that has all of the job's GPUs on its nodes.
pub struct Step<'a> {
    /// The host of each task.
    pub tasks: Vec<&'a Host>,
    pub gpus: Option<GpuCount>,
}

/// Steps that cover `hosts`. Only a count for each task can give nodes different numbers of GPUs.
pub fn steps_with_all_gpus<'a>(allocation: &Allocation, hosts: &[&'a Host]) -> Vec<Step<'a>> {
    let is_slurms = allocation.scheduler == Scheduler::Slurm;
    let counts = is_slurms.then(|| gpu_counts(hosts.iter().copied())).flatten().unwrap_or_default();
    let nodes = || hosts.iter().copied().zip(counts.iter().copied());
    let steps = match counts.iter().all_equal_value() {
        Ok(&each) => vec![(hosts.to_vec(), Some(("SLURM_GPUS_PER_NODE", each)))],
        Err(None) => vec![(hosts.to_vec(), None)],
        Err(Some(_)) => {
            let each_gpu = nodes().flat_map(|(host, gpus)| std::iter::repeat_n(host, gpus));
            let without = nodes().filter(|&(_, gpus)| gpus == 0).map(|(host, _)| host);
            vec![
                (each_gpu.collect(), Some(("SLURM_GPUS_PER_TASK", 1))),
                (without.collect(), Some(("SLURM_GPUS", 0))),
            ]
        }
    };
    let steps = steps.into_iter().map(|(tasks, gpus)| Step { tasks, gpus });
    steps.filter(|step| !step.tasks.is_empty()).collect()
}

/// Makes `line` start the plan inside a job of `nodes` nodes, whatever that asked for each task.
pub fn fit_into_job(line: &mut LaunchLine, target: &Target, job: &Job, nodes: usize) {
    line.widen_slurm_slots(target, nodes);
    // An mpirun starts its daemons with srun, and they must have all that the job has.
    line.unset = CPU_COUNTS.into();
    if env::var_os(INTEL_BOOTSTRAP).is_none() {
        line.start_intel_through_slurm(target);
    }
    // A shell inside a step holds CPUs that the ranks' step would wait for.
    if target.launcher == Launcher::Srun && env::var_os("SLURM_STEP_ID").is_some() {
        line.words.push(Word::Text("--overlap".into()));
    }
    // srun refuses a count for each node beside one for each GPU.
    let asks = job.needs_gpus() || tasks_per_gpu().is_some();
    let gpus = asks.then(|| gpus_for(target)).flatten();
    if let Some((name, count)) = gpus {
        line.unset = CPU_COUNTS.into_iter().chain(GPU_COUNTS).unique().collect();
        line.variables.push((name, Word::Text(count.to_string())));
    }
}

/// What gives the launcher's step all of the job's GPUs on its nodes.
///
/// A count for the whole step is the last resort: Slurm 22.05 gives most nodes just one of those.
fn gpus_for(target: &Target) -> Option<GpuCount> {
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
        let details = "JobId=7 NumNodes=4 TRES=gres/gpu=7
             Nodes=a[1-2] CPU_IDs=0-3 Mem=40 GRES=nic:1(IDX:0),gpu:a100:2(IDX:0,3),gpu:t4:1(IDX:4)
             Nodes=b CPU_IDs=0 Mem=10 GRES=tmp(CNT:9),gpu(IDX:2)
             Nodes=c CPU_IDs=0 Mem=10 GRES=\n\nJobId=71 ArrayJobId=7
             Nodes=b CPU_IDs=0 Mem=10 GRES=";
        let counts = gpus_in_details(details, "7");
        let shown = counts.iter().map(|(host, gpus)| format!("{host}:{gpus}")).sorted().join(" ");
        assert_eq!(shown, "a1:3 a2:3 b:1 c:0");
    }
}
