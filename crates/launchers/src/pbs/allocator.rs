//! Inside a job of PBS's. It may only count the job's CPUs, and confine it to none.

use std::collections::HashMap;
use std::path::Path;

use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{Allocation, HostsError, hosts};
use rankplan_model::system::System;

use super::scheduler::{NAME, Pbs};
use crate::allocator::{Allocator, JobVariables, slots_as_cpus};

pub const ALLOCATOR: &dyn Allocator = &Pbs;

impl Allocator for Pbs {
    fn variables(&self) -> &'static JobVariables {
        &JobVariables { marks: &["PBS_JOBID", "PBS_NODEFILE"], ..JobVariables::NONE }
    }

    fn current(&self, system: &dyn System) -> Result<Option<Allocation>, HostsError> {
        let Some(path) = system.variable("PBS_NODEFILE") else { return Ok(None) };
        Ok(Some(Allocation::new(NAME, hosts::from_file(system, Path::new(&path))?)))
    }

    fn cpu_counts(&self, system: &dyn System, allocation: &Allocation) -> HashMap<String, u32> {
        from_qstat(system).unwrap_or_else(|| {
            // A node file that names each host once says nothing of their CPUs.
            let has_slots = allocation.hosts.iter().any(|it| it.slots.is_some_and(|n| n > 1));
            let ncpus = system.variable("NCPUS").and_then(|text| text.parse().ok());
            let least = ncpus.or(has_slots.then_some(1));
            least.map(|least| slots_as_cpus(allocation, least)).unwrap_or_default()
        })
    }
}

fn from_qstat(system: &dyn System) -> Option<HashMap<String, u32>> {
    let output = system.run(Path::new("qstat"), &["-f", &system.variable("PBS_JOBID")?]);
    in_job_status(&output.ok()?.stdout)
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
