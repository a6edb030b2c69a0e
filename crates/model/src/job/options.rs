//! The options of a job. Its flags, a job file's keys and a saved plan's `job` are all these.

use std::path::PathBuf;

use rankplan_settings::Take;

use super::keys::{BadValue, IsPath, OptionError, choice_values, options, text_values};
use super::limits::{MAX_COPIES, MAX_NODE_GPUS, MAX_NODES, MAX_RANKS, MAX_RANKS_PER_NODE};
use super::mca::Mca;
use super::traffic::TrafficOptions;
use super::values::{
    GpuVisibility, Map, MemoryPolicy, Order, RankCpus, RankSize, Reserve, ThreadBinding,
};
use super::work::WorkOptions;
use crate::choice::Choice;
use crate::cpuset::CpuSet;
use crate::release::{LauncherName, Mpi};

text_values!(CpuSet, Map, Mca, Mpi, RankCpus, RankSize, Reserve, String);
choice_values!(GpuVisibility, MemoryPolicy, Order, Take, ThreadBinding);

options!(
    #[derive(Clone, Debug, Default, PartialEq)]
    pub struct JobOptions {
        #[key(flatten)]
        pub node: NodeOptions,

        /// Ranks in the whole job
        #[key("Ranks", value = "N", short = Some('n'), aliases = &["ntasks"], hidden_aliases = &["np"], most = MAX_RANKS as u64)]
        pub ranks: Option<u32>,

        /// Independent MPI jobs of this shape, started at once on their own cores and GPUs; each has RANKPLAN_COPY, from 0
        #[key("Ranks", value = "N", most = MAX_COPIES as u64)]
        pub copies: Option<u32>,

        /// An Open MPI rankfile that holds the binding
        #[key("Ranks", value = "FILE", is_path = IsPath::Always)]
        pub rankfile: Option<PathBuf>,

        /// One of several programs that share the nodes, such as '-n 588 -c 8'; repeat for each
        #[key("Ranks", value = "FLAGS")]
        pub program: Vec<ProgramOptions>,

        /// Nodes of one kind, such as '--topology a.xml -N 2 -c 4'; repeat for each kind
        #[key("Nodes", value = "FLAGS")]
        pub node_group: Vec<NodeOptions>,

        /// A site profile or a built-in centre [default: that of a built-in --topology, else $RANKPLAN_SITE]
        #[key("Nodes", value = "SITE", is_path = IsPath::UnlessItIsAName)]
        pub site: Option<PathBuf>,

        #[key(flatten)]
        pub talk: TrafficOptions,

        /// Report the traffic of --grid or --traffic, but leave the ranks as they are
        #[key("Rank order")]
        pub keep_order: bool,

        #[key(flatten)]
        pub launch: LaunchOptions,

        #[key(flatten)]
        pub work: WorkOptions,
    }
);

impl JobOptions {
    pub fn copy_count(&self) -> u32 {
        self.copies.unwrap_or(1)
    }

    /// Those that `-n` gives all copies together.
    pub fn ranks_of_all_copies(&self) -> Option<u32> {
        self.ranks.map(|ranks| ranks.saturating_mul(self.copy_count()))
    }

    /// Whether its ranks are to be put in order for their traffic.
    pub fn wants_order(&self) -> bool {
        self.talk != TrafficOptions::default() && !self.keep_order
    }

    /// Whether any finding about the job depends on the MPI library.
    pub fn depends_on_mpi(&self) -> bool {
        self.work.split.is_some() || !self.work.collective.is_empty()
    }
}

options!(
    /// The options that may differ between kinds of node.
    #[derive(Clone, Debug, Default, PartialEq)]
    pub struct NodeOptions {
        /// An hwloc XML file, -, a built-in machine or an hwloc synthetic string [default: the site's, else this host]
        #[key("Nodes", value = "SOURCE", is_path = IsPath::IfTheFileExists)]
        pub topology: Option<String>,

        /// The partition, in the site profile and in a script's header
        #[key("Nodes", value = "NAME", short = Some('p'), is_spelt_out = true)]
        pub partition: Option<String>,

        /// Nodes [default: the hosts given, else the fewest that hold the job]
        #[key("Nodes", value = "N", short = Some('N'), most = MAX_NODES as u64)]
        pub nodes: Option<u32>,

        /// Hosts, such as nid[001-004] or a:4,b:4 [default: the scheduler's allocation]
        #[key("Nodes", value = "LIST", short = Some('w'), is_spelt_out = true)]
        pub nodelist: Option<String>,

        /// A file of hosts, as Open MPI, Hydra or PBS write it
        #[key("Nodes", value = "FILE", is_path = IsPath::Always)]
        pub hostfile: Option<PathBuf>,

        /// The only OS CPUs that the job is granted; rankfile slots are numbered over them
        #[key("Nodes", value = "LIST")]
        pub allowed_cpus: Option<CpuSet>,

        /// GPUs on each node, for a topology that shows none [default: the site's `gpus`]
        #[key("Nodes", value = "N", most = MAX_NODE_GPUS as u64)]
        pub node_gpus: Option<u32>,

        /// Cores to leave unused: those of some OS CPUs, or the first N of each domain, as in l3:1
        #[key("Nodes", value = "LIST|LEVEL:N")]
        pub reserve: Vec<Reserve>,

        /// Ranks on each node; nodes fill in order, and the last may be short
        #[key("Ranks", value = "N", aliases = &["ntasks-per-node"], hidden_aliases = &["ppn"], most = MAX_RANKS_PER_NODE as u64)]
        pub ranks_per_node: Option<u32>,

        /// Ranks in each domain of a level, repeated across the node, such as l3:3/3/2
        #[key("Ranks", value = "LEVEL:A/B/C")]
        pub map: Option<Map>,

        /// The OS CPUs of each local rank, such as 0-2:3-5
        #[key("Ranks", value = "LIST:LIST", separator = ":")]
        pub rank_cpus: Option<RankCpus>,

        /// Cores for each rank; max is the largest clean equal size, and fill also hands out the rest [default: max]
        #[key("Ranks", value = "N|max|fill", short = Some('c'))]
        pub cores_per_rank: Option<RankSize>,

        /// Hardware threads for each rank, as Slurm counts them
        #[key("Ranks", value = "N")]
        pub cpus_per_task: Option<u32>,

        /// Use only the first N hardware threads of each core
        #[key("Ranks", value = "N")]
        pub threads_per_core: Option<u32>,

        /// Count hardware threads, not cores
        #[key("Ranks")]
        pub use_hwthreads: bool,

        /// Let ranks share cores when there are too few
        #[key("Ranks")]
        pub oversubscribe: bool,

        /// GPUs for each rank
        #[key("GPUs", value = "N", hidden_aliases = &["gpus-per-task"], most = MAX_RANKS_PER_NODE as u64)]
        pub gpus_per_rank: Option<u32>,

        /// Ranks that share each GPU
        #[key("GPUs", value = "N", most = MAX_RANKS_PER_NODE as u64)]
        pub ranks_per_gpu: Option<u32>,

        /// Count each tile as a GPU, written 0.1
        #[key("GPUs")]
        pub gpu_tiles: bool,

        /// How the ranks of a node are numbered [default: gpu if the framework picks its GPU by local rank, else core]
        #[key("GPUs", value = "ORDER")]
        pub order: Option<Order>,
    }
);

impl NodeOptions {
    pub fn lists_hosts(&self) -> bool {
        self.nodelist.is_some() || self.hostfile.is_some()
    }
}

options!(
    /// One program of a job that has several.
    #[derive(Clone, Debug, PartialEq)]
    pub struct ProgramOptions {
        /// Its ranks
        #[key("Ranks", short = Some('n'), hidden_aliases = &["ntasks", "np"], most = MAX_RANKS as u64)]
        pub ranks: u32,

        /// Cores for each of them
        #[key("Ranks", short = Some('c'))]
        pub cores_per_rank: u32,

        /// GPUs for each of them
        #[key("Ranks", hidden_aliases = &["gpus-per-task"], most = MAX_RANKS_PER_NODE as u64)]
        pub gpus_per_rank: Option<u32>,
    }
);

impl Default for ProgramOptions {
    /// Not valid until it has its ranks.
    fn default() -> Self {
        Self { ranks: 0, cores_per_rank: 1, gpus_per_rank: None }
    }
}

options!(
    /// How the ranks are started.
    #[derive(Clone, Debug, Default, PartialEq)]
    pub struct LaunchOptions {
        /// The MPI library, such as openmpi@4.1.4 or mpich [default: the site's, else the one on PATH]
        #[key("Launch", value = "NAME[@VERSION]")]
        pub mpi: Option<Mpi>,

        /// What starts the ranks [default: from the surroundings]
        #[key("Launch", value = "LAUNCHER")]
        pub launcher: Option<LauncherName>,

        /// The launcher's executable
        #[key("Launch", value = "FILE", is_path = IsPath::IfItHasASlash)]
        pub launcher_path: Option<PathBuf>,

        /// An MCA parameter for Open MPI, which script and run set; repeat for each
        #[key("Launch", value = "NAME=VALUE")]
        pub mca: Vec<Mca>,

        /// Which GPUs a rank sees [default: all if the framework picks its GPU by local rank, else own]
        #[key("Launch", value = "WHICH")]
        pub visible_gpus: Option<GpuVisibility>,

        /// Pin each OpenMP thread, with OMP_PLACES and OMP_PROC_BIND; other threads and child processes then share one core
        #[key("Launch", value = "HOW")]
        pub bind_threads: Option<ThreadBinding>,

        /// Let each rank use only its nearest NICs, which turns off multi-rail
        #[key("Launch")]
        pub bind_nics: bool,

        /// Where each rank's memory comes from [default: the kernel's choice]
        #[key("Launch", value = "POLICY")]
        pub mem_bind: Option<MemoryPolicy>,

        /// Put rankplan's library between the program and MPI, to correct splits and collectives and speed them up
        #[key("Launch")]
        pub preload: bool,

        /// Which collectives the runtime takes; implies --preload [default: faster]
        #[key("Launch", value = "WHICH")]
        pub preload_take: Option<Take>,

        /// Print a profile at the program's end: its time in MPI by call, its imbalance, and what --preload could save; implies --preload
        #[key("Launch")]
        pub preload_report: bool,

        /// Write the bytes that each rank sent to each other, for --traffic; implies --preload-report
        #[key("Launch", value = "FILE")]
        pub preload_traffic: Option<PathBuf>,
    }
);

impl LaunchOptions {
    /// Gives the launcher its own spelling, and refuses one that is not `known`.
    pub fn check_launcher(&mut self, known: &[Choice]) -> Result<(), OptionError> {
        let Some(launcher) = &mut self.launcher else { return Ok(()) };
        let name = Choice::pick(launcher.as_str(), known.iter().map(|&it| (it, it.name)));
        let unknown = |cause| BadValue::syntax(cause).of("launcher", launcher.as_str());
        *launcher = name.map_err(unknown)?.into();
        Ok(())
    }

    pub fn preloads(&self) -> bool {
        self.preload || self.preload_take.is_some() || self.preload_reports()
    }

    pub fn preload_reports(&self) -> bool {
        self.preload_report || self.preload_traffic.is_some()
    }
}
