//! A process at one moment, as the kernel lists it.

use std::time::Duration;

use rankplan_launchers::is_mpirun;
use rankplan_model::cpuset::CpuSet;

use crate::usage::{Counters, Thread, share};
use crate::variables::Variables;

/// The children of these are ranks, as are those of an mpirun. The kernel cuts a name at 15 bytes.
const PARENTS_OF_RANKS: [&str; 12] = [
    "flux-shell",
    "hydra_bstrap_pr",
    "hydra_pmi_proxy",
    "orted",
    "orterun",
    "palsd",
    "pmi_proxy",
    "prte",
    "prted",
    "prterun",
    "pt_elastic",
    "torchrun",
];
/// These have a daemon start their ranks, even on their own host.
const CLIENTS: [&str; 3] = ["aprun", "jsrun", "srun"];
/// These start anything, or carry its output.
const CARRIERS: [&str; 5] = ["rankplan", "salloc", "slurmstepd", "ssh", "sshd"];
const SHELLS: [&str; 8] = ["bash", "csh", "dash", "fish", "ksh", "sh", "tcsh", "zsh"];

/// A process's times are in hundredths of a second, and its threads' are exact.
const ROUNDING: Duration = Duration::from_millis(20);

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
    /// It has lost its variables, and `variables` has what Slurm says of it.
    pub is_numbered_by_slurmd: bool,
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
        self.starts_ranks() || self.is_client() || CARRIERS.contains(&self.name.as_str())
    }

    pub(crate) fn starts_ranks(&self) -> bool {
        PARENTS_OF_RANKS.contains(&self.name.as_str()) || is_mpirun(&self.name)
    }

    /// Whether it is a launcher whose ranks are not below it.
    pub fn is_client(&self) -> bool {
        CLIENTS.contains(&self.name.as_str())
    }

    /// A program that changes its title overwrites its variables, and `env -i` drops them.
    pub(crate) fn lacks_variables(&self) -> bool {
        self.is_numbered_by_slurmd || self.variables.as_ref().is_some_and(Variables::is_empty)
    }

    pub(crate) fn is_shell(&self) -> bool {
        SHELLS.contains(&self.executable.as_ref().unwrap_or(&self.name).as_str())
    }

    /// What its threads did, and the CPUs' worth of work of threads and children that have ended.
    /// `inherited` is what those children had run before the interval.
    pub(crate) fn since(
        &self,
        before: Option<&Self>,
        inherited: Duration,
        interval: Duration,
    ) -> (Vec<Thread>, f64) {
        let earlier = |task: &Task| {
            let tasks = &before?.tasks;
            Some(&tasks[tasks.binary_search_by_key(&task.tid, |it| it.tid).ok()?].counters)
        };
        let earlier_work = before.map_or(Duration::ZERO, |it| it.ran) + inherited;
        let mut ended = self.ran.saturating_sub(earlier_work);
        let threads = self.tasks.iter().map(|task| {
            let start = earlier(task);
            let ran = task.counters.ran.saturating_sub(start.map_or(Duration::ZERO, |it| it.ran));
            ended = ended.saturating_sub(ran);
            let (cpu_use, cpu_wait, activity) = task.counters.since(start, interval);
            let Task { tid, name, cpus, .. } = task.clone();
            Thread { pid: self.pid, tid, name, cpus, cpu_use, cpu_wait, activity }
        });
        let threads = threads.collect();
        (threads, if ended > ROUNDING { share(ended, interval) } else { 0.0 })
    }
}
