//! What a job or a step asks for: the settings, read and reconciled.

use rankplan_model::hostlist::Host;
use rankplan_model::release::SlurmVersion;
use rankplan_model::units::{Mebibytes, TimeLimit};

use super::cpu_bind::{CpuBind, Grain};
use super::error::{Obstacle, OptionError};
use super::gpus::GpuRequest;
use super::options::Tool;
use super::rivals::{check_conflicts, cpus_per_task, settle_cpus_per_gpu, settle_threads};
use super::settings::Settings;
use super::values::{self, Distribution, Hint, NodeCount, OverNodes};
use super::{incidental, since};
use crate::plain::Environment;

pub const COUNT: &str = "a whole number above 0";
/// What `--hint=multithread` leaves in SLURM_NTASKS_PER_CORE.
pub const ANY_TASKS_PER_CORE: &str = "65535";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    OnNode(u64),
    PerCpu(u64),
    PerGpu(u64),
}

#[derive(Clone, Debug)]
pub struct Request {
    pub tool: Tool,
    pub version: SlurmVersion,
    pub settings: Settings,
    pub nodes: Option<NodeCount>,
    pub tasks: Option<usize>,
    pub tasks_per_node: Option<usize>,
    pub tasks_per_socket: Option<usize>,
    pub tasks_per_core: Option<usize>,
    pub cpus_per_task: Option<usize>,
    pub min_cpus: Option<usize>,
    pub sockets_per_node: Option<usize>,
    pub cores_per_socket: Option<usize>,
    pub threads_per_core: Option<usize>,
    pub exclusive: bool,
    pub overcommit: bool,
    pub distribution: Distribution,
    pub bind: CpuBind,
    /// In mebibytes.
    pub memory: Option<Memory>,
    pub time: Option<TimeLimit>,
    /// `--time-min`, which the limit may be lowered to.
    pub least_time: Option<TimeLimit>,
    pub gpus: GpuRequest,
    /// In order and with repeats, which an arbitrary layout needs. Filled in by `hosts`.
    pub hosts: Vec<Host>,
    pub excluded: Vec<Host>,
}

impl Request {
    pub fn read(
        tool: Tool,
        settings: &Settings,
        environment: &Environment,
        version: SlurmVersion,
    ) -> Result<Self, Obstacle> {
        let mut settings = settings.clone();
        check_conflicts(&settings, tool, version)?;
        incidental::check(&settings)?;
        let replaces_count = settings.is_written("gpus") && settings.is_inherited("gpus-per-node");
        if replaces_count && tool == Tool::Srun && version >= since::STRICTER {
            settings.remove("gpus-per-node");
        }
        settle_cpus_per_gpu(&mut settings, version)?;
        let bind =
            settings.read("cpu-bind", CpuBind::FORMS, |text| CpuBind::parse(text, version))?;
        let mut bind = bind.unwrap_or_default();
        if settings.text("ntasks-per-core") == Some(ANY_TASKS_PER_CORE) {
            let shapes_threads = settings
                .text("extra-node-info")
                .is_some_and(|shape| shape.matches(':').count() > 1);
            if version >= since::STRICTER
                && (settings.is_written("threads-per-core") || shapes_threads)
            {
                return Err(OptionError::ThreadsAgainstHint.into());
            }
            settings.remove("ntasks-per-core");
        }
        let hint = settle_threads(&mut settings, &mut bind, version)?;
        let lists_counts = settings.text("nodes").is_some_and(|text| text.contains([',', ':']));
        if lists_counts && version >= since::LISTS_NODE_COUNTS {
            return Err(Obstacle::not_modelled("a list of node counts"));
        }

        let count = |option| settings.read(option, COUNT, values::per_node);
        let shape =
            settings.read("extra-node-info", "SOCKETS:CORES:THREADS", values::node_shape)?;
        let [sockets, cores, threads] = shape.unwrap_or_default();
        let plane_size = environment.get("SLURM_DIST_PLANESIZE").map(String::as_str);
        let distribution = |text: &str| Distribution::parse(text, plane_size);
        let sharing =
            settings.read("exclusive", "user, mcs, topo or nothing", |text| {
                match text.to_lowercase().as_str() {
                    "" | "exclusive" => Some(true),
                    "user" | "mcs" | "oversubscribe" => Some(false),
                    "topo" if version >= since::STRICTER => Some(false),
                    _ => None,
                }
            })?;
        let time = |option| settings.read(option, values::TIMES, |text| text.parse().ok());
        let mut request = Self {
            tool,
            version,
            nodes: settings.read("nodes", "a count, or a range such as 2-4", NodeCount::parse)?,
            tasks: settings.read("ntasks", COUNT, values::per_job)?,
            tasks_per_node: count("ntasks-per-node")?,
            tasks_per_socket: count("ntasks-per-socket")?,
            tasks_per_core: count("ntasks-per-core")?,
            cpus_per_task: cpus_per_task(&settings)?,
            min_cpus: count("mincpus")?,
            sockets_per_node: count("sockets-per-node")?.or(sockets),
            cores_per_socket: count("cores-per-socket")?.or(cores),
            threads_per_core: count("threads-per-core")?.or(threads),
            exclusive: sharing.unwrap_or(settings.has("exclusive")),
            overcommit: settings.has("overcommit"),
            distribution: settings
                .read("distribution", Distribution::FORMS, distribution)?
                .unwrap_or_default(),
            bind,
            memory: memory(&settings)?,
            time: time("time")?,
            least_time: time("time-min")?,
            gpus: GpuRequest::read(&settings, version)?,
            hosts: Vec::new(),
            excluded: Vec::new(),
            settings,
        };
        request.imply_binding(hint);
        if version >= since::STRICTER
            && request.threads_per_core.is_some_and(|most| request.tasks_per_core > Some(most))
        {
            return Err(OptionError::Needs("ntasks-per-core", "as many threads per core").into());
        }
        if request.time.is_some_and(|time| request.least_time > Some(time)) {
            return Err(OptionError::Needs("time-min", "a --time that is no shorter").into());
        }
        Ok(request)
    }

    fn imply_binding(&mut self, hint: Option<Hint>) {
        if let Some(hint) = hint {
            self.threads_per_core = (hint != Hint::Multithread).then_some(1);
        }
        let by_hint = hint.map(|hint| match hint {
            Hint::ComputeBound | Hint::MemoryBound => Grain::Cores,
            Hint::Multithread | Hint::Nomultithread => Grain::Threads,
        });
        let by_core = self.tasks_per_core.map(|tasks| match tasks {
            2.. if self.version >= since::INHERITS_TASKS_PER_CORE => Grain::Threads,
            _ => Grain::Cores,
        });
        let by_shape = self.settings.text("extra-node-info").and_then(|shape| {
            [Grain::Sockets, Grain::Cores, Grain::Threads]
                .into_iter()
                .nth(shape.matches(':').count())
        });
        self.bind.grain = (self.bind.grain.or(by_hint).or(by_shape))
            .or(by_core)
            .or(self.tasks_per_socket.map(|_| Grain::Sockets));
    }

    pub fn cpus_each(&self) -> usize {
        self.cpus_per_task.unwrap_or(1)
    }

    /// Mebibytes on a node with so many CPUs, unless it is all there is or not known.
    pub fn memory_for(&self, cpus: usize) -> Option<u64> {
        match self.memory? {
            Memory::OnNode(size @ 1..) => Some(size),
            Memory::PerCpu(size @ 1..) => Some(size.saturating_mul(cpus as u64)),
            _ => None,
        }
    }

    pub fn is_arbitrary(&self) -> bool {
        self.distribution.nodes == OverNodes::Arbitrary
    }

    /// Both tools drop the nodes that would get no task.
    pub fn limit_nodes_to_tasks(&mut self) {
        if let (Some(nodes), Some(tasks)) = (&mut self.nodes, self.tasks) {
            nodes.least = nodes.least.min(tasks);
            nodes.most = nodes.most.map(|most| most.min(tasks));
        }
    }
}

fn memory(settings: &Settings) -> Result<Option<Memory>, OptionError> {
    let kinds = [
        ("mem", Memory::OnNode as fn(u64) -> Memory),
        ("mem-per-cpu", Memory::PerCpu),
        ("mem-per-gpu", Memory::PerGpu),
    ];
    let given = kinds.into_iter().filter(|(option, _)| settings.has(option));
    let Some((option, kind)) = given.max_by_key(|(option, _)| settings.is_written(option)) else {
        return Ok(None);
    };
    settings.read(option, values::SIZES, |text| text.parse().ok().map(|Mebibytes(size)| kind(size)))
}
