//! How a step of the running job gets all the GPUs that the job has on its nodes.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::hostlist::{self, Host};
use rankplan_model::plan::NodeRun;
use rankplan_model::system::System;

use crate::allocator::ProbeStep;
use crate::write::Target;

/// Steps that cover `hosts`. Only a count for each task can give nodes different numbers of GPUs.
pub fn probe_steps<'a>(system: &dyn System, hosts: &[&'a Host]) -> Vec<ProbeStep<'a>> {
    let counts = counts_on(system, hosts.iter().copied()).unwrap_or_default();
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
    let steps = steps.into_iter().map(|(tasks, gpus)| ProbeStep { tasks, gpus });
    steps.filter(|step| !step.tasks.is_empty()).collect()
}

/// The variable that gives them to the launcher's step, and its value.
///
/// A count for the whole step is the last resort: Slurm 22.05 gives most nodes just one of those.
pub fn for_launch(
    system: &dyn System,
    target: &Target,
    is_srun: bool,
) -> Option<(&'static str, usize)> {
    let granted = counts_on(system, target.hosts.names()?.iter())?;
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

/// How many GPUs the job has on each host. Nothing if it asked for them by node, as its steps then do.
fn counts_on<'a>(system: &dyn System, hosts: impl Iterator<Item = &'a Host>) -> Option<Vec<usize>> {
    let by_job_or_task = ["SLURM_GPUS", "SLURM_GPUS_PER_TASK", "SLURM_NTASKS_PER_GPU"];
    let is_needed = by_job_or_task.iter().any(|name| system.variable(name).is_some());
    let job = system.variable("SLURM_JOB_ID").filter(|_| is_needed)?;
    let details = system.run(Path::new("scontrol"), &["-d", "show", "job", &job]).ok()?;
    let counts = gpus_in_details(&details.stdout, &job);
    hosts.map(|host| counts.get(host).copied()).collect()
}

/// The lines are like `Nodes=n[1-2] CPU_IDs=0-3 Mem=40 GRES=gpu:a100:2(IDX:0,3),nic:1(IDX:0)`.
pub(super) fn gpus_in_details(details: &str, job: &str) -> HashMap<Host, usize> {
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
