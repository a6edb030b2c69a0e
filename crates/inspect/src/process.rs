//! A process at one moment, as the kernel lists it.

use std::time::Duration;

use rankplan_launchers::is_mpirun;
use rankplan_model::cpuset::CpuSet;

use crate::usage::{Counters, Thread, share};
use crate::variables::Variables;

/// These start ranks or carry their output. The kernel cuts a name at 15 bytes.
const LAUNCHERS: [&str; 20] = [
    "aprun",
    "flux-shell",
    "hydra_bstrap_pr",
    "hydra_pmi_proxy",
    "jsrun",
    "orted",
    "orterun",
    "palsd",
    "pmi_proxy",
    "prte",
    "prted",
    "prterun",
    "pt_elastic",
    "rankplan",
    "salloc",
    "slurmstepd",
    "srun",
    "ssh",
    "sshd",
    "torchrun",
];
const SHELLS: [&str; 8] = ["bash", "csh", "dash", "fish", "ksh", "sh", "tcsh", "zsh"];

#[derive(Clone, Debug, Default)]
pub struct Process {
    pub pid: i32,
    pub parent: i32,
    /// The kernel's name for it, which for a script is the script's.
    pub name: String,
    /// The name of the file that it runs, if that can be read.
    pub executable: Option<String>,
    /// Nothing for another user's.
    pub variables: Option<Variables>,
    pub cgroups: Vec<String>,
    /// It has another host name and another network: hosts may share one list of processes.
    pub is_elsewhere: bool,
    pub age: Duration,
    /// With that of its ended threads and children.
    pub ran: Duration,
    /// In the order of their ids.
    pub tasks: Vec<Task>,
}

/// One of its threads.
#[derive(Clone, Debug, Default)]
pub struct Task {
    pub tid: i32,
    pub name: String,
    pub cpus: CpuSet,
    pub counters: Counters,
}

impl Process {
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.as_ref()?.get(name)
    }

    pub(crate) fn is_slurm_task(&self) -> bool {
        self.variables.as_ref().is_some_and(|it| it.are_of_task(self.pid))
    }

    pub(crate) fn is_launcher(&self) -> bool {
        LAUNCHERS.contains(&self.name.as_str()) || is_mpirun(&self.name)
    }

    pub(crate) fn is_shell(&self) -> bool {
        SHELLS.contains(&self.executable.as_ref().unwrap_or(&self.name).as_str())
    }

    /// What its threads did, and the CPUs' worth of work of threads and children that have ended.
    pub(crate) fn since(&self, before: Option<&Self>, interval: Duration) -> (Vec<Thread>, f64) {
        let earlier = |task: &Task| {
            let tasks = &before?.tasks;
            Some(&tasks[tasks.binary_search_by_key(&task.tid, |it| it.tid).ok()?].counters)
        };
        let mut ended = self.ran.saturating_sub(before.map_or(Duration::ZERO, |it| it.ran));
        let threads = self.tasks.iter().map(|task| {
            let start = earlier(task);
            let ran = task.counters.ran.saturating_sub(start.map_or(Duration::ZERO, |it| it.ran));
            ended = ended.saturating_sub(ran);
            let (cpu_use, cpu_wait, activity) = task.counters.since(start, interval);
            let Task { tid, name, cpus, .. } = task.clone();
            Thread { pid: self.pid, tid, name, cpus, cpu_use, cpu_wait, activity }
        });
        (threads.collect(), share(ended, interval))
    }
}
