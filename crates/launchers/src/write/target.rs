//! A plan that is to be written for a launcher, and the patterns in it that launchers can say.

use std::path::Path;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist::Host;
use rankplan_model::plan::{Binding, Layout, Plan};
use rankplan_model::release::{Library, Mpi};

/// Where the names of a job's nodes come from.
#[derive(Clone, Copy, Debug)]
pub enum Hosts<'a> {
    /// The user named them.
    Listed(&'a [Host]),
    /// The scheduler has granted them.
    Granted(&'a [Host]),
    /// A scheduler will grant them.
    Pending,
    /// Nobody has said.
    Unknown,
}

impl<'a> Hosts<'a> {
    pub fn names(self) -> Option<&'a [Host]> {
        match self {
            Self::Listed(hosts) | Self::Granted(hosts) => Some(hosts),
            Self::Pending | Self::Unknown => None,
        }
    }
}

/// A plan, and where it is to start.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub plan: &'a Plan,
    pub mpi: Mpi,
    /// The launcher's, if it is not to be called by its usual name.
    pub executable: Option<&'a Path>,
    pub hosts: Hosts<'a>,
    /// How a launcher that serves any MPI is to start this one.
    pub mpi_plugin: Option<&'a str>,
    /// Whether something of ours runs in each rank, and can bind where the launcher cannot.
    pub can_wrap: bool,
}

impl<'a> Target<'a> {
    pub fn guesses_numbers(&self) -> bool {
        self.plan.machines.iter().any(|machine| machine.topology.guesses_numbers())
    }

    pub fn has_gpus(&self) -> bool {
        self.plan.bindings().any(|rank| !rank.gpus.is_empty())
    }

    /// The ranks of the node that has most.
    pub fn fullest(&self) -> u32 {
        self.plan.nodes.iter().map(|run| run.ranks).max().unwrap_or(0)
    }

    /// The GPUs to ask for on nodes of one kind: all if its ranks use any, since under device
    /// cgroups a subset is renumbered.
    pub fn gpus_to_ask(&self, machine: usize) -> Option<usize> {
        let layouts = self.plan.layouts.iter().filter(|layout| layout.machine == machine);
        let is_used = layouts.flat_map(|layout| &layout.ranks).any(|rank| !rank.gpus.is_empty());
        is_used.then(|| self.gpus_present(machine))
    }

    pub(crate) fn gpus_present(&self, machine: usize) -> usize {
        self.plan.machines[machine].topology.job_gpus().map(|gpu| gpu.indexes.len()).sum()
    }

    /// The bindings by local rank, if one list of the system's CPU numbers serves every node.
    pub(crate) fn common_bindings(&self) -> Option<&'a [Binding]> {
        let lists = self.plan.layouts.iter().map(|layout| layout.ranks.as_slice());
        let longest = lists.clone().max_by_key(|list| list.len())?;
        let agrees = |list: &[Binding]| list.iter().zip(longest).all(|(a, b)| a.cpus == b.cpus);
        let list = &longest[..self.fullest() as usize];
        // A launcher may refuse a mask outside a node's grant even if no rank there would use it.
        let cpus = CpuSet::union_of(list.iter().map(|rank| &rank.cpus));
        let is_granted = |layout: &Layout| {
            cpus.is_subset(&self.plan.topology_of(layout).cpus().without(&layout.reserved))
        };
        let serves = lists.into_iter().all(agrees) && self.plan.layouts.iter().all(is_granted);
        let applies = self.plan.order.local_ranks_follow_world_ranks() && !self.guesses_numbers();
        (serves && applies).then_some(list)
    }

    /// The ranks of each node, if every node holds one stretch of ranks, in node order.
    pub(crate) fn blocks(&self) -> Option<impl Iterator<Item = u32> + 'a> {
        self.plan.order.fills_nodes_in_turn().then(|| self.plan.each_node().map(|run| run.ranks))
    }

    /// Whether the ranks come back to a node that they have left. Those of one copy never do.
    pub fn returns_to_nodes(&self) -> bool {
        self.plan.copies == 1 && !self.plan.order.turns().map(|turn| turn.node).dedup().all_unique()
    }

    /// For a `launcher` that then does not tell the MPI which ranks share a node.
    pub(crate) fn scattered(&self, launcher: &str) -> Finding {
        let library = self.mpi.library;
        Code::LauncherLimit
            .warning(format!("in this order, {launcher} tells {library} that ranks of one node are on different ones"))
            .detail("they then talk through the network's layer, and a split by node parts them")
            .advice(match library {
                Library::Intel => "use --launcher mpirun",
                _ => "let `rankplan tune` time it against --keep-order, or use srun with an MPI that is built with PMIx",
            })
    }

    /// Whether nodes fill in order with the same count, and only the last is short: 16/16/3.
    pub(crate) fn fills_in_order(&self) -> bool {
        let (full_nodes, full) = (self.plan.node_count() as usize - 1, self.fullest());
        self.blocks().is_some_and(|counts| counts.take(full_nodes).all(|count| count == full))
    }

    /// Whether the counts differ by at most one, the fuller nodes first: 12/11/11.
    pub(crate) fn spreads_evenly(&self) -> bool {
        let least = self.fullest() - 1;
        self.blocks()
            .is_some_and(|counts| counts.tuple_windows().all(|(a, b)| a >= b && b >= least))
    }
}
