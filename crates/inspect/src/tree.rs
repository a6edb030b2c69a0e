//! Which of a host's processes are to be looked at.

use std::collections::{HashMap, HashSet};
use std::iter;

use itertools::Itertools;
use rankplan_launchers::slurm::running::ListedTask;

use crate::process::Process;
use crate::variables::{JOB, NODE_NAME};

pub enum Target {
    /// A process and all below it.
    Below(i32),
    Job(JobMarks),
}

/// What tells the processes of a Slurm job on this node, as a task of that job knows it.
pub struct JobMarks {
    pub ids: Vec<String>,
    pub node_name: String,
    /// Those of the task.
    pub cgroups: Vec<String>,
    /// The job's tasks on this node.
    pub tasks: Vec<ListedTask>,
}

pub(crate) struct Tree<'a>(HashMap<i32, &'a Process>);

impl<'a> Tree<'a> {
    pub fn new(processes: &'a [Process]) -> Self {
        Self(processes.iter().map(|process| (process.pid, process)).collect())
    }

    pub fn get(&self, pid: i32) -> Option<&'a Process> {
        self.0.get(&pid).copied()
    }

    /// The process, its parent, and so on. Ids that were used again may make a circle.
    pub fn lineage(&self, process: &'a Process) -> impl Iterator<Item = &'a Process> {
        iter::successors(Some(process), |it| self.get(it.parent)).take(self.0.len())
    }
}

impl Target {
    /// The ids of its processes among `all`, without the `own` process and those below that.
    pub fn members(&self, all: &[Process], own: i32) -> HashSet<i32> {
        let tree = Tree::new(all);
        let is_member = |process: &&Process| {
            let lineage = tree.lineage(process).collect_vec();
            lineage.iter().all(|it| it.pid != own)
                && match self {
                    Self::Below(root) => lineage.iter().any(|it| it.pid == *root),
                    Self::Job(marks) => {
                        let top = lineage.iter().rfind(|it| marks.are_on(it));
                        top.is_some_and(|top| !marks.is_task_of_other_node(top))
                    }
                }
        };
        all.iter().filter(is_member).map(|process| process.pid).collect()
    }
}

impl JobMarks {
    /// Gives a task that has lost its variables those that tell its job and its rank.
    pub fn restore(&self, process: &mut Process) {
        let task = self.tasks.iter().find(|task| task.pid == process.pid);
        let lost = process.variables.as_mut().filter(|it| it.get(JOB).is_none());
        if let (Some(task), Some(variables), Some(job)) = (task, lost, self.ids.first()) {
            variables.restore(job, task);
            process.is_numbered_by_slurmd = true;
        }
    }

    /// What ssh starts lacks the job's variables, but a site may put it into the job's cgroup.
    fn are_on(&self, process: &Process) -> bool {
        let mut of_job = self.cgroups.iter().filter_map(|path| Some(path.rsplit_once("/step_")?.0));
        let is_in = |job: &str| {
            process
                .cgroups
                .iter()
                .any(|it| it.strip_prefix(job).is_some_and(|it| it.starts_with('/')))
        };
        process.variable(JOB).is_some_and(|id| self.ids.iter().any(|it| it == id))
            || process.variables.is_some() && of_job.any(|job| !job.is_empty() && is_in(job))
    }

    /// One host may run several of Slurm's nodes. Only a task's own variables tell which, since
    /// launchers copy theirs to other nodes.
    fn is_task_of_other_node(&self, process: &Process) -> bool {
        process.is_slurm_task()
            && process.variable(NODE_NAME).is_some_and(|name| name != self.node_name)
    }
}
