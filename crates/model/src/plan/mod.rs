//! The plan: which CPUs and devices each rank gets. It is all that placement and import hand on.
//!
//! Nodes that are alike share one [`Layout`], so a million ranks cost about what one node costs.

mod misfit;
mod order;
mod saved;
mod usage;

use std::collections::HashMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

pub use misfit::Misfit;
pub use order::{Block, Deal, Seat};
pub use saved::{SavedPlan, SavedPlanError};

use crate::cpuset::{CpuSet, RankSet};
use crate::job::Unit;
use crate::topology::{GpuId, Topology};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Plan {
    pub machines: Vec<Rc<Machine>>,
    pub layouts: Vec<Layout>,
    /// The nodes in order, run-length encoded.
    pub nodes: Vec<NodeRun>,
    /// Which node each rank is on. On a node, local ranks follow world ranks.
    pub order: Vec<Block>,
}

/// A kind of node, with the CPUs that the job is granted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Machine {
    pub name: String,
    pub topology: Topology,
}

impl Machine {
    /// The name of the machine when no topology was named.
    pub const THIS_HOST: &str = "this host";
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Layout {
    /// An index into [`Plan::machines`].
    pub machine: usize,
    /// CPUs that are granted but left unused on purpose.
    pub reserved: CpuSet,
    pub unit: Unit,
    /// By local rank.
    pub ranks: Vec<Binding>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Binding {
    pub cpus: CpuSet,
    /// The units in `cpus`, which is the rank's number of OpenMP threads.
    pub threads: u32,
    /// The launcher binds nothing: the rank has `cpus`, but Open MPI knows no place for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unbound: bool,
    /// Which of the job's programs the rank runs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub program: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gpus: Vec<GpuId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nics: Vec<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// `count` nodes in a row that each hold the first `ranks` ranks of a layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct NodeRun {
    pub count: u32,
    pub layout: usize,
    pub ranks: u32,
}

/// The nodes that have the same layout and the same number of ranks.
#[derive(Clone, Debug)]
pub struct NodeKind<'a> {
    pub machine: &'a Machine,
    pub layout: &'a Layout,
    /// The bindings in use, by local rank.
    pub ranks: &'a [Binding],
    pub nodes: RankSet,
}

impl Plan {
    /// Builds a plan from the layout of each node, and the node of each rank.
    pub fn from_nodes(
        machines: Vec<Rc<Machine>>,
        nodes: impl IntoIterator<Item = Layout>,
        node_of_each_rank: impl IntoIterator<Item = u32>,
    ) -> Self {
        let order = Block::encode(node_of_each_rank);
        Self::from_runs(machines, nodes.into_iter().map(|layout| (1, layout)), order)
    }

    /// The same from runs of nodes that are alike, each a count and a layout.
    pub fn from_runs(
        machines: Vec<Rc<Machine>>,
        runs: impl IntoIterator<Item = (u32, Layout)>,
        order: Vec<Block>,
    ) -> Self {
        let mut plan = Self { machines, layouts: Vec::new(), nodes: Vec::new(), order };
        let mut known: HashMap<Layout, usize> = HashMap::new();
        for (count, layout) in runs {
            let ranks = layout.ranks.len() as u32;
            let is_short_form_of = |full: &Layout| {
                (full.machine, &full.reserved, full.unit)
                    == (layout.machine, &layout.reserved, layout.unit)
                    && full.ranks.starts_with(&layout.ranks)
            };
            let previous = plan.nodes.last().map(|run| run.layout);
            let index = previous.filter(|&index| is_short_form_of(&plan.layouts[index]));
            let index = index.unwrap_or_else(|| {
                *known.entry(layout).or_insert_with_key(|layout| {
                    plan.layouts.push(layout.clone());
                    plan.layouts.len() - 1
                })
            });
            plan.push_nodes(NodeRun { count, layout: index, ranks });
        }
        plan
    }

    /// Appends nodes, joining them to the last run if they are like it.
    pub fn push_nodes(&mut self, run: NodeRun) {
        match self.nodes.last_mut() {
            Some(last) if (last.layout, last.ranks) == (run.layout, run.ranks) => {
                last.count += run.count
            }
            _ if run.count > 0 => self.nodes.push(run),
            _ => {}
        }
    }

    pub fn node_count(&self) -> u32 {
        self.nodes.iter().map(|run| run.count).sum()
    }

    pub fn rank_count(&self) -> u32 {
        self.nodes.iter().map(|run| run.count * run.ranks).sum()
    }

    pub fn program_count(&self) -> usize {
        self.bindings().map(|binding| binding.program + 1).max().unwrap_or(1)
    }

    pub fn topology_of(&self, layout: &Layout) -> &Topology {
        &self.machines[layout.machine].topology
    }

    /// Every binding of every layout.
    pub fn bindings(&self) -> impl Iterator<Item = &Binding> {
        self.layouts.iter().flat_map(|layout| &layout.ranks)
    }

    /// Each node's run, in node order.
    pub fn each_node(&self) -> impl Iterator<Item = NodeRun> {
        self.nodes.iter().flat_map(|&run| std::iter::repeat_n(run, run.count as usize))
    }

    /// The distinct kinds of node, in the order in which they first occur.
    pub fn kinds(&self) -> Vec<NodeKind<'_>> {
        let mut positions = HashMap::new();
        let mut kinds: Vec<(NodeRun, Vec<_>)> = Vec::new();
        let mut first = 0;
        for &run in &self.nodes {
            let position = *positions.entry((run.layout, run.ranks)).or_insert(kinds.len());
            if position == kinds.len() {
                kinds.push((run, Vec::new()));
            }
            kinds[position].1.push(first..=first + run.count - 1);
            first += run.count;
        }
        let describe = |(run, nodes): (NodeRun, Vec<_>)| {
            let layout = &self.layouts[run.layout];
            let (machine, ranks) =
                (&*self.machines[layout.machine], &layout.ranks[..run.ranks as usize]);
            NodeKind { machine, layout, ranks, nodes: RankSet::from_ranges(nodes) }
        };
        kinds.into_iter().map(describe).collect()
    }
}

impl NodeKind<'_> {
    pub fn topology(&self) -> &Topology {
        &self.machine.topology
    }

    /// `node 2`, or `nodes 0-63`.
    pub fn label(&self) -> String {
        format!("node{} {}", if self.nodes.len() == 1 { "" } else { "s" }, self.nodes)
    }

    pub fn first_node(&self) -> u32 {
        self.nodes.first().unwrap_or(0)
    }
}
