//! What PBS and LSF say of a job's CPUs. They may only count them, and confine the job to none.

use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::{env, fs};

use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{Allocation, Scheduler};

/// By the short name of each host. A host that is missing is the job's alone, as far as is known.
pub fn cpu_counts(allocation: &Allocation) -> HashMap<String, u32> {
    let slots = |least: u32| {
        let each = allocation.hosts.iter();
        each.map(|it| (it.host.short().to_owned(), it.slots.unwrap_or(1).max(least))).collect()
    };
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty() && value != "N");
    match allocation.scheduler {
        Scheduler::Slurm => allocation.cpus.clone(),
        Scheduler::Lsf if is_set("LSB_EXCLUSIVE") || is_set("CSM_ALLOCATION_ID") => HashMap::new(),
        Scheduler::Lsf => slots(1),
        Scheduler::Pbs => from_qstat().unwrap_or_else(|| {
            // A node file that names each host once says nothing of their CPUs.
            let has_slots = allocation.hosts.iter().any(|it| it.slots.is_some_and(|n| n > 1));
            let ncpus = env::var("NCPUS").ok().and_then(|text| text.parse().ok());
            ncpus.or(has_slots.then_some(1)).map(slots).unwrap_or_default()
        }),
        Scheduler::Flux => HashMap::new(),
    }
}

fn from_qstat() -> Option<HashMap<String, u32>> {
    let mut qstat = Command::new("qstat");
    let output = qstat.arg("-f").arg(env::var_os("PBS_JOBID")?).stdin(Stdio::null()).output();
    in_job_status(&String::from_utf8_lossy(&output.ok()?.stdout))
}

/// `exec_host` is `a/0*8+b/3` in PBS, and `a/0-7+b/1,3` in Torque.
fn in_job_status(status: &str) -> Option<HashMap<String, u32>> {
    let unfolded = status.replace("\n\t", "");
    let field = |name| {
        unfolded.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(" = "))
    };
    let (chunks, mut counts) = (field("exec_host")?, HashMap::new());
    if field("Resource_List.place").is_some_and(|place| place.contains("excl")) {
        return Some(counts);
    }
    for chunk in chunks.split('+') {
        let (host, cpus) = chunk.split_once('/')?;
        let cpus = match cpus.split_once('*') {
            Some((_, count)) => count.parse().ok()?,
            None => cpus.parse::<CpuSet>().ok()?.len() as u32,
        };
        let sum: &mut u32 = counts.entry(host.split('.').next()?.to_owned()).or_default();
        *sum = sum.saturating_add(cpus);
    }
    Some(counts)
}

/// The CPUs that LSF's affinity scheduling chose on each host, from a line for each task.
pub fn lsf_cpus() -> HashMap<String, CpuSet> {
    let text = env::var_os("LSB_AFFINITY_HOSTFILE").and_then(|path| fs::read_to_string(path).ok());
    let mut granted = HashMap::<String, CpuSet>::new();
    for mut words in text.iter().flat_map(|text| text.lines()).map(str::split_whitespace) {
        let host = words.next().and_then(|host| host.split('.').next());
        if let (Some(host), Some(Ok(cpus))) = (host, words.next().map(str::parse)) {
            let all = granted.entry(host.to_owned()).or_default();
            *all = all.union(&cpus);
        }
    }
    granted
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn counts(status: &str) -> String {
        let counts = in_job_status(status).unwrap();
        counts.iter().sorted().map(|(host, cpus)| format!("{host}:{cpus}")).join(" ")
    }

    #[test]
    fn chunks_are_summed_by_host_across_folded_lines() {
        assert_eq!(
            counts("Job Id: 7\n    exec_host = a.x/0*8+a.x/1*4+b\n\tb/3\n    c = 1"),
            "a:12 bb:1"
        );
        assert_eq!(counts("    exec_host = a/0-7+b/1,3"), "a:8 b:2");
    }

    #[test]
    fn an_exclusive_job_has_its_hosts_whole() {
        assert_eq!(counts("    exec_host = a/0\n    Resource_List.place = scatter:excl"), "");
    }
}
