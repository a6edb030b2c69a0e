//! Whether a job fits a partition, and on how many nodes.

use rankplan_model::job::Partition;

use super::defaults::node_limit;
use super::error::{Obstacle, Reason};
use super::misfit::{GPU_OPTIONS, Limit, Misfit, Room};
use super::node_shape::NodeShape;
use super::options::Opt;
use super::request::{Memory, Request};

/// A request on the nodes of one partition.
pub struct Fit<'a> {
    pub request: &'a Request,
    pub node: &'a NodeShape,
    pub partition: &'a Partition,
    pub whole_nodes: bool,
}

impl Fit<'_> {
    /// The threads of a core that count as CPUs of the job.
    pub fn counted_threads(&self) -> usize {
        self.request.threads_per_core.unwrap_or(usize::MAX).min(self.node.threads_per_core)
    }

    /// Those that its tasks can use.
    pub fn usable_threads(&self) -> usize {
        let by_tasks = self.request.tasks_per_core.map(|tasks| tasks * self.request.cpus_each());
        self.counted_threads().min(by_tasks.unwrap_or(usize::MAX))
    }

    /// A task's CPUs, with the rest of its last core if it may not share that.
    pub fn cpus_charged(&self) -> usize {
        let each = self.request.cpus_for_memory.unwrap_or(self.request.cpus_each());
        match self.request.tasks_per_core {
            Some(1) => each.next_multiple_of(self.usable_threads()),
            _ => each,
        }
    }

    fn memory(&self) -> Option<u64> {
        let is_shared_out = !matches!(self.request.memory, Some(Memory::OnNode(_)));
        let counts = !(is_shared_out && self.partition.ignores_memory);
        self.partition.memory.filter(|_| counts).map(|size| size.0)
    }

    /// The GPUs that every node must have.
    pub fn gpus_per_node(&self) -> usize {
        let gpus = &self.request.gpus;
        let by_socket = gpus
            .per_socket
            .map(|each| each.saturating_mul(self.request.sockets_per_node.unwrap_or(1)));
        gpus.per_node.or(by_socket).unwrap_or(0)
    }

    /// The most GPUs that a node has, and has CPUs and memory for.
    pub fn gpu_room(&self) -> Option<usize> {
        let cpus = self.node.cores.len() * self.counted_threads();
        let by_cpus = self.request.gpus.cpus_each.map(|each| cpus / each);
        let memory_each = match self.request.memory {
            Some(Memory::PerGpu(each)) => Some(each),
            Some(Memory::PerCpu(each)) => {
                self.request.gpus.cpus_each.map(|cpus| each.saturating_mul(cpus as u64))
            }
            _ => None,
        };
        let by_memory =
            self.memory().zip(memory_each).and_then(|(all, each)| all.checked_div(each));
        [self.node.gpu_count(), by_cpus, by_memory.map(|gpus| gpus as usize)]
            .into_iter()
            .flatten()
            .min()
    }

    fn least_gpus(&self) -> usize {
        self.gpus_per_node().max(self.request.gpus.is_wanted().into())
    }

    fn check_node(&self) -> Result<(), Misfit> {
        let (request, node) = (self.request, self.node);
        let cpus = node.cores.len() * self.counted_threads();
        let least_gpus = self.least_gpus();
        if least_gpus > 0 && node.gpu_count() == Some(0) {
            return Err(Misfit::NoGpus);
        }
        let for_gpus = request.gpus.cpus_each.map(|each| each.saturating_mul(least_gpus));
        let for_tasks = self.most_cores().unwrap_or(node.cores.len()) * self.counted_threads();
        let on_socket =
            |socket| node.all_gpus().iter().filter(|gpu| node.is_on_socket(gpu, socket)).count();
        let gpus_per_socket = (0..node.sockets.len())
            .map(on_socket)
            .max()
            .filter(|&gpus| gpus > 0)
            .unwrap_or(usize::MAX);
        let demands: [(_, &[_], _, _); 9] = [
            (
                "sockets",
                &[Opt::SocketsPerNode, Opt::ExtraNodeInfo],
                request.sockets_per_node,
                node.sockets.len(),
            ),
            (
                "cores per socket",
                &[Opt::CoresPerSocket, Opt::ExtraNodeInfo],
                request.cores_per_socket,
                node.sockets.iter().map(|cores| cores.len()).max().unwrap_or(0),
            ),
            (
                "tasks per socket",
                &[Opt::NtasksPerSocket],
                request.tasks_per_socket,
                (node.cores_per_socket * node.threads_per_core)
                    .min(cpus / request.cpus_each())
                    .max(1),
            ),
            (
                "tasks",
                &[Opt::NtasksPerNode],
                request.tasks_per_node.filter(|_| request.overcommit),
                cpus / request.cpus_each(),
            ),
            ("GPUs per socket", &[Opt::GpusPerSocket], request.gpus.per_socket, gpus_per_socket),
            (
                "threads per core",
                &[Opt::ThreadsPerCore, Opt::ExtraNodeInfo],
                request.threads_per_core,
                node.threads_per_core,
            ),
            ("CPUs", &[Opt::Mincpus], request.min_cpus, cpus),
            ("GPUs", GPU_OPTIONS, Some(least_gpus), node.gpu_count().unwrap_or(usize::MAX)),
            ("CPUs for its GPUs", &[Opt::CpusPerGpu], for_gpus, for_tasks),
        ];
        for (what, options, wanted, available) in demands {
            if let Some(wanted) = wanted.filter(|&wanted| wanted > available) {
                return Err(Misfit::PerNode { what, options, wanted, available });
            }
        }
        Ok(())
    }

    fn check_memory(&self) -> Result<(), Misfit> {
        let (cpus, least_gpus) =
            (self.node.cores.len() * self.counted_threads(), self.least_gpus());
        let (wanted, cpus) = match self.request.memory {
            Some(Memory::OnNode(size)) => (size, 0),
            Some(Memory::PerGpu(size)) => (size.saturating_mul(least_gpus as u64), 0),
            Some(Memory::PerCpu(size)) => {
                let cpus = if self.whole_nodes { cpus } else { self.counted_threads() };
                (size.saturating_mul(cpus as u64), cpus)
            }
            None => return Ok(()),
        };
        match self.memory() {
            Some(available) if wanted > available => {
                Err(Misfit::Memory { wanted, cpus, available })
            }
            _ => Ok(()),
        }
    }

    /// The most cores that `--ntasks-per-socket` lets the job have of a socket.
    pub fn cores_per_socket(&self) -> Option<usize> {
        Some(
            (self.request.tasks_per_socket? * self.request.cpus_each())
                .div_ceil(self.usable_threads()),
        )
    }

    /// The most that it lets the job have of a node.
    fn most_cores(&self) -> Option<usize> {
        let most = self.cores_per_socket()?;
        Some(self.node.sockets.iter().map(|socket| socket.len().min(most)).sum())
    }

    fn tasks_on(&self, cores: usize) -> usize {
        match cores.saturating_mul(self.usable_threads()) / self.cpus_charged() {
            1.. if self.request.overcommit => usize::MAX,
            tasks => tasks,
        }
    }

    fn room_by_cpus(&self) -> Room {
        let (threads, cores) = (self.usable_threads(), self.node.cores.len());
        let limit = Limit::Cpus { each: self.request.cpus_each(), cores, threads };
        Room { tasks: self.tasks_on(cores), limit }
    }

    pub fn room(&self) -> Room {
        let (request, node, threads) = (self.request, self.node, self.usable_threads());
        let room = |tasks, limit| Room { tasks, limit };
        let by_memory = match (request.memory, self.memory()) {
            (Some(Memory::PerCpu(per_cpu @ 1..)), Some(memory)) => {
                let cores = (memory / per_cpu) as usize / self.counted_threads();
                let cpus_each = self.cpus_charged().div_ceil(threads) * self.counted_threads();
                Some(room(self.tasks_on(cores), Limit::Memory { per_cpu, cpus_each, memory }))
            }
            _ => None,
        };
        let by_gpus = self.gpu_room().and_then(|present| {
            let gpus = request.gpus.per_node.unwrap_or(present);
            Some(room(request.gpus.tasks_served(gpus)?, Limit::Gpus(gpus)))
        });
        let by_sockets = self.most_cores().zip(request.tasks_per_socket).map(|(cores, tasks)| {
            let exact =
                request.release.tasks_per_socket_is_exact.then(|| tasks * node.sockets.len());
            room(self.tasks_on(cores).min(exact.unwrap_or(usize::MAX)), Limit::PerSocket)
        });
        let limits = [by_memory, by_gpus, by_sockets].into_iter().flatten();
        limits.fold(
            self.room_by_cpus(),
            |least, next| if next.tasks < least.tasks { next } else { least },
        )
    }

    /// Whether a node has room for the tasks that each must take.
    fn check_tasks(&self, room: Room) -> Result<(), Misfit> {
        if let Limit::Cpus { each, cores, threads } = room.limit
            && each > cores * threads
        {
            let (what, options) = ("CPUs for one task", &[Opt::CpusPerTask, Opt::TresPerTask]);
            return Err(Misfit::PerNode {
                what,
                options,
                wanted: each,
                available: cores * threads,
            });
        }
        match self.request.tasks_per_node.unwrap_or(1) {
            wanted if wanted > room.tasks => Err(Misfit::TasksPerNode { wanted, room }),
            _ => Ok(()),
        }
    }

    /// Of several misfits, this gives the one that Slurm names.
    fn check_each_node(&self) -> Result<Room, Misfit> {
        let request = self.request;
        if request.tasks_per_node.unwrap_or(1) * request.cpus_each() > self.node.all_cpus() {
            self.check_tasks(self.room_by_cpus())?;
        }
        if let Some(Memory::OnNode(_)) = request.memory {
            self.check_memory()?;
        }
        self.check_node()?;
        self.check_memory()?;
        let room = self.room();
        self.check_tasks(room).map(|()| room)
    }

    /// `available` is how many nodes the job may choose from, if that is known.
    pub fn node_count(&self, available: Option<usize>) -> Result<usize, Obstacle> {
        let request = self.request;
        let nodes = request.nodes.map_or(1, |nodes| nodes.least);
        let cpus =
            if request.overcommit { 0 } else { request.tasks.unwrap_or(1) * request.cpus_each() };
        let passes_totals =
            available.is_some_and(|all| nodes > all || cpus > all * self.node.all_cpus());
        // Some releases compare with the partition's totals first, and take those for limits that may change.
        let pends = passes_totals && !request.release.refuses_oversized_jobs;
        self.count_nodes(available)
            .map_err(|misfit| if pends { Reason::Pends(misfit).into() } else { misfit.into() })
    }

    fn count_nodes(&self, available: Option<usize>) -> Result<usize, Misfit> {
        let request = self.request;
        let mut room = self.check_each_node()?;
        if let Some(tasks) = request.tasks_per_node {
            room = Room { tasks, limit: Limit::PerNode };
        }

        let asked = request.nodes.map_or(1, |nodes| nodes.least);
        let most = request.nodes.and_then(|nodes| nodes.most).unwrap_or(usize::MAX);
        let tasks = request.tasks.unwrap_or(1);
        let for_tasks = tasks.div_ceil(room.tasks);
        if for_tasks > most {
            return Err(Misfit::Tasks { tasks, needed: for_tasks, most, room });
        }
        let mut needed = asked.max(for_tasks);
        let mut useful = most.min(request.tasks.unwrap_or(usize::MAX));
        if let Some(gpus) = request.gpus.total {
            let each = request.gpus.per_node.or(self.gpu_room()).unwrap_or(gpus).max(1);
            needed = needed.max(gpus.div_ceil(each));
            useful = useful.min(gpus);
            if needed > most.min(gpus) {
                return Err(Misfit::GpusOverNodes { gpus, nodes: needed.min(most), each });
            }
        }
        if let Some(available) = available.filter(|&available| needed > available) {
            let room = (for_tasks > asked).then_some(room);
            return Err(Misfit::Nodes { wanted: needed, available, room });
        }
        let takes_more = request.nodes.is_some_and(|nodes| nodes.is_range())
            && !request.settings.has(Opt::UseMinNodes);
        let ceilings = [available, node_limit(request, self.partition)].into_iter().flatten();
        Ok(if takes_more { needed.max(ceilings.fold(useful, usize::min)) } else { needed })
    }
}
