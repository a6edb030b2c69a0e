//! The CPUs that each task of a step is bound to on one node, by the task/affinity plugin.

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet, RankSet};
use rankplan_model::level::Level;

use super::cpu_bind::{CpuBind, Explicit, Grain};
use super::error::{Obstacle, StepError};
use super::node_shape::NodeShape;
use super::values::{Distribution, OverSockets};

/// A step on one node.
pub struct TaskAffinity<'a> {
    pub node: &'a NodeShape,
    /// The step's cores, sorted.
    pub cores: &'a [usize],
    pub tasks: usize,
    pub cpus_per_task: usize,
    pub threads_per_core: Option<usize>,
    pub tasks_per_core: Option<usize>,
    pub tasks_per_socket: Option<usize>,
    pub distribution: Distribution,
    pub overcommit: bool,
    pub autobind: Option<Grain>,
}

impl TaskAffinity<'_> {
    /// Nothing if the tasks are left to share all the step's CPUs.
    pub fn bind(&self, bind: &CpuBind) -> Result<Option<Vec<CpuSet>>, Obstacle> {
        let step = self.node.cpus_of(self.cores);
        if let Some(explicit) = &bind.explicit {
            return self.as_told(explicit, self.node.with_uncounted(step));
        }
        let Some(grain) = bind.grain.or_else(|| self.automatic_grain(step.len())) else {
            return Ok(None);
        };
        let spacing = self.threads_per_core.map_or(0, |used| self.node.threads_per_core / used);
        if step.len() < self.tasks.max(self.cpus_per_task * spacing) {
            let (tasks, each, available) = (self.tasks, self.cpus_per_task, step.len());
            let error = StepError::Unbindable { tasks, each, available };
            return if self.overcommit { Ok(None) } else { Err(error.into()) };
        }
        let each = self.cpus_per_task.min(step.len() / self.tasks);
        let mut dealer = Dealer::new(self, each, grain);
        let task = |_| match self.widen(&dealer.next_task(), grain, &step) {
            cpus if grain == Grain::Threads => cpus,
            cpus => self.node.with_uncounted(cpus),
        };
        Ok(Some((0..self.tasks).map(task).collect()))
    }

    /// Unasked, Slurm binds only if the tasks' CPUs number exactly the step's sockets, cores or threads.
    fn automatic_grain(&self, threads: usize) -> Option<Grain> {
        let used = self
            .node
            .by_socket(self.cores)
            .into_iter()
            .filter(|cores| !cores.is_empty())
            .collect_vec();
        let are_whole = used.iter().all(|cores| cores.len() >= self.node.cores_per_socket);
        match self.tasks * self.cpus_per_task {
            cpus if are_whole && cpus == used.len() => Some(Grain::Sockets),
            cpus if cpus == self.cores.len() => Some(Grain::Cores),
            cpus if cpus == threads => Some(Grain::Threads),
            _ => self.autobind,
        }
    }

    fn widen(&self, threads: &[Thread], grain: Grain, step: &CpuSet) -> CpuSet {
        let node = self.node;
        let cpus = threads.iter().map(|thread| node.cores[thread.core][thread.index]).collect();
        match grain {
            Grain::Threads => cpus,
            Grain::Cores => node.cpus_of(&threads.iter().map(|thread| thread.core).collect_vec()),
            Grain::Sockets => {
                let sockets = threads.iter().map(|thread| thread.socket).unique();
                let cores = sockets.flat_map(|socket| node.sockets[socket].clone()).collect_vec();
                node.cpus_of(&cores).intersection(step)
            }
            Grain::NumaNodes => {
                let domains = node.machine.topology.domains(Level::Numa);
                CpuSet::union_of(domains.iter().filter(|domain| domain.intersects(&cpus)))
                    .union(&cpus)
            }
        }
    }

    fn as_told(&self, explicit: &Explicit, step: CpuSet) -> Result<Option<Vec<CpuSet>>, Obstacle> {
        let topology = &self.node.machine.topology;
        let is_whole = self.cores.len() == self.node.cores.len() && !self.node.has_reserved_cores();
        let numa_cpus = |indexes: &RankSet| {
            let named = topology.numa.iter().filter(|numa| indexes.contains(numa.os_index));
            CpuSet::union_of(named.map(|numa| &numa.cpus))
        };
        let locals = || 0..self.tasks as u32;
        let masks: Vec<CpuSet> = match explicit {
            Explicit::Off => return Ok(None),
            Explicit::Cpus(list) => {
                let outside = CpuSet::union_of(list.entries()).without(&step);
                if !outside.is_empty() {
                    return Err(StepError::OutsideStep { outside, step }.into());
                }
                let or_all = |cpus: &CpuSet| if cpus.is_empty() { &step } else { cpus }.clone();
                list.by_task(self.tasks).map(or_all).collect()
            }
            _ if !is_whole => return Err(StepError::NeedsWholeNode(step).into()),
            Explicit::CpuByRank => locals().map(|task| CpuSet::from_iter([Cpu(task)])).collect(),
            Explicit::NumaNodes(list) => list.by_task(self.tasks).map(numa_cpus).collect(),
            Explicit::NumaNodeByRank => {
                let domains = topology.numa.len().max(1) as u32;
                locals().map(|task| numa_cpus(&RankSet::from_iter([task % domains]))).collect()
            }
        };
        if masks.iter().any(|cpus| cpus.is_empty() || !cpus.is_subset(&step)) {
            return Err(Obstacle::not_modelled(
                "binding to a CPU or NUMA node that the node lacks",
            ));
        }
        Ok(Some(masks))
    }
}

#[derive(Clone, Copy)]
struct Thread {
    socket: usize,
    core: usize,
    index: usize,
}

/// Hands out hardware threads from lanes: one lane per socket, which tasks take in turn, or one
/// for the whole node. When all are used up it starts over, and tasks share.
struct Dealer<'a> {
    affinity: &'a TaskAffinity<'a>,
    each: usize,
    /// Threads passed over after a task, so that the next starts on a core of its own.
    gap: usize,
    /// With the threads that the step lacks, since a gap may fall on those.
    lanes: Vec<Vec<Thread>>,
    lane: usize,
    round: Round,
}

/// What has been handed out since the last start.
struct Round {
    cursors: Vec<usize>,
    threads_on_core: Vec<usize>,
    tasks_on_core: Vec<usize>,
    tasks_on_socket: Vec<usize>,
}

impl Round {
    fn new(node: &NodeShape) -> Self {
        let (by_socket, by_core) = (vec![0; node.sockets.len()], vec![0; node.cores.len()]);
        Self {
            cursors: by_socket.clone(),
            threads_on_core: by_core.clone(),
            tasks_on_core: by_core,
            tasks_on_socket: by_socket,
        }
    }
}

impl<'a> Dealer<'a> {
    fn new(affinity: &'a TaskAffinity, each: usize, grain: Grain) -> Self {
        let node = affinity.node;
        let lane = |socket: usize| {
            let threads = move |core: usize| {
                (0..node.cores[core].len()).map(move |index| Thread { socket, core, index })
            };
            node.sockets[socket].clone().flat_map(threads).collect_vec()
        };
        let mut lanes = (0..node.sockets.len()).map(lane).collect_vec();
        if affinity.distribution.fills_sockets_in_order() {
            lanes = vec![lanes.concat()];
        }
        let gap = match node.threads_per_core {
            _ if grain != Grain::Cores && affinity.tasks_per_core != Some(1) => 0,
            threads if each < threads => threads - each,
            threads => each % threads,
        };
        Self { affinity, each, gap, lanes, lane: 0, round: Round::new(node) }
    }

    fn next_task(&mut self) -> Vec<Thread> {
        let turns_every_thread = self.affinity.distribution.sockets == OverSockets::FullCyclic;
        let mut threads = Vec::new();
        for _ in 0..self.each {
            let thread = self.next_thread();
            self.round.threads_on_core[thread.core] += 1;
            threads.push(thread);
            if turns_every_thread {
                self.turn();
            }
        }
        if let Some(last) = threads.last() {
            self.round.tasks_on_core[last.core] += 1;
            self.round.tasks_on_socket[last.socket] += 1;
        }
        self.round.cursors[self.lane] += self.gap;
        if !turns_every_thread {
            self.turn();
        }
        threads
    }

    fn turn(&mut self) {
        self.lane = (self.lane + 1) % self.lanes.len();
    }

    /// Ends, because the step has a core, and no limit holds at the start of a round.
    fn next_thread(&mut self) -> Thread {
        let mut spent_lanes = 0;
        loop {
            let Some(&thread) = self.lanes[self.lane].get(self.round.cursors[self.lane]) else {
                self.turn();
                spent_lanes += 1;
                if spent_lanes == self.lanes.len() {
                    self.round = Round::new(self.affinity.node);
                }
                continue;
            };
            spent_lanes = 0;
            self.round.cursors[self.lane] += 1;
            if self.is_free(thread) {
                return thread;
            }
        }
    }

    fn is_free(&self, Thread { socket, core, .. }: Thread) -> bool {
        let (affinity, round) = (self.affinity, &self.round);
        let is_below = |used: usize, limit: Option<usize>| limit.is_none_or(|limit| used < limit);
        let per_socket =
            affinity.tasks_per_socket.filter(|_| affinity.distribution.fills_sockets_in_order());
        affinity.cores.binary_search(&core).is_ok()
            && is_below(round.threads_on_core[core], affinity.threads_per_core)
            && is_below(round.tasks_on_core[core], affinity.tasks_per_core)
            && is_below(round.tasks_on_socket[socket], per_socket)
    }
}
