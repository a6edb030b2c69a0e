//! The job flags. A job file's keys and a saved plan's `job` are these same flags.

use std::path::PathBuf;

use clap::builder::RangedI64ValueParser;
use clap::{Args, value_parser};
use serde::Serialize;

use super::flags::Nested;
use super::mca::Mca;
use super::values::{
    GpuVisibility, Map, MemoryPolicy, Order, RankCpus, RankSize, Reserve, Take, ThreadBinding,
};
use super::work::WorkOptions;
use super::{MAX_NODES, MAX_RANKS, MAX_RANKS_PER_NODE};
use crate::cpuset::CpuSet;
use crate::release::{Launcher, Mpi};

fn up_to(limit: u32) -> RangedI64ValueParser<u32> {
    value_parser!(u32).range(1..=i64::from(limit))
}

#[derive(Args, Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct JobOptions {
    #[command(flatten)]
    #[serde(flatten)]
    pub node: NodeOptions,

    /// Ranks in the whole job
    #[arg(short = 'n', long, visible_alias = "ntasks", alias = "np", value_name = "N")]
    #[arg(value_parser = up_to(MAX_RANKS), help_heading = "Ranks")]
    pub ranks: Option<u32>,

    /// An Open MPI rankfile that holds the binding
    #[arg(long, value_name = "FILE", help_heading = "Ranks")]
    #[arg(conflicts_with_all = ["ranks_per_node", "map", "rank_cpus", "cores_per_rank", "cpus_per_task", "node_group", "program"])]
    pub rankfile: Option<PathBuf>,

    /// One of several programs that share the nodes, such as '-n 588 -c 8'; repeat for each
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, help_heading = "Ranks")]
    #[arg(conflicts_with_all = ["ranks", "ranks_per_node", "map", "rank_cpus", "cores_per_rank", "cpus_per_task", "gpus_per_rank", "ranks_per_gpu", "node_group"])]
    pub program: Vec<Nested<ProgramOptions>>,

    /// Nodes of one kind, such as '--topology a.xml -N 2 -c 4'; repeat for each kind
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, help_heading = "Nodes")]
    #[arg(conflicts_with = "nodes")]
    pub node_group: Vec<Nested<NodeOptions>>,

    /// A site profile [default: $RANKPLAN_SITE]
    #[arg(long, value_name = "FILE", help_heading = "Nodes")]
    pub site: Option<PathBuf>,

    #[command(flatten)]
    #[serde(flatten)]
    pub launch: LaunchOptions,

    #[command(flatten)]
    #[serde(flatten)]
    pub work: WorkOptions,
}

impl JobOptions {
    /// Whether any finding about the job depends on the MPI library.
    pub fn depends_on_mpi(&self) -> bool {
        self.work.split.is_some() || !self.work.collective.is_empty()
    }
}

/// The flags that may differ between kinds of node.
#[derive(Args, Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[command(next_help_heading = "Nodes", about = None, long_about = None)]
pub struct NodeOptions {
    /// An hwloc XML file, -, a built-in machine or an hwloc synthetic string [default: the site's, else this host]
    #[arg(long, value_name = "SOURCE")]
    pub topology: Option<String>,

    /// The partition, in the site profile and in a script's header
    #[arg(short, long, value_name = "NAME")]
    pub partition: Option<String>,

    /// Nodes [default: the hosts given, else the fewest that hold the job]
    #[arg(short = 'N', long, value_name = "N", value_parser = up_to(MAX_NODES))]
    pub nodes: Option<u32>,

    /// Hosts, such as nid[001-004] or a:4,b:4 [default: the scheduler's allocation]
    #[arg(short = 'w', long, value_name = "LIST", conflicts_with = "hostfile")]
    pub nodelist: Option<String>,

    /// A file of hosts, as Open MPI, Hydra or PBS write it
    #[arg(long, value_name = "FILE")]
    pub hostfile: Option<PathBuf>,

    /// The only OS CPUs that the job is granted; rankfile slots are numbered over them
    #[arg(long, value_name = "LIST")]
    pub allowed_cpus: Option<CpuSet>,

    /// Cores to leave unused: those of some OS CPUs, or the first N of each domain, as in l3:1
    #[arg(long, value_name = "LIST|LEVEL:N")]
    pub reserve: Vec<Reserve>,

    /// Ranks on each node; nodes fill in order, and the last may be short
    #[arg(long, visible_alias = "ntasks-per-node", alias = "ppn", value_name = "N")]
    #[arg(value_parser = up_to(MAX_RANKS_PER_NODE), help_heading = "Ranks")]
    pub ranks_per_node: Option<u32>,

    /// Ranks in each domain of a level, repeated across the node, such as l3:3/3/2
    #[arg(long, value_name = "LEVEL:A/B/C", help_heading = "Ranks")]
    pub map: Option<Map>,

    /// The OS CPUs of each local rank, such as 0-2:3-5
    #[arg(long, value_name = "LIST:LIST", help_heading = "Ranks")]
    #[arg(conflicts_with_all = ["map", "cores_per_rank", "cpus_per_task"])]
    pub rank_cpus: Option<RankCpus>,

    /// Cores for each rank; max is the largest clean equal size, and fill also hands out the rest [default: max]
    #[arg(short, long, value_name = "N|max|fill", help_heading = "Ranks")]
    pub cores_per_rank: Option<RankSize>,

    /// Hardware threads for each rank, as Slurm counts them
    #[arg(long, value_name = "N", conflicts_with = "cores_per_rank", help_heading = "Ranks")]
    #[arg(value_parser = up_to(u32::MAX))]
    pub cpus_per_task: Option<u32>,

    /// Use only the first N hardware threads of each core
    #[arg(long, value_name = "N", value_parser = up_to(u32::MAX), help_heading = "Ranks")]
    pub threads_per_core: Option<u32>,

    /// Count hardware threads, not cores
    #[arg(long, help_heading = "Ranks")]
    pub use_hwthreads: bool,

    /// Let ranks share cores when there are too few
    #[arg(long, help_heading = "Ranks")]
    pub oversubscribe: bool,

    /// GPUs for each rank
    #[arg(long, alias = "gpus-per-task", value_name = "N", help_heading = "GPUs")]
    #[arg(value_parser = up_to(MAX_RANKS_PER_NODE), conflicts_with = "ranks_per_gpu")]
    pub gpus_per_rank: Option<u32>,

    /// Ranks that share each GPU
    #[arg(long, value_name = "N", value_parser = up_to(MAX_RANKS_PER_NODE), help_heading = "GPUs")]
    pub ranks_per_gpu: Option<u32>,

    /// Count each tile as a GPU, written 0.1
    #[arg(long, help_heading = "GPUs")]
    pub gpu_tiles: bool,

    /// How the ranks of a node are numbered [default: gpu if the framework picks its GPU by local rank, else core]
    #[arg(long, ignore_case = true, help_heading = "GPUs")]
    pub order: Option<Order>,
}

/// One program of a job that has several.
#[derive(Args, Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct ProgramOptions {
    #[arg(short = 'n', long, aliases = ["ntasks", "np"], value_parser = up_to(MAX_RANKS))]
    pub ranks: u32,

    #[arg(short, long, default_value_t = 1, value_parser = up_to(u32::MAX))]
    pub cores_per_rank: u32,

    #[arg(long, value_parser = up_to(MAX_RANKS_PER_NODE))]
    pub gpus_per_rank: Option<u32>,
}

#[derive(Args, Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[command(next_help_heading = "Launch")]
pub struct LaunchOptions {
    /// The MPI library, such as openmpi@4.1.4 or mpich [default: the site's, else the one on PATH]
    #[arg(long, value_name = "NAME[@VERSION]")]
    pub mpi: Option<Mpi>,

    /// What starts the ranks [default: from the surroundings]
    #[arg(long, ignore_case = true)]
    pub launcher: Option<Launcher>,

    /// The launcher's executable
    #[arg(long, value_name = "FILE")]
    pub launcher_path: Option<PathBuf>,

    /// An MCA parameter for Open MPI, which script and run set; repeat for each
    #[arg(long, value_name = "NAME=VALUE")]
    pub mca: Vec<Mca>,

    /// Which GPUs a rank sees [default: all if the framework picks its GPU by local rank, else own]
    #[arg(long, value_name = "WHICH", ignore_case = true)]
    pub visible_gpus: Option<GpuVisibility>,

    /// Pin each OpenMP thread, with OMP_PLACES and OMP_PROC_BIND; other threads and child processes then share one core
    #[arg(long, value_name = "HOW", ignore_case = true)]
    pub bind_threads: Option<ThreadBinding>,

    /// Let each rank use only its nearest NICs, which turns off multi-rail
    #[arg(long)]
    pub bind_nics: bool,

    /// Where each rank's memory comes from [default: the kernel's choice]
    #[arg(long, value_name = "POLICY", ignore_case = true)]
    pub mem_bind: Option<MemoryPolicy>,

    /// Put rankplan's library between the program and MPI, to mend splits and collectives and speed them up
    #[arg(long)]
    pub preload: bool,

    /// Which collectives the runtime takes; implies --preload [default: faster]
    #[arg(long, value_name = "WHICH", ignore_case = true)]
    pub preload_take: Option<Take>,

    /// Print the program's collectives, their sizes and their time at its end; implies --preload
    #[arg(long)]
    pub preload_report: bool,
}

impl LaunchOptions {
    pub fn preloads(&self) -> bool {
        self.preload || self.preload_take.is_some() || self.preload_report
    }
}
