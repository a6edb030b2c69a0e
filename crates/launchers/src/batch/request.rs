//! What a job asks for, and the nodes that it gets for that.

use std::iter::repeat_n;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::hostlist::Host;
use rankplan_model::job::MAX_NODES;
use rankplan_model::plan::Machine;
use rankplan_model::source::{Place, Span};
use rankplan_model::units::{Mebibytes, TimeLimit};

use crate::call::{GrantedNode, Nodes};
use crate::launched::Launched;
use crate::scheduler::Submission;
use crate::surroundings::Guess;

/// `count` nodes that are asked for alike.
#[derive(Clone, Default)]
pub struct Chunk {
    pub count: u32,
    /// Nothing for the whole node.
    pub cpus: Option<u32>,
    /// Nothing for one on each of its cores.
    pub slots: Option<u32>,
    pub gpus: u32,
    pub memory: Option<Mebibytes>,
    pub host: Option<Host>,
    pub place: Place,
    pub written: WrittenAmounts,
}

/// Where a chunk's amounts are written out, if they are.
#[derive(Clone, Default)]
pub struct WrittenAmounts {
    pub cpus: Option<Span>,
    pub gpus: Option<Span>,
    pub memory: Option<Span>,
}

/// CPUs that may lie on any nodes.
pub struct Packing {
    pub slots: u32,
    pub cpus_per_slot: u32,
    /// The most slots of a node, if the job sets that.
    pub slots_per_node: Option<u32>,
    pub place: Place,
}

#[derive(Default)]
pub struct Request {
    pub chunks: Vec<Chunk>,
    pub is_exclusive: bool,
    pub time: Option<(TimeLimit, Place)>,
    /// The script does not say how many nodes, and `chunks` has one for each kind.
    pub is_size_unknown: bool,
    /// What else `chunks` take for granted, as a clause.
    pub assumption: Option<&'static str>,
    /// The job may have a slot for each CPU, and not only those of `chunks`.
    pub may_have_more_slots: bool,
}

impl Packing {
    /// Full nodes first.
    pub fn chunks(&self, machine: &Machine) -> Vec<Chunk> {
        let fitting = core_count(machine) / self.cpus_per_slot.max(1);
        let each = self.slots_per_node.unwrap_or(fitting).max(1);
        let sizes = [(self.slots / each, each), (1, self.slots % each)];
        let chunks = sizes.into_iter().filter(|&(count, slots)| count > 0 && slots > 0);
        let chunk = |(count, slots): (u32, u32)| Chunk {
            count,
            cpus: Some(slots.saturating_mul(self.cpus_per_slot)),
            slots: Some(slots),
            place: self.place.clone(),
            ..Chunk::default()
        };
        chunks.map(chunk).collect()
    }
}

impl Request {
    pub fn node_count(&self) -> u32 {
        self.total(|_| 1)
    }

    /// Where the script leaves its number of nodes open, the user may have said it.
    pub fn take_stated_size(&mut self, submission: &Submission) {
        if let (true, [chunk], 1..) =
            (self.is_size_unknown, self.chunks.as_mut_slice(), submission.stated_nodes)
        {
            (chunk.count, self.is_size_unknown) = (submission.stated_nodes, false);
        }
    }

    /// The sum over all nodes.
    pub fn total(&self, of_node: impl Fn(&Chunk) -> u32) -> u32 {
        let each = self.chunks.iter().map(|chunk| chunk.count.saturating_mul(of_node(chunk)));
        each.fold(0, u32::saturating_add)
    }

    /// Nothing if the job has none, or is too large to follow.
    pub fn nodes(&self, machine: &Rc<Machine>, is_whole: bool) -> Option<Nodes> {
        let cores = machine.topology.threads_by_core();
        let slots = |chunk: &Chunk| chunk.slots.unwrap_or(cores.len() as u32);
        let is_followed = (1..=MAX_NODES).contains(&self.node_count())
            && self.total(slots) as usize <= 2 * Launched::MAX_RANKS;
        let each = self.chunks.iter().filter(|_| is_followed).flat_map(|chunk| {
            let taken = chunk.cpus.filter(|_| !is_whole).map_or(cores.len(), |cpus| cpus as usize);
            let cpus: CpuSet = cores.iter().take(taken.max(1)).flatten().copied().collect();
            repeat_n((chunk, cpus), chunk.count as usize)
        });
        let granted = each.enumerate().map(|(node, (chunk, cpus))| {
            let host = chunk.host.clone().unwrap_or_else(|| Host::stand_in(node));
            GrantedNode { host, slots: slots(chunk), cpus }
        });
        Some(Nodes { machine: machine.clone(), granted: granted.collect_vec() })
            .filter(|_| is_followed)
    }

    /// What `nodes` rest on. These schedulers may only count a job's CPUs, and confine it to none.
    pub fn guess(&self, nodes: &Nodes) -> Option<Guess> {
        let (mut otherwise, all) = (nodes.clone(), nodes.machine.topology.cpus());
        let is_part = nodes.granted.iter().any(|node| node.cpus != all);
        let cores = core_count(&nodes.machine);
        for node in &mut otherwise.granted {
            node.cpus.clone_from(&all);
            node.slots = if self.may_have_more_slots { node.slots.max(cores) } else { node.slots };
        }
        if self.is_size_unknown {
            otherwise = Guess::of_size(&otherwise).otherwise;
        }
        let clauses = [
            self.is_size_unknown.then_some("the job has one node"),
            self.assumption,
            is_part.then_some("the job is confined to the first cores of its nodes"),
        ];
        let assumptions = clauses.into_iter().flatten().collect_vec();
        let is_of_size = self.is_size_unknown;
        (!assumptions.is_empty()).then_some(Guess { assumptions, otherwise, is_of_size })
    }
}

fn core_count(machine: &Machine) -> u32 {
    machine.topology.threads_by_core().len() as u32
}
