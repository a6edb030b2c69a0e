//! Inside a job of LSF's. It may only count the job's CPUs, and confine it to none.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::files;
use rankplan_model::job::{Allocation, HostsError, hosts};
use rankplan_model::system::System;

use super::scheduler::{Lsf, NAME};
use crate::allocator::{Allocator, JobVariables, slots_as_cpus};

pub const ALLOCATOR: &dyn Allocator = &Lsf;

/// It is set on IBM's CSM clusters, where jobs get whole nodes.
const CSM_JOB: &str = "CSM_ALLOCATION_ID";

impl Allocator for Lsf {
    fn variables(&self) -> &'static JobVariables {
        &JobVariables {
            marks: &["LSB_JOBID", "LSB_MCPU_HOSTS"],
            global_gpu_lists: &["CUDA_VISIBLE_DEVICES_ORIG"],
            ..JobVariables::NONE
        }
    }

    fn current(&self, system: &dyn System) -> Result<Option<Allocation>, HostsError> {
        let mut hosts = if let Some(pairs) = system.variable("LSB_MCPU_HOSTS") {
            let mut entries =
                pairs.split_whitespace().tuples().map(|(host, slots)| format!("{host}:{slots}"));
            hosts::from_list(&entries.join(","), "LSB_MCPU_HOSTS")?
        } else if let Some(list) = system.variable("LSB_HOSTS") {
            hosts::from_list(&list, "LSB_HOSTS")?
        } else {
            return Ok(None);
        };
        // There the first host is a launch node, which runs no ranks.
        if system.variable(CSM_JOB).is_some() && hosts.len() > 1 {
            hosts.remove(0);
        }
        Ok(Some(Allocation::new(NAME, hosts)))
    }

    fn cpu_counts(&self, system: &dyn System, allocation: &Allocation) -> HashMap<String, u32> {
        let is_on = |name| system.variable(name).is_some_and(|value| value != "N");
        let is_whole = is_on("LSB_EXCLUSIVE") || is_on(CSM_JOB);
        if is_whole { HashMap::new() } else { slots_as_cpus(allocation, 1) }
    }

    /// Its affinity scheduling writes a line for each task.
    fn chosen_cpus(&self, system: &dyn System) -> HashMap<String, CpuSet> {
        let path = system.variable("LSB_AFFINITY_HOSTFILE");
        let text = path.and_then(|path| files::read_list(system, Path::new(&path)).ok());
        let mut chosen = HashMap::<String, CpuSet>::new();
        for mut words in text.iter().flat_map(|text| text.lines()).map(str::split_whitespace) {
            let host = words.next().and_then(|host| host.split('.').next());
            if let (Some(host), Some(Ok(cpus))) = (host, words.next().map(str::parse)) {
                let all = chosen.entry(host.to_owned()).or_default();
                *all = all.union(&cpus);
            }
        }
        chosen
    }
}
