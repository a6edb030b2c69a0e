//! A node as Slurm sees it: sockets, cores, threads and GPUs, and nothing of caches.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet};
use rankplan_model::job::Partition;
use rankplan_model::level::Level;
use rankplan_model::plan::Machine;
use rankplan_model::topology::GpuId;

/// Cores are numbered in logical order, without those that the site keeps.
#[derive(Clone, Debug)]
pub struct NodeShape {
    pub machine: Rc<Machine>,
    /// The threads of each core that Slurm counts as CPUs.
    pub cores: Vec<Vec<Cpu>>,
    /// The cores of each socket.
    pub sockets: Vec<Range<usize>>,
    pub threads_per_core: usize,
    /// For each of those threads, its whole core. Empty unless that has more.
    whole_cores: Rc<HashMap<Cpu, CpuSet>>,
    /// Its cores have more threads than those.
    pub counts_cores: bool,
    /// With the cores that the site keeps.
    pub cores_per_socket: usize,
    /// By index. Nothing if it is unknown whether there are any.
    pub gpus: Option<Vec<NodeGpu>>,
}

#[derive(Clone, Debug)]
pub struct NodeGpu {
    pub id: GpuId,
    /// In the order in which Slurm counts the GPUs.
    pub position: u32,
    pub near: CpuSet,
}

impl NodeShape {
    /// `is_listed` says that `kind` is from a profile, which would tell of its GPUs.
    pub fn new(machine: Rc<Machine>, kind: &Partition, is_listed: bool) -> Self {
        let declared_gpus = is_listed.then(|| kind.gpus.unwrap_or(0));
        let has_level = |&level: &Level| !machine.topology.domains(level).is_empty();
        let socket = kind.socket.filter(has_level).unwrap_or(Level::Package);
        let topology = &machine.topology;
        let mut cores = topology.threads_by_core();
        let domains = topology.domains(socket);
        let socket_of = |core: &Vec<Cpu>| domains.iter().position(|cpus| cpus.contains(core[0]));
        let mut sockets: Vec<Range<usize>> = Vec::new();
        for (size, _) in cores.iter().map(socket_of).dedup_with_count() {
            let start = sockets.last().map_or(0, |socket| socket.end);
            sockets.push(start..start + size);
        }
        let mut threads_per_core = cores.iter().map(Vec::len).max().unwrap_or(1);
        let all_cores = cores.len() + topology.disallowed.len() / threads_per_core;
        let counts_cores = kind.counts_cores && threads_per_core > 1;
        let whole = cores.iter().filter(|_| counts_cores);
        let whole_cores =
            Rc::new(whole.map(|core| (core[0], core.iter().copied().collect())).collect());
        if counts_cores {
            cores.iter_mut().for_each(|threads| threads.truncate(1));
            threads_per_core = 1;
        }

        let gpu = |index, near: &CpuSet| {
            let listed = kind.gpu_order.iter().position(|&own| own == index);
            let position = listed.map_or(index, |position| position as u32);
            NodeGpu { id: GpuId { index, tile: None }, position, near: near.clone() }
        };
        let shown = topology
            .job_gpus()
            .flat_map(|device| device.indexes.iter().map(|&index| gpu(index, &device.cpus)))
            .sorted_by_key(|gpu| gpu.position)
            .collect_vec();
        let gpus = if shown.is_empty() {
            let (anywhere, most) = (topology.cpus(), u32::from(u16::MAX));
            declared_gpus.map(|count| (0..count.min(most)).map(|i| gpu(i, &anywhere)).collect())
        } else {
            Some(shown)
        };
        let cores_per_socket = all_cores / sockets.len().max(1);
        Self {
            cores,
            sockets,
            threads_per_core,
            whole_cores,
            counts_cores,
            cores_per_socket,
            gpus,
            machine,
        }
    }

    /// With those that the site keeps.
    pub fn all_cpus(&self) -> usize {
        self.cores_per_socket * self.sockets.len() * self.threads_per_core
    }

    pub fn gpu_count(&self) -> Option<usize> {
        self.gpus.as_ref().map(Vec::len)
    }

    pub fn all_gpus(&self) -> &[NodeGpu] {
        self.gpus.as_deref().unwrap_or_default()
    }

    pub fn is_on_socket(&self, gpu: &NodeGpu, socket: usize) -> bool {
        self.sockets[socket].clone().any(|core| self.is_near(core, gpu))
    }

    /// `gpu`, near all the cores of each socket that it is on.
    pub fn with_whole_sockets(&self, gpu: &NodeGpu) -> NodeGpu {
        let own = (0..self.sockets.len()).filter(|&socket| self.is_on_socket(gpu, socket));
        let cores = own.flat_map(|socket| self.sockets[socket].clone()).collect_vec();
        NodeGpu { near: self.cpus_of(&cores), ..*gpu }
    }

    /// The `count` GPUs that a job with these CPUs gets: near ones first, socket by socket.
    pub fn gpus_beside(&self, cpus: &CpuSet, count: usize) -> Vec<NodeGpu> {
        let socket = |gpu| (0..self.sockets.len()).find(|&socket| self.is_on_socket(gpu, socket));
        let gpus = self.all_gpus().iter();
        let preferred = gpus.sorted_by_cached_key(|gpu| (!gpu.near.intersects(cpus), socket(gpu)));
        preferred.take(count).sorted_by_key(|gpu| gpu.position).cloned().collect()
    }

    /// All cores of the sockets that hold any of `cores`.
    pub fn sockets_of(&self, cores: &[usize]) -> Vec<usize> {
        let own =
            self.sockets.iter().filter(|socket| cores.iter().any(|core| socket.contains(core)));
        own.cloned().flatten().collect()
    }

    pub fn cpus_of(&self, cores: &[usize]) -> CpuSet {
        cores.iter().flat_map(|&core| self.cores[core].iter().copied()).collect()
    }

    /// `cpus`, with the threads of their cores that Slurm does not count.
    pub fn with_uncounted(&self, cpus: CpuSet) -> CpuSet {
        if !self.counts_cores {
            return cpus;
        }
        CpuSet::union_of(cpus.iter().filter_map(|cpu| self.whole_cores.get(&cpu)))
    }

    /// Sorted `cores`, split by socket. A socket without any has an empty part.
    pub fn by_socket<'a>(&self, cores: &'a [usize]) -> Vec<&'a [usize]> {
        let before = |bound| cores.partition_point(|&core| core < bound);
        self.sockets.iter().map(|socket| &cores[before(socket.start)..before(socket.end)]).collect()
    }

    pub fn is_near(&self, core: usize, gpu: &NodeGpu) -> bool {
        gpu.near.contains(self.cores[core][0])
    }

    pub fn has_reserved_cores(&self) -> bool {
        !self.machine.topology.disallowed.is_empty()
    }
}
