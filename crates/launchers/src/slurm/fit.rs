//! Whether a job fits a partition, and on how many nodes.

use rankplan_model::job::Partition;

use super::error::Obstacle;
use super::misfit::{GPU_OPTIONS, Limit, Misfit, Room};
use super::node::Node;
use super::request::{Memory, Request};
use super::since;

/// A request on the nodes of one partition.
pub struct Fit<'a> {
    pub request: &'a Request,
    pub node: &'a Node,
    pub partition: Option<&'a Partition>,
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
        match self.request.tasks_per_core {
            Some(1) => self.request.cpus_each().next_multiple_of(self.usable_threads()),
            _ => self.request.cpus_each(),
        }
    }

    fn memory(&self) -> Option<u64> {
        self.partition?.memory.map(|size| size.0)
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
        let by_memory = match self.request.memory {
            Some(Memory::PerGpu(each)) => self.memory().and_then(|all| all.checked_div(each)),
            _ => None,
        };
        [self.node.gpu_count(), by_cpus, by_memory.map(|gpus| gpus as usize)]
            .into_iter()
            .flatten()
            .min()
    }

    fn check_node(&self) -> Result<(), Misfit> {
        let (request, node) = (self.request, self.node);
        let cpus = node.cores.len() * self.counted_threads();
        let least_gpus = self.gpus_per_node().max(request.gpus.is_wanted().into());
        if least_gpus > 0 && node.gpu_count() == Some(0) {
            return Err(Misfit::NoGpus);
        }
        let for_gpus = request.gpus.cpus_each.map(|each| each.saturating_mul(least_gpus));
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
                &["sockets-per-node", "extra-node-info"],
                request.sockets_per_node,
                node.sockets.len(),
            ),
            (
                "cores per socket",
                &["cores-per-socket", "extra-node-info"],
                request.cores_per_socket,
                node.sockets.iter().map(|cores| cores.len()).max().unwrap_or(0),
            ),
            (
                "tasks per socket",
                &["ntasks-per-socket"],
                request.tasks_per_socket,
                (node.cores_per_socket * node.threads_per_core)
                    .min(cpus / request.cpus_each())
                    .max(1),
            ),
            (
                "tasks",
                &["ntasks-per-node"],
                request.tasks_per_node.filter(|_| request.overcommit),
                cpus / request.cpus_each(),
            ),
            ("GPUs per socket", &["gpus-per-socket"], request.gpus.per_socket, gpus_per_socket),
            (
                "threads per core",
                &["threads-per-core", "extra-node-info"],
                request.threads_per_core,
                node.threads_per_core,
            ),
            ("CPUs", &["mincpus"], request.min_cpus, cpus),
            ("GPUs", GPU_OPTIONS, Some(least_gpus), node.gpu_count().unwrap_or(usize::MAX)),
            ("CPUs for its GPUs", &["cpus-per-gpu"], for_gpus, cpus),
        ];
        for (what, option, wanted, available) in demands {
            if let Some(wanted) = wanted.filter(|&wanted| wanted > available) {
                return Err(Misfit::PerNode { what, option, wanted, available });
            }
        }
        let (wanted, cpus) = match request.memory {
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

    pub fn room(&self) -> Room {
        let (request, node) = (self.request, self.node);
        let (threads, cores) = (self.usable_threads(), node.cores.len());
        let tasks_on = |cores: usize| match cores.saturating_mul(threads) / self.cpus_charged() {
            1.. if request.overcommit => usize::MAX,
            tasks => tasks,
        };
        let room = |tasks, limit| Room { tasks, limit };
        let by_cpus =
            room(tasks_on(cores), Limit::Cpus { each: request.cpus_each(), cores, threads });
        let by_memory = match (request.memory, self.memory()) {
            (Some(Memory::PerCpu(per_cpu @ 1..)), Some(memory)) => {
                let cores = (memory / per_cpu) as usize / self.counted_threads();
                let cpus_each = self.cpus_charged().div_ceil(threads) * self.counted_threads();
                Some(room(tasks_on(cores), Limit::Memory { per_cpu, cpus_each, memory }))
            }
            _ => None,
        };
        let by_gpus = self.gpu_room().and_then(|present| {
            let gpus = request.gpus.per_node.unwrap_or(present);
            Some(room(request.gpus.tasks_served(gpus)?, Limit::Gpus(gpus)))
        });
        let by_sockets =
            self.cores_per_socket().zip(request.tasks_per_socket).map(|(most, tasks)| {
                let rounded =
                    tasks_on(node.sockets.iter().map(|socket| socket.len().min(most)).sum());
                let exact =
                    (request.version >= since::STRICTER).then(|| tasks * node.sockets.len());
                room(rounded.min(exact.unwrap_or(usize::MAX)), Limit::PerSocket)
            });
        let limits = [by_memory, by_gpus, by_sockets].into_iter().flatten();
        limits.fold(by_cpus, |least, next| if next.tasks < least.tasks { next } else { least })
    }

    /// `available` is how many nodes the job may choose from, if that is known.
    pub fn node_count(&self, available: Option<usize>) -> Result<usize, Obstacle> {
        self.check_node()?;
        let request = self.request;
        let mut room = self.room();
        let wanted = request.tasks_per_node.unwrap_or(1);
        if let Limit::Cpus { each, cores, threads } = room.limit
            && each > cores * threads
        {
            let (what, option) = ("CPUs for one task", &["cpus-per-task"]);
            return Err(
                Misfit::PerNode { what, option, wanted: each, available: cores * threads }.into()
            );
        }
        if wanted > room.tasks {
            return Err(Misfit::TasksPerNode { wanted, room }.into());
        }
        if let Some(tasks) = request.tasks_per_node {
            room = Room { tasks, limit: Limit::PerNode };
        }

        let asked = request.nodes.map_or(1, |nodes| nodes.least);
        let most = request.nodes.and_then(|nodes| nodes.most).unwrap_or(usize::MAX);
        let tasks = request.tasks.unwrap_or(1);
        let for_tasks = tasks.div_ceil(room.tasks);
        if for_tasks > most {
            return Err(Misfit::Tasks { tasks, needed: for_tasks, most, room }.into());
        }
        let mut needed = asked.max(for_tasks);
        let mut useful = most.min(request.tasks.unwrap_or(usize::MAX));
        if let Some(gpus) = request.gpus.total {
            let each = request.gpus.per_node.or(self.gpu_room()).unwrap_or(gpus).max(1);
            needed = needed.max(gpus.div_ceil(each));
            useful = useful.min(gpus);
            if needed > most.min(gpus) {
                return Err(Misfit::GpusOverNodes { gpus, nodes: needed.min(most), each }.into());
            }
        }
        if let Some(available) = available.filter(|&available| needed > available) {
            let room = (for_tasks > asked).then_some(room);
            let misfit = Misfit::Nodes { wanted: needed, available, room };
            // 22.05 compares with the partition's totals first, and takes those for limits that may change.
            let cpus =
                self.node.cores_per_socket * self.node.sockets.len() * self.node.threads_per_core;
            let passes_totals = asked > available || tasks * request.cpus_each() > available * cpus;
            let pends = passes_totals && request.version < since::STRICTER;
            return Err(if pends { Obstacle::Pends(misfit) } else { misfit.into() });
        }
        let takes_more = request.nodes.is_some_and(|nodes| nodes.is_range())
            && !request.settings.has("use-min-nodes");
        Ok(if takes_more { needed.max(useful.min(available.unwrap_or(useful))) } else { needed })
    }
}
