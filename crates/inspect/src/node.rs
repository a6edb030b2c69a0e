//! What was seen on one node. This is all that leaves it.

use rankplan_model::cpuset::CpuSet;
use rankplan_model::topology::{GpuId, Topology};
use serde::{Deserialize, Serialize};

use crate::memory::Memory;
use crate::usage::{BUSY, Thread};
use crate::variables::Identity;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Node {
    pub host: String,
    pub topology: Topology,
    /// Why `topology` is only a list of CPUs.
    pub unread: Option<String>,
    /// The CPUs that the job may use.
    pub granted: CpuSet,
    /// How many CPUs and GPUs the scheduler counts for the job. It may not confine the job to them.
    pub counted_cpus: Option<usize>,
    pub counted_gpus: Option<usize>,
    /// Whether the kernel has the NUMA nodes of `topology`, which a variable may have replaced.
    pub has_its_numa_nodes: bool,
    pub ranks: Vec<Rank>,
    /// Those that ended in the interval, and so are not among `ranks`.
    pub ended_ranks: usize,
    /// A launcher below the inspected process, whose ranks are not below that.
    pub client: Option<String>,
}

/// A process that a launcher numbered, or a program that runs by itself, with all below it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rank {
    pub(crate) identity: Option<Identity>,
    /// The process that started it.
    pub(crate) parent: i32,
    /// Slurm's step that it is in.
    pub(crate) step: Option<u32>,
    /// It is another user's, so that only its threads can be read.
    pub is_foreign: bool,
    /// A launcher started it, but it has overwritten or dropped the variables that it was given.
    pub(crate) has_lost_variables: bool,
    /// Its process that does the work, and not a wrapper around that.
    pub pid: i32,
    pub program: String,
    pub age_seconds: u64,
    /// Those of its threads, but for wrappers and sleeping helpers.
    pub cpus: CpuSet,
    /// If `run` started it.
    pub planned_cpus: Option<CpuSet>,
    pub threads: Vec<Thread>,
    /// The CPUs' worth of work of threads and processes that ended in the interval.
    pub ended_use: f64,
    pub memory: Memory,
    /// As its variables list them. Nothing if none does.
    pub visible_gpus: Option<Vec<String>>,
    /// Those that it is confined to or was told to use. Nothing if it may use any.
    pub gpus: Option<Vec<GpuId>>,
}

impl Rank {
    pub fn busy_threads(&self) -> impl Iterator<Item = &Thread> {
        self.threads.iter().filter(|thread| thread.is_busy())
    }

    /// Its threads may also be too short-lived to be seen at work.
    pub fn is_busy(&self) -> bool {
        self.busy_threads().next().is_some() || self.cpu_use() >= BUSY
    }

    /// Such as a `tee` or a `sleep` beside the job's real work.
    pub(crate) fn is_bystander(&self) -> bool {
        self.identity.is_none() && !self.is_busy()
    }

    /// In CPUs.
    pub fn cpu_use(&self) -> f64 {
        thousandths(self.threads.iter().map(|thread| thread.cpu_use).sum::<f64>() + self.ended_use)
    }

    pub fn cpu_wait(&self) -> f64 {
        thousandths(self.threads.iter().map(|thread| thread.cpu_wait).sum())
    }
}

fn thousandths(number: f64) -> f64 {
    (1000.0 * number).round() / 1000.0
}

impl Node {
    /// Whether nothing but the job's grant confines the rank.
    pub(crate) fn leaves_unbound(&self, rank: &Rank) -> bool {
        rank.planned_cpus.as_ref() != Some(&rank.cpus)
            && self.granted.is_subset(&rank.cpus)
            && rank.threads.iter().any(|thread| thread.cpus == rank.cpus)
    }

    /// Without those that sleep unbound beside busy ones, as a shell or a `top` in the job does.
    pub(crate) fn working_ranks(&self) -> impl Iterator<Item = &Rank> {
        let is_busy = self.ranks.iter().any(Rank::is_busy);
        self.ranks.iter().filter(move |it| !is_busy || it.is_busy() || !self.leaves_unbound(it))
    }

    /// For a node that several components of a job are on.
    pub fn add_grant_of(&mut self, other: &Self) {
        let sum = |own: Option<usize>, others: Option<usize>| Some(own? + others?);
        self.granted = self.granted.union(&other.granted);
        self.counted_cpus = sum(self.counted_cpus, other.counted_cpus);
        self.counted_gpus = sum(self.counted_gpus, other.counted_gpus);
    }

    /// The CPUs of the NUMA node with this index. Nothing if that is not known.
    fn cpus_near(&self, numa_node: u32) -> Option<&CpuSet> {
        let known = self.topology.numa.iter().filter(|_| self.has_its_numa_nodes);
        known.filter(|it| it.os_index == numa_node).map(|it| &it.cpus).find(|it| !it.is_empty())
    }

    /// Bytes of a rank's private memory: those that are far from its CPUs, and all whose place is known.
    pub fn far_memory(&self, rank: &Rank) -> (u64, u64) {
        let placed = rank.memory.private.iter();
        let placed = placed.filter_map(|(&node, &bytes)| Some((self.cpus_near(node)?, bytes)));
        let far = placed.clone().filter(|(cpus, _)| !cpus.intersects(&rank.cpus));
        (far.map(|(_, bytes)| bytes).sum(), placed.map(|(_, bytes)| bytes).sum())
    }
}
