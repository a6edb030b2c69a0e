//! What a batch script is told about its allocation.

use itertools::Itertools;
use rankplan_model::hostlist;

use super::allocation::Allocation;
use super::request::{ANY_TASKS_PER_CORE, Memory};
use super::settings::variable_name;
use super::values::OverNodes;
use super::{layout, since};
use crate::plain::Environment;

/// Options that reach the script as they were written, in capitals after `SLURM_`.
const PASSED_ON: [&str; 13] = [
    "cpus-per-gpu",
    "gpu-bind",
    "gpus",
    "gpus-per-node",
    "gpus-per-socket",
    "gpus-per-task",
    "job-name",
    "mem-bind",
    "ntasks-per-core",
    "ntasks-per-gpu",
    "ntasks-per-node",
    "ntasks-per-socket",
    "tres-bind",
];

impl Allocation {
    fn task_count(&self) -> Option<usize> {
        self.request.tasks.or(self.request.tasks_per_node.map(|each| each * self.hosts.len()))
    }

    /// SLURM_TASKS_PER_NODE. It is worked out for the script alone, and srun may differ from it.
    pub fn announced_tasks(&self) -> Vec<usize> {
        let request = &self.request;
        let room = self.cpu_counts().map(|cpus| (cpus / request.cpus_each()).max(1)).collect_vec();
        match (request.tasks, request.tasks_per_node) {
            (Some(tasks), None) => layout::counts(&room, 1, tasks),
            (Some(tasks), Some(most)) if request.version >= since::TASKS_PER_NODE_IS_A_CEILING => {
                layout::counts(&room.iter().map(|&room| room.min(most)).collect_vec(), 1, tasks)
            }
            (_, Some(each)) => vec![each; room.len()],
            (None, None) => room,
        }
    }

    pub fn variables(&self) -> Environment {
        let (request, settings) = (&self.request, &self.request.settings);
        let mut variables = Environment::new();
        let mut set = |names: &[&str], value: Option<String>| {
            for name in names {
                variables.extend(value.clone().map(|value| (variable_name("SLURM", name), value)));
            }
        };
        let number = |count: Option<usize>| count.map(|count| count.to_string());
        let text = |option| settings.text(option).map(str::to_owned);

        PASSED_ON.iter().for_each(|option| set(&[option], text(option)));
        set(&["job-id", "jobid"], number(Some(1)));
        set(&["procid", "localid", "nodeid"], number(Some(0)));
        set(&["job-partition"], self.partition.clone());
        set(&["job-account"], text("account"));
        set(&["job-nodelist", "nodelist"], Some(hostlist::compress(&self.hosts)));
        set(&["job-num-nodes", "nnodes"], number(Some(self.hosts.len())));
        set(&["ntasks", "nprocs"], number(self.task_count()));
        set(&["tasks-per-node"], Some(run_lengths(self.announced_tasks())));
        set(&["job-cpus-per-node"], Some(run_lengths(self.cpu_counts())));
        set(&["cpus-on-node"], number(self.cpu_counts().next()));
        set(&["cpus-per-task"], number(request.cpus_per_task));
        set(&["threads-per-core"], number(request.threads_per_core));
        set(&["hint"], text("hint").filter(|_| !settings.has("threads-per-core")));
        if settings.text("hint") == Some("multithread")
            && request.threads_per_core.or(request.tasks_per_core).is_none()
        {
            set(&["ntasks-per-core"], Some(ANY_TASKS_PER_CORE.into()));
        }
        set(&["overcommit"], number(request.overcommit.then_some(1)));
        set(&["export-env"], text("export").filter(|names| !names.eq_ignore_ascii_case("all")));

        let gpus = self.shares.first().map(|share| share.gpus).filter(|&gpus| gpus > 0);
        set(&["gpus-on-node"], number(gpus.or(request.gpus.per_node)));
        if request.version >= since::INHERITS_CPUS {
            let cpus = request.cpus_per_task.map(|count| format!("cpu={count}"));
            let gpus = request.gpus.per_task.map(|count| format!("gres/gpu={count}"));
            set(&["tres-per-task"], cpus.into_iter().chain(gpus).reduce(|a, b| format!("{a},{b}")));
        }
        match request.distribution.nodes {
            OverNodes::Plane(size) => {
                set(&["distribution"], Some("plane".into()));
                set(&["dist-planesize"], number(Some(size)));
            }
            _ => set(&["distribution"], text("distribution")),
        }
        match request.memory {
            Some(Memory::OnNode(size)) => set(&["mem-per-node"], Some(size.to_string())),
            Some(Memory::PerCpu(size)) => set(&["mem-per-cpu"], Some(size.to_string())),
            Some(Memory::PerGpu(size)) => set(&["mem-per-gpu"], Some(size.to_string())),
            None => {}
        }
        if let Some(indexes) = settings.text("array") {
            set(&["array-job-id"], number(Some(1)));
            set(&["array-task-id"], indexes.split(['-', ',', '%']).next().map(str::to_owned));
        }
        variables
    }
}

/// `4,3(x2)`.
fn run_lengths(counts: impl IntoIterator<Item = usize>) -> String {
    let run = |(times, count)| match times {
        1 => format!("{count}"),
        _ => format!("{count}(x{times})"),
    };
    counts.into_iter().dedup_with_count().map(run).join(",")
}
