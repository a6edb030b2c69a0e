//! What a batch script is told about its allocation.

use itertools::Itertools;
use rankplan_model::hostlist;
use rankplan_model::source::{Environment, Text};

use super::job_resources::JobResources;
use super::layout;
use super::options::Opt;
use super::request::{ANY_TASKS_PER_CORE, Memory};
use super::values::OverNodes;
use crate::array;

/// Options that reach the script as they were written, in capitals after `SLURM_`.
const PASSED_ON: [Opt; 13] = [
    Opt::CpusPerGpu,
    Opt::GpuBind,
    Opt::Gpus,
    Opt::GpusPerNode,
    Opt::GpusPerSocket,
    Opt::GpusPerTask,
    Opt::JobName,
    Opt::MemBind,
    Opt::NtasksPerCore,
    Opt::NtasksPerGpu,
    Opt::NtasksPerNode,
    Opt::NtasksPerSocket,
    Opt::TresBind,
];

impl JobResources {
    fn task_count(&self) -> Option<usize> {
        self.request.tasks.or(self.request.tasks_per_node.map(|each| each * self.hosts.len()))
    }

    /// SLURM_TASKS_PER_NODE. It is worked out for the script alone, and srun may differ from it.
    pub fn announced_tasks(&self) -> Vec<usize> {
        let request = &self.request;
        let room = self.cpu_counts().map(|cpus| (cpus / request.cpus_each()).max(1)).collect_vec();
        match (request.tasks, request.tasks_per_node) {
            (Some(tasks), None) => layout::counts(&room, 1, tasks),
            (Some(tasks), Some(most)) if request.release.tasks_per_node_is_a_ceiling => {
                layout::counts(&room.iter().map(|&room| room.min(most)).collect_vec(), 1, tasks)
            }
            (_, Some(each)) => vec![each; room.len()],
            (None, None) => room,
        }
    }

    /// The variable that tells the jobs of an array apart, if there are several.
    pub fn array_index(&self) -> Option<&'static str> {
        array::has_several(self.request.settings.value(Opt::Array)?)
            .then_some("SLURM_ARRAY_TASK_ID")
    }

    pub fn variables(&self) -> Environment {
        let (request, settings) = (&self.request, &self.request.settings);
        let given = |option| settings.value(option).cloned();
        let passed_on = |option: Opt| Some((option.variable("SLURM"), given(option)?));
        let mut variables: Environment = PASSED_ON.into_iter().filter_map(passed_on).collect();
        let mut set = |names: &[&str], value: Option<Text>| {
            for name in names {
                variables.extend(value.clone().map(|value| (format!("SLURM_{name}"), value)));
            }
        };
        let number = |count: Option<usize>| count.map(|count| Text::from(count.to_string()));
        // A value that reads as it was written keeps its place.
        let from = |option, value: Option<Text>| {
            given(option).filter(|own| Some(own) == value.as_ref()).or(value)
        };

        let partition = Some(self.policy.name.as_str()).filter(|name| !name.is_empty());
        set(&["JOB_ID", "JOBID"], number(Some(1)));
        set(&["PROCID", "LOCALID", "NODEID"], number(Some(0)));
        set(
            &["JOB_PARTITION"],
            from(Opt::Partition, partition.map(Text::from)).or(given(Opt::Partition)),
        );
        set(&["JOB_QOS"], given(Opt::Qos));
        set(&["JOB_ACCOUNT"], given(Opt::Account));
        set(&["JOB_NODELIST", "NODELIST"], Some(hostlist::compress(&self.hosts).into()));
        set(&["JOB_NUM_NODES", "NNODES"], from(Opt::Nodes, number(Some(self.hosts.len()))));
        set(&["NTASKS", "NPROCS"], from(Opt::Ntasks, number(self.task_count())));
        set(&["TASKS_PER_NODE"], Some(run_lengths(self.announced_tasks()).into()));
        set(&["JOB_CPUS_PER_NODE"], Some(run_lengths(self.cpu_counts()).into()));
        set(&["CPUS_ON_NODE"], number(self.cpu_counts().next()));
        set(&["CPUS_PER_TASK"], from(Opt::CpusPerTask, number(request.cpus_per_task)));
        set(&["THREADS_PER_CORE"], from(Opt::ThreadsPerCore, number(request.threads_per_core)));
        set(&["HINT"], given(Opt::Hint).filter(|_| !settings.has(Opt::ThreadsPerCore)));
        if settings.is(Opt::Hint, "multithread")
            && request.threads_per_core.or(request.tasks_per_core).is_none()
        {
            set(&["NTASKS_PER_CORE"], Some(ANY_TASKS_PER_CORE.into()));
        }
        set(&["OVERCOMMIT"], number(request.overcommit.then_some(1)));
        let exports_all =
            settings.if_known(Opt::Export).is_some_and(|list| list.eq_ignore_ascii_case("all"));
        set(&["EXPORT_ENV"], given(Opt::Export).filter(|_| !exports_all));

        let gpus = self.shares.first().map(|share| share.gpus).filter(|&gpus| gpus > 0);
        set(&["GPUS_ON_NODE"], number(gpus.or(request.gpus.per_node)));
        if request.release.sets_tres_per_task {
            let cpus = request.cpus_per_task.map(|count| format!("cpu={count}"));
            let gpus = request.gpus.per_task.map(|count| format!("gres/gpu={count}"));
            let both = cpus.into_iter().chain(gpus).reduce(|a, b| format!("{a},{b}"));
            set(&["TRES_PER_TASK"], both.map(Text::from));
        }
        match request.distribution.nodes {
            OverNodes::Plane(size) => {
                set(&["DISTRIBUTION"], Some("plane".into()));
                set(&["DIST_PLANESIZE"], number(Some(size)));
            }
            _ => set(&["DISTRIBUTION"], given(Opt::Distribution)),
        }
        let size = |size: u64| Some(size.to_string().into());
        match request.memory {
            Some(Memory::OnNode(each)) => set(&["MEM_PER_NODE"], size(each)),
            Some(Memory::PerCpu(each)) => set(&["MEM_PER_CPU"], size(each)),
            Some(Memory::PerGpu(each)) => set(&["MEM_PER_GPU"], size(each)),

            None => {
                set(&["MEM_PER_NODE"], given(Opt::Mem).filter(|size| !size.is_known()));
                set(&["MEM_PER_CPU"], given(Opt::MemPerCpu).filter(|size| !size.is_known()));
                set(&["MEM_PER_GPU"], given(Opt::MemPerGpu).filter(|size| !size.is_known()));
            }
        }
        if let Some(indexes) = settings.value(Opt::Array) {
            set(&["ARRAY_JOB_ID"], number(Some(1)));
            set(&["ARRAY_TASK_ID"], Some(array::first(indexes)));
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
