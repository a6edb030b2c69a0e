//! The allocation that rankplan runs inside, from the scheduler's variables.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;

use super::hosts::{self, HostSlots, HostsError};
use crate::system::System;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Scheduler {
    Slurm,
    #[strum(to_string = "PBS")]
    Pbs,
    #[strum(to_string = "LSF")]
    Lsf,
    Flux,
}

#[derive(Clone, Debug)]
pub struct Allocation {
    pub scheduler: Scheduler,
    pub hosts: Vec<HostSlots>,
    pub partition: Option<String>,
    /// The tasks that the job asked the scheduler for.
    pub ranks: Option<u32>,
    pub ranks_per_node: Option<u32>,
    /// How many CPUs Slurm granted on each host, by its short name.
    pub cpus: HashMap<String, u32>,
    /// The job uses one thread of each core, and Slurm then counts cores as CPUs.
    pub counts_cores: bool,
    pub cpus_per_task: Option<u32>,
    /// The job may have more tasks than CPUs.
    pub overcommits: bool,
}

impl Allocation {
    pub fn current(system: &dyn System) -> Result<Option<Self>, HostsError> {
        let variable = |name| system.variable(name);
        let number = |name| variable(name)?.parse().ok().filter(|&number| number > 0);
        Ok(if let Some(list) = flux_hosts(system) {
            let hosts = hosts::from_list(&list, "Flux's hostlist")?;
            let hosts = hosts.into_iter().map(|entry| HostSlots { slots: None, ..entry });
            Some(Self::of(Scheduler::Flux, hosts.collect()))
        } else if let Some(list) = variable("SLURM_JOB_NODELIST").or(variable("SLURM_NODELIST")) {
            let hosts = hosts::from_list(&list, "SLURM_JOB_NODELIST")?;
            let names = hosts.iter().map(|entry| entry.host.short().to_owned());
            let counts = variable("SLURM_JOB_CPUS_PER_NODE").unwrap_or_default();
            Some(Self {
                partition: variable("SLURM_JOB_PARTITION"),
                ranks: number("SLURM_NTASKS"),
                ranks_per_node: number("SLURM_NTASKS_PER_NODE"),
                cpus: names.zip(each_count(&counts)).collect(),
                counts_cores: number("SLURM_THREADS_PER_CORE") == Some(1)
                    || variable("SLURM_HINT").is_some_and(|hint| hint == "nomultithread"),
                cpus_per_task: number("SLURM_CPUS_PER_TASK"),
                overcommits: variable("SLURM_OVERCOMMIT").is_some(),
                ..Self::of(Scheduler::Slurm, hosts)
            })
        } else if let Some(path) = variable("PBS_NODEFILE") {
            Some(Self::of(Scheduler::Pbs, hosts::from_file(system, Path::new(&path))?))
        } else if let Some(pairs) = variable("LSB_MCPU_HOSTS") {
            let entries = pairs.split_whitespace().tuples().map(|(host, n)| format!("{host}:{n}"));
            Some(Self::lsf(
                system,
                hosts::from_list(&entries.collect_vec().join(","), "LSB_MCPU_HOSTS")?,
            ))
        } else if let Some(list) = variable("LSB_HOSTS") {
            Some(Self::lsf(system, hosts::from_list(&list, "LSB_HOSTS")?))
        } else {
            None
        })
    }

    fn of(scheduler: Scheduler, hosts: Vec<HostSlots>) -> Self {
        Self {
            scheduler,
            hosts,
            partition: None,
            ranks: None,
            ranks_per_node: None,
            cpus: HashMap::new(),
            counts_cores: false,
            cpus_per_task: None,
            overcommits: false,
        }
    }

    fn lsf(system: &dyn System, mut hosts: Vec<HostSlots>) -> Self {
        // On IBM's CSM clusters the first host is a launch node, which runs no ranks.
        if system.variable("CSM_ALLOCATION_ID").is_some() && hosts.len() > 1 {
            hosts.remove(0);
        }
        Self::of(Scheduler::Lsf, hosts)
    }
}

/// The nodes of the user's own Flux instance, which is a batch job. The system's has all nodes.
fn flux_hosts(system: &dyn System) -> Option<String> {
    system.variable("FLUX_URI")?;
    let attribute = |name| {
        let output = system.run(Path::new("flux"), &["getattr", name]).ok()?;
        output.succeeded.then(|| output.stdout.trim().to_owned())
    };
    let user = system.user_id();
    attribute("security.owner").filter(|owner| *owner == user.to_string())?;
    attribute("hostlist")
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
