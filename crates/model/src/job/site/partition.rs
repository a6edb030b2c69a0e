//! A partition or queue: its nodes, and the policy that a job meets there.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde::Deserialize;
use serde_with::{DisplayFromStr, FromInto, OneOrMany, PickFirst, serde_as};

use super::limits::Limits;
use super::qos::Qos;
use crate::cpuset::CpuSet;
use crate::hostlist::Host;
use crate::job::keys::described;
use crate::job::limits::MAX_NODE_GPUS;
use crate::job::options::NodeOptions;
use crate::job::values::Reserve;
use crate::level::Level;
use crate::units::{Mebibytes, TimeLimit};

/// The keys, beside the limits, by which one partition admits other jobs than the next.
const ADMISSION_KEYS: [&str; 10] = [
    "memory",
    "max-memory-per-cpu",
    "max-memory-per-node",
    "default-memory-per-cpu",
    "default-memory-per-gpu",
    "qos",
    "default-qos",
    "accounts",
    "required",
    "refused-options",
];

type Size = PickFirst<(DisplayFromStr, FromInto<u64>)>;

described!(
    /// With several kinds of node, its own keys are those of the first kind, and it has all hosts.
    #[serde_as]
    #[derive(Clone, Debug, Default, Deserialize)]
    #[serde(default, rename_all = "kebab-case")]
    pub struct Partition {
        /// Jobs that name no partition go here
        #[key("true|false")]
        pub default: bool,
        /// Jobs do not name it, since the site works the real one out from their QOS and constraint
        #[key("true|false")]
        pub unnamed: bool,
        /// As --topology; a path is relative to the profile
        #[key("SOURCE")]
        pub topology: Option<String>,
        /// The hosts, such as e[1-3]; a job cannot have more
        #[key("LIST")]
        pub(super) nodes: Option<String>,
        /// What a job can get on one node; a bare number is MiB, as in Slurm
        #[key("SIZE")]
        #[serde_as(as = "Option<Size>")]
        pub memory: Option<Mebibytes>,
        /// Cores to leave unused, as --reserve; one value or an array
        #[key("LIST|LEVEL:N")]
        #[serde_as(as = "OneOrMany<_>")]
        pub reserve: Vec<Reserve>,
        /// The only OS CPUs that jobs are granted, as --allowed-cpus
        #[key("LIST")]
        pub allowed_cpus: Option<CpuSet>,
        /// GPUs on each node, for a topology that shows none
        #[key("N")]
        pub gpus: Option<u32>,
        /// The vendor's indexes of the GPUs, in the order in which gres.conf counts them [default: their own order]
        #[key("[N]")]
        pub gpu_order: Vec<u32>,
        /// The names that --gres=gpu:TYPE:N may use [default: any]
        #[key("[NAME]")]
        pub gpu_types: Option<Vec<String>>,
        /// The names that --constraint may use [default: any]
        #[key("[NAME]")]
        pub features: Option<Vec<String>>,
        /// As `uname -m` names it, such as x86_64 or aarch64 [default: not known]
        #[key("NAME")]
        pub processor: Option<String>,
        /// A table for each kind of node, with the keys in which it differs from the partition
        #[key("[TABLE]")]
        #[serde(skip)]
        pub kinds: Vec<Partition>,
        /// What Slurm takes for a socket: l3 under l3cache_as_socket [default: package]
        #[key("LEVEL")]
        #[serde_as(as = "Option<DisplayFromStr>")]
        pub socket: Option<Level>,
        /// Every job gets whole nodes, as under OverSubscribe=EXCLUSIVE
        #[key("true|false")]
        pub exclusive: bool,
        /// The least that a job gets of a shared node: hwthread under CR_CPU, package for Slurm's sockets under CR_Socket, or node under select/linear [default: core]
        #[key("LEVEL")]
        #[serde_as(as = "Option<DisplayFromStr>")]
        pub grants: Option<Level>,
        /// The threads of each core that a job gets unless it asks for a number [default: all]
        #[key("N")]
        pub threads_per_core: Option<u32>,
        /// Slurm counts a core with all its threads as one CPU, as where a node's CPUs is its number of cores
        #[key("true|false")]
        pub counts_cores: bool,
        /// Tasks share no core unless the job says so, as under CR_ONE_TASK_PER_CORE
        #[key("true|false")]
        pub one_task_per_core: bool,
        /// The binding of a line that names none, as the site's launcher writes it, such as cores
        #[key("BINDING")]
        pub cpu_bind: Option<String>,
        /// The binding where Slurm's own rule finds none, as under TaskPluginParam=autobind
        #[key("BINDING")]
        pub autobind: Option<String>,
        /// srun binds no task, as without task/affinity
        #[key("true|false")]
        pub never_binds: bool,
        /// A task that is not bound may run on every CPU of its node, as with neither task/affinity nor task/cgroup
        #[key("true|false")]
        pub unconfined: bool,
        /// The distribution of a line that names none, as srun writes it, such as block:block
        #[key("DISTRIBUTION")]
        pub distribution: Option<String>,
        /// Jobs may use --core-spec, as under AllowSpecResourcesUsage
        #[key("true|false")]
        pub allow_core_spec: bool,
        /// The built-in machine or synthetic string for a job with --core-spec=0 or -core_isolation 0 [default: not known]
        #[key("SOURCE")]
        pub unreserved_topology: Option<String>,
        /// The CPUs for each GPU of a job that asks for no number of them, as DefCpuPerGPU
        #[key("N")]
        pub cpus_per_gpu: Option<u32>,
        /// A task can reach only its own GPUs, as under ConstrainDevices [default: not known]
        #[key("true|false")]
        pub isolates_gpus: Option<bool>,
        /// What a job that asks for no memory gets for each CPU
        #[key("SIZE")]
        #[serde_as(as = "Option<Size>")]
        pub default_memory_per_cpu: Option<Mebibytes>,
        /// The same for each GPU
        #[key("SIZE")]
        #[serde_as(as = "Option<Size>")]
        pub default_memory_per_gpu: Option<Mebibytes>,
        /// The same for each node
        #[key("SIZE")]
        #[serde_as(as = "Option<Size>")]
        pub default_memory_per_node: Option<Mebibytes>,
        /// A job that asks for more for each CPU is given more CPUs, as under MaxMemPerCPU
        #[key("SIZE")]
        #[serde_as(as = "Option<Size>")]
        pub max_memory_per_cpu: Option<Mebibytes>,
        /// The most that a job may ask of a node, as MaxMemPerNode
        #[key("SIZE")]
        #[serde_as(as = "Option<Size>")]
        pub max_memory_per_node: Option<Mebibytes>,
        /// The time limit of a job that gives none, as DefaultTime
        #[key("TIME")]
        pub default_time: Option<TimeLimit>,
        /// The scheduler does not hand out memory, as without CR_Memory; a job still needs nodes that have what it asks for
        #[key("true|false")]
        pub ignores_memory: bool,
        /// A table for each QOS that jobs may name here [default: any]
        #[key("TABLES")]
        pub qos: BTreeMap<String, Qos>,
        /// The QOS of a job that names none
        #[key("NAME")]
        pub default_qos: Option<String>,
        /// The accounts that jobs may name here [default: any]
        #[key("[NAME]")]
        pub accounts: Option<Vec<String>>,
        /// What every job must name: account, time, nodes, partition, qos, constraint, gpus, or a resource of PBS's such as filesystems
        #[key("[NAME]")]
        pub required: Vec<String>,
        /// The long options of sbatch that the site refuses, such as mem, or threads-per-core=2 for one value
        #[key("[NAME]")]
        pub refused_options: Vec<String>,
        /// The directive with which `script` asks Slurm for GPUs, with {node} for those of a node or {job} for all; empty for none [default: --gpus-per-node={node}]
        #[key("OPTION")]
        pub gpu_directive: Option<String>,
        /// Directives that `script` adds to a header, such as --constraint=gpu
        #[key("[OPTION]")]
        pub directives: Vec<String>,
        /// Lines of shell that `script` puts before the launch, such as `module load cray-mpich`
        #[key("[LINE]")]
        pub setup: Vec<String>,
        /// The option with which `script` names the account, such as -G [default: the scheduler's own]
        #[key("OPTION")]
        pub account_option: Option<String>,
        /// The directive with which `script` asks for more threads than threads-per-core [default: --threads-per-core=N]
        #[key("OPTION")]
        pub all_threads: Option<String>,
        /// The variables that the site sets in every job
        #[key("{NAME = VALUE}")]
        pub variables: BTreeMap<String, String>,
        /// The keys whose values are inferred; `check` raises no error that rests on one
        #[key("[KEY]")]
        pub inferred: Vec<String>,
        #[serde(flatten)]
        pub limits: Limits,
        #[serde(skip)]
        pub name: String,
        /// `topology`, as it reads from any folder.
        #[serde(skip)]
        pub(super) resolved_topology: Option<String>,
        /// `nodes`, expanded; empty when the profile does not list them.
        #[serde(skip)]
        pub hosts: Rc<[Host]>,
    }
);

impl Partition {
    /// The partition as each kind of its nodes has it.
    pub fn each_kind(&self) -> &[Self] {
        if self.kinds.is_empty() { std::slice::from_ref(self) } else { &self.kinds }
    }

    pub fn is_inferred(&self, key: &str) -> bool {
        self.inferred.iter().any(|inferred| inferred == key)
    }

    /// The entry of `refused_options` that holds for this long option, which has no hyphens.
    pub fn refusal(&self, name: &str, value: Option<&str>) -> Option<&str> {
        let mut entries = self.refused_options.iter().map(|entry| entry.trim_start_matches('-'));
        entries.find(|entry| match entry.split_once('=') {
            Some((own, only)) => own == name && value == Some(only),
            None => *entry == name,
        })
    }

    /// As a job has it that names no partition. Where `default` is only inferred, the job may
    /// well be submitted to another, so these limits say nothing about it. Nor does `exclusive`,
    /// if the site `shares_nodes` anywhere.
    pub(super) fn as_default(&self, shares_nodes: bool) -> Cow<'_, Self> {
        if !self.is_inferred("default") {
            return Cow::Borrowed(self);
        }
        let unlimited = |kind: &Self| {
            let mut kind = Self { limits: Limits::default(), ..kind.clone() };
            kind.inferred.extend(shares_nodes.then(|| "exclusive".to_owned()));
            kind
        };
        Cow::Owned(Self::of_kinds(self.each_kind().iter().map(unlimited).collect()))
    }

    /// What to take a partition for that the profile lacks: these nodes, with no limits, under a
    /// policy that is only inferred.
    pub fn as_unknown(&self, name: &str) -> Self {
        let guess = |kind: &Self| {
            let mut guess = Self { name: name.to_owned(), hosts: Rc::default(), ..kind.clone() };
            guess.inferred.extend(["exclusive", "threads-per-core", "socket"].map(Into::into));
            let of_limits = Limits::keys().into_iter().map(|key| key.name);
            of_limits.chain(ADMISSION_KEYS).for_each(|key| _ = guess.forget(key));
            guess
        };
        Self::of_kinds(self.each_kind().iter().map(guess).collect())
    }

    /// Gives a key that restricts jobs the value that it has when it is left out. Says whether
    /// that changed anything.
    pub fn forget(&mut self, key: &str) -> bool {
        fn reset<T: Default + PartialEq>(value: &mut T) -> bool {
            std::mem::take(value) != T::default()
        }
        let of_qos = self.qos.values_mut().fold(false, |any, qos| qos.limits.forget(key) | any);
        let own = match key {
            "nodes" => !std::mem::take(&mut self.hosts).is_empty(),
            "memory" => reset(&mut self.memory),
            "reserve" => reset(&mut self.reserve),
            "allowed-cpus" => reset(&mut self.allowed_cpus),
            "gpu-types" => reset(&mut self.gpu_types),
            "features" => reset(&mut self.features),
            "one-task-per-core" => reset(&mut self.one_task_per_core),
            "cpu-bind" => reset(&mut self.cpu_bind),
            "distribution" => reset(&mut self.distribution),
            "cpus-per-gpu" => reset(&mut self.cpus_per_gpu),
            "default-memory-per-cpu" => reset(&mut self.default_memory_per_cpu),
            "default-memory-per-gpu" => reset(&mut self.default_memory_per_gpu),
            "default-memory-per-node" => reset(&mut self.default_memory_per_node),
            "max-memory-per-cpu" => reset(&mut self.max_memory_per_cpu),
            "max-memory-per-node" => reset(&mut self.max_memory_per_node),
            "qos" => !std::mem::take(&mut self.qos).is_empty(),
            "default-qos" => reset(&mut self.default_qos),
            "accounts" => reset(&mut self.accounts),
            "required" => reset(&mut self.required),
            "refused-options" => reset(&mut self.refused_options),
            _ => self.limits.forget(key),
        };
        own || of_qos
    }

    /// As a job has it that keeps no core for the system, if the profile says.
    pub fn unreserved(&self) -> Option<Self> {
        let topology = self.unreserved_topology.clone()?;
        let (topology, resolved_topology) = (Some(topology.clone()), Some(topology));
        let (reserve, allowed_cpus) = (Vec::new(), None);
        Some(Self { topology, resolved_topology, reserve, allowed_cpus, ..self.clone() })
    }

    pub fn describes_same_nodes(&self, other: &Self) -> bool {
        (&self.resolved_topology, &self.reserve, &self.allowed_cpus, self.gpus)
            == (&other.resolved_topology, &other.reserve, &other.allowed_cpus, other.gpus)
    }

    /// `options`, with what they leave open taken from this partition.
    pub fn complete(&self, mut options: NodeOptions) -> NodeOptions {
        options.partition = Some(self.name.clone());
        // The site's CPU numbers mean nothing on another machine.
        if options.topology.is_none() {
            options.topology.clone_from(&self.topology);
            options.allowed_cpus = options.allowed_cpus.or_else(|| self.allowed_cpus.clone());
            let gpus = self.gpus.filter(|&gpus| gpus > 0).map(|gpus| gpus.min(MAX_NODE_GPUS));
            options.node_gpus = options.node_gpus.or(gpus);
            if options.reserve.is_empty() {
                options.reserve.clone_from(&self.reserve);
            }
        }
        options
    }

    /// A partition of these kinds, of which there is at least one.
    pub(super) fn of_kinds(mut kinds: Vec<Self>) -> Self {
        if kinds.len() <= 1 {
            return kinds.pop().unwrap_or_default();
        }
        let lists_all = kinds.iter().all(|kind| !kind.hosts.is_empty());
        let hosts = kinds.iter().filter(|_| lists_all).flat_map(|kind| kind.hosts.iter().cloned());
        Self { hosts: hosts.collect(), kinds: kinds.clone(), ..kinds.swap_remove(0) }
    }
}
