//! Why a job does not fit a partition, and what might make it fit.

use itertools::Itertools;
use rankplan_model::hostlist::Host;
use rankplan_model::prose::count;

use super::options::Opt;
use crate::wanted::is_nearly_all;

#[derive(Debug, thiserror::Error)]
pub enum Misfit {
    #[error("there is no partition `{name}`; the site has {known}")]
    Partition { name: String, known: String, nearest: Option<String> },
    #[error("the partition has no node {0}")]
    Host(Host),
    #[error("{0} is both asked for and excluded")]
    Excluded(Host),
    #[error("--nodelist names {named} nodes, and --nodes allows {most}")]
    NamedNodes { named: usize, most: usize },
    #[error("the partition's nodes lack the feature `{0}`")]
    Feature(String),
    #[error("the job wants GPUs, and the partition's nodes have none")]
    NoGpus,
    #[error("the partition has no GPUs of type `{0}`")]
    GpuType(String),
    #[error("the job wants {wanted} {what}, and a node has {available}")]
    PerNode { what: &'static str, options: &'static [Opt], wanted: usize, available: usize },
    #[error("the job wants {wanted}M of memory{}, and a node has {available}M", if *cpus > 0 { format!(" for {cpus} CPUs at {}M each", wanted / *cpus as u64) } else { String::new() })]
    Memory { wanted: u64, cpus: usize, available: u64 },
    #[error("the job wants {} on a node, which holds {room}", count(wanted, "task"))]
    TasksPerNode { wanted: usize, room: Room },
    #[error("{tasks} tasks need {needed} nodes and the job allows {most}: a node holds {room}")]
    Tasks { tasks: usize, needed: usize, most: usize, room: Room },
    #[error("{gpus} GPUs cannot be spread over {}, with 1 to {each} on each", count(nodes, "node"))]
    GpusOverNodes { gpus: usize, nodes: usize, each: usize },
    #[error("the job needs {wanted} nodes and the partition has {available} for it{}", room.map(|room| format!(": a node holds {room}")).unwrap_or_default())]
    Nodes { wanted: usize, available: usize, room: Option<Room> },
}

/// How many tasks a node holds, and why no more.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("{tasks}, {limit}")]
pub struct Room {
    pub tasks: usize,
    pub limit: Limit,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Limit {
    #[error(
        "with {} each out of {}{}",
        count(each, "CPU"),
        cores * threads,
        if *threads > 1 { format!(" ({cores} cores of {threads} threads)") } else { String::new() }
    )]
    Cpus { each: usize, cores: usize, threads: usize },
    #[error("with {per_cpu}M for every hardware thread of their cores, out of {memory}M")]
    Memory { per_cpu: u64, cpus_each: usize, memory: u64 },
    #[error("having room for {}", count(.0, "GPU"))]
    Gpus(usize),
    #[error("by --ntasks-per-socket")]
    PerSocket,
    #[error("by --ntasks-per-node")]
    PerNode,
}

pub const GPU_OPTIONS: &[Opt] =
    &[Opt::GpusPerNode, Opt::Gres, Opt::GpusPerSocket, Opt::Gpus, Opt::GpusPerTask];

impl Misfit {
    pub fn culprits(&self) -> &'static [Opt] {
        match self {
            Self::Partition { .. } => &[Opt::Partition],
            Self::Host(_) | Self::Excluded(_) | Self::NamedNodes { .. } => &[Opt::Nodelist],
            Self::Feature(_) => &[Opt::Constraint],
            Self::NoGpus | Self::GpuType(_) => GPU_OPTIONS,
            Self::PerNode { options, .. } => options,
            Self::Memory { .. }
            | Self::TasksPerNode { room: Room { limit: Limit::Memory { .. }, .. }, .. } => {
                &[Opt::Mem, Opt::MemPerCpu, Opt::MemPerGpu]
            }
            Self::TasksPerNode { .. } => &[Opt::NtasksPerNode, Opt::CpusPerTask, Opt::GpusPerTask],
            Self::Tasks { .. } | Self::Nodes { .. } => &[Opt::Nodes, Opt::Ntasks, Opt::Gpus],
            Self::GpusOverNodes { .. } => &[Opt::Gpus],
        }
    }

    /// Options, and values for them that may make the job fit.
    pub fn remedies(&self) -> Vec<(Opt, String)> {
        let all =
            |value: String| self.culprits().iter().map(|&option| (option, value.clone())).collect();
        match *self {
            Self::Partition { nearest: Some(ref name), .. } => all(name.clone()),
            Self::PerNode { available, .. } => all(available.to_string()),
            Self::Memory { cpus, available, .. } => {
                all(format!("{}M", available / cpus.max(1) as u64))
            }
            Self::TasksPerNode { wanted, room } => {
                let fewer = (Opt::NtasksPerNode, room.tasks.to_string());
                let mut remedies =
                    [fewer].into_iter().chain(room.smaller_tasks(wanted)).collect_vec();
                // Less memory changes the job less than fewer tasks do.
                remedies.sort_by_key(|&(option, _)| option != Opt::MemPerCpu);
                remedies
            }
            Self::Tasks { tasks, needed, most, room } => {
                let more = (Opt::Nodes, needed.to_string());
                let more = Some(more).filter(|_| !room.nearly_holds(tasks.div_ceil(most)));
                let fewer = (Opt::Ntasks, room.tasks.saturating_mul(most).to_string());
                let smaller = room.smaller_tasks(tasks.div_ceil(most));
                // The job's own nodes may do, if its own option is all that keeps the tasks out.
                let fuller = matches!(room.limit, Limit::PerNode)
                    .then(|| (Opt::NtasksPerNode, tasks.div_ceil(most).to_string()));
                fuller.into_iter().chain(more).chain(smaller).chain([fewer]).collect()
            }
            Self::Nodes { available, room, .. } => {
                let fewer = room.map(|room| (Opt::Ntasks, (room.tasks * available).to_string()));
                [(Opt::Nodes, available.to_string())].into_iter().chain(fewer).collect()
            }
            Self::GpusOverNodes { gpus, nodes, each } => vec![
                (Opt::Nodes, nodes.clamp(gpus.div_ceil(each), gpus.max(1)).to_string()),
                (Opt::Gpus, gpus.clamp(nodes, nodes.saturating_mul(each)).to_string()),
            ],
            _ => Vec::new(),
        }
    }
}

impl Room {
    /// Whether a node holds `tasks` if each has a few CPUs less.
    pub fn nearly_holds(self, tasks: usize) -> bool {
        matches!(self.limit, Limit::Cpus { each, cores, threads } if is_nearly_all(cores * threads / tasks, each))
    }

    /// The option to lower, and its value, for a node to hold `tasks`.
    fn smaller_tasks(self, tasks: usize) -> Option<(Opt, String)> {
        match self.limit {
            Limit::Cpus { cores, threads, .. } => {
                Some((Opt::CpusPerTask, (cores * threads / tasks).to_string()))
            }
            Limit::Memory { cpus_each, memory, .. } => {
                Some((Opt::MemPerCpu, format!("{}M", memory / (tasks * cpus_each) as u64)))
            }
            _ => None,
        }
    }
}
