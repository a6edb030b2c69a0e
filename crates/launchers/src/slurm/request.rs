//! What a job or a step asks for: the settings, read and reconciled.

use rankplan_model::cpuset::RankSet;
use rankplan_model::hostlist::Host;
use rankplan_model::source::{Environment, Text, Unknown};
use rankplan_model::units::{Mebibytes, TimeLimit};

use super::cpu_bind::{CpuBind, Grain};
use super::error::{Obstacle, OptionError};
use super::gpus::GpuRequest;
use super::options::{Opt, Tool};
use super::release::Release;
use super::settings::Settings;
use super::values::{self, COUNT, Distribution, Hint, List, NodeCount, OverNodes};
use super::{conflicts, incidental, memory_binding};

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
    pub release: Release,
    pub settings: Settings,
    pub nodes: Option<NodeCount>,
    /// The job names a number of nodes that is not known, and is given the fewest.
    pub is_size_open: bool,
    /// It is on nodes that only stand for those of its partition, so no step is sure to lack anything.
    pub are_nodes_open: bool,
    pub tasks: Option<usize>,
    pub tasks_per_node: Option<usize>,
    /// The same before srun weighs it against the count of tasks.
    pub asked_per_node: Option<usize>,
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
    /// A value without which only the nodes of the tasks are known.
    pub unknown_binding: Option<Unknown>,
    /// What the site binds to where Slurm's own rule finds nothing.
    pub autobind: Option<Grain>,
    /// The CPUs that a task is charged for its memory, if those are more than it asks for.
    pub cpus_for_memory: Option<usize>,
    /// In mebibytes. This and the next three are nothing where their value is unknown.
    pub memory: Option<Memory>,
    /// The NUMA nodes that `--mem-bind` lists.
    pub memory_nodes: Option<List<RankSet>>,
    pub time: Option<TimeLimit>,
    /// `--time-min`, which the limit may be lowered to.
    pub least_time: Option<TimeLimit>,
    pub gpus: GpuRequest,
    /// In order and with repeats, which an arbitrary layout needs. Filled in by `hosts`.
    pub hosts: Vec<Host>,
    /// The list or the file that names them.
    pub host_list: Text,
    pub excluded: Vec<Host>,
    /// The first of the job's nodes that a step may use.
    pub first_node: Option<usize>,
}

impl Request {
    pub fn read(
        tool: Tool,
        mut settings: Settings,
        environment: &Environment,
        release: Release,
    ) -> Result<Self, Obstacle> {
        conflicts::check(&settings, tool, release)?;
        incidental::check(&settings)?;
        conflicts::settle_gpus(&mut settings, tool, release)?;
        let bind = settings
            .read_parts(Opt::CpuBind, CpuBind::FORMS, |text| CpuBind::parse(text, release))?;
        let mut bind = bind.unwrap_or_default();
        let levels =
            settings.read(Opt::ExtraNodeInfo, "SOCKETS:CORES:THREADS", values::counts_by_level)?;
        let levels = levels.unwrap_or_default();
        if settings.is(Opt::NtasksPerCore, ANY_TASKS_PER_CORE) {
            let counts_threads = settings.is_written(Opt::ThreadsPerCore) || levels.len() == 3;
            if release.refuses_threads_beside_multithread && counts_threads {
                return Err(OptionError::ThreadsAgainstHint.into());
            }
            settings.remove(Opt::NtasksPerCore);
        }
        let hint = conflicts::settle_threads(&mut settings, &mut bind, release)?;
        let lists_counts =
            settings.needed(Opt::Nodes)?.is_some_and(|text| text.contains([',', ':']));
        if lists_counts && release.lists_node_counts {
            return Err(
                Obstacle::not_modelled("a list of node counts").at(settings.place(Opt::Nodes))
            );
        }

        // An unknown variable may be unset, and these count by being set.
        [Opt::Overcommit, Opt::Exact]
            .into_iter()
            .try_for_each(|it| settings.needed(it).map(drop))?;

        let count = |option| settings.read(option, COUNT, values::per_node);
        let level = |index: usize| levels.get(index).copied().flatten();
        let time = |option| settings.read_if_known(option, values::TIMES, |text| text.parse().ok());
        let tasks_per_node = count(Opt::NtasksPerNode)?;
        let mut request = Self {
            tool,
            release,
            nodes: settings.read(
                Opt::Nodes,
                "a count, or a range such as 2-4",
                NodeCount::parse,
            )?,
            tasks: settings.read(Opt::Ntasks, COUNT, values::per_job)?,
            tasks_per_node,
            asked_per_node: tasks_per_node,
            tasks_per_socket: count(Opt::NtasksPerSocket)?,
            tasks_per_core: count(Opt::NtasksPerCore)?,
            cpus_per_task: conflicts::cpus_per_task(&settings)?,
            min_cpus: count(Opt::Mincpus)?,
            sockets_per_node: count(Opt::SocketsPerNode)?.or(level(0)),
            cores_per_socket: count(Opt::CoresPerSocket)?.or(level(1)),
            threads_per_core: count(Opt::ThreadsPerCore)?.or(level(2)),
            exclusive: is_exclusive(&settings, release)?,
            overcommit: settings.has(Opt::Overcommit),
            distribution: distribution(&settings, environment)?,
            bind,
            is_size_open: false,
            are_nodes_open: false,
            unknown_binding: None,
            autobind: None,
            cpus_for_memory: None,
            memory: memory(&settings)?,
            memory_nodes: settings.if_known(Opt::MemBind).and_then(memory_binding::listed_nodes),
            time: time(Opt::Time)?,
            least_time: time(Opt::TimeMin)?,
            gpus: GpuRequest::read(&settings, release)?,
            hosts: Vec::new(),
            host_list: Text::default(),
            excluded: Vec::new(),
            first_node: settings.read(Opt::Relative, "a node's index", |text| text.parse().ok())?,
            settings,
        };
        request.imply_binding(hint, levels.len());
        if release.refuses_more_tasks_than_threads
            && request.threads_per_core.is_some_and(|most| request.tasks_per_core > Some(most))
        {
            return Err(OptionError::Needs(Opt::NtasksPerCore, "as many threads per core").into());
        }
        if request.time.is_some_and(|time| request.least_time > Some(time)) {
            return Err(OptionError::Needs(Opt::TimeMin, "a --time that is no shorter").into());
        }
        Ok(request)
    }

    /// `levels` is how many `-B` names.
    fn imply_binding(&mut self, hint: Option<Hint>, levels: usize) {
        if let Some(hint) = hint {
            self.threads_per_core = (hint != Hint::Multithread).then_some(1);
        }
        let by_hint = hint.map(|hint| match hint {
            Hint::ComputeBound | Hint::MemoryBound => Grain::Cores,
            Hint::Multithread | Hint::Nomultithread => Grain::Threads,
        });
        let by_core = self.tasks_per_core.map(|tasks| match tasks {
            2.. if self.release.shared_cores_bind_threads => Grain::Threads,
            _ => Grain::Cores,
        });
        let by_shape = [Grain::Sockets, Grain::Cores, Grain::Threads][..levels].last().copied();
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

    /// Whether a step gets only the CPUs that it asks for, and not all the job's on its nodes.
    pub fn is_exact(&self) -> bool {
        self.settings.has(Opt::Exact)
            || self.exclusive && !self.settings.is(Opt::Exclusive, "allocation")
            || self.cpus_per_task.is_some() && !self.overcommit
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

fn is_exclusive(settings: &Settings, release: Release) -> Result<bool, Obstacle> {
    let by_value =
        settings.read(Opt::Exclusive, "user, mcs, topo or nothing", |text| {
            match text.to_lowercase().as_str() {
                "" | "exclusive" => Some(true),
                "user" | "mcs" | "oversubscribe" => Some(false),
                "allocation" if release.exclusive_takes_allocation => Some(true),
                "topo" if release.exclusive_takes_topo => Some(false),
                _ => None,
            }
        })?;
    Ok(by_value.unwrap_or(settings.has(Opt::Exclusive)))
}

fn distribution(settings: &Settings, environment: &Environment) -> Result<Distribution, Obstacle> {
    let size = environment.get("SLURM_DIST_PLANESIZE").filter(|_| {
        settings
            .if_known(Opt::Distribution)
            .is_some_and(|text| text.to_lowercase().starts_with("plane") && !text.contains('='))
    });
    let size = size.map(Text::known).transpose()?;
    let parse = |text: &str| Distribution::parse(text, size);
    Ok(settings.read(Opt::Distribution, Distribution::FORMS, parse)?.unwrap_or_default())
}

fn memory(settings: &Settings) -> Result<Option<Memory>, Obstacle> {
    let kinds = [
        (Opt::Mem, Memory::OnNode as fn(u64) -> Memory),
        (Opt::MemPerCpu, Memory::PerCpu),
        (Opt::MemPerGpu, Memory::PerGpu),
    ];
    let given = kinds.into_iter().filter(|(option, _)| settings.has(*option));
    let Some((option, kind)) = given.max_by_key(|(option, _)| settings.is_written(*option)) else {
        return Ok(None);
    };
    settings.read_if_known(option, values::SIZES, |text| {
        text.parse().ok().map(|Mebibytes(size)| kind(size))
    })
}
