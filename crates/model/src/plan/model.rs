//! The plan itself, and its nodes.

use std::collections::HashMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::layout::{Binding, Layout, Machine};
use super::order::RankOrder;
use crate::cpuset::RankSet;
use crate::topology::Topology;

const MAX_RANGES_NAMED: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Plan {
    pub machines: Vec<Rc<Machine>>,
    pub layouts: Vec<Layout>,
    /// The nodes in order, run-length encoded.
    pub nodes: Vec<NodeRun>,
    /// The node and local rank of each rank.
    pub order: RankOrder,
    /// The ranks are those of so many MPI jobs of equal size, one after another. From format version 3.
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub copies: u32,
}

fn one() -> u32 {
    1
}

fn is_one(count: &u32) -> bool {
    *count == 1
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
    /// Builds a plan from the layout of each node, which has as many ranks as `order` gives it.
    pub fn from_nodes(
        machines: Vec<Rc<Machine>>,
        nodes: impl IntoIterator<Item = Layout>,
        order: RankOrder,
    ) -> Self {
        Self::from_runs(machines, nodes.into_iter().map(|layout| (1, layout)), order)
    }

    /// The same from runs of nodes that are alike, each a count and a layout.
    pub fn from_runs(
        machines: Vec<Rc<Machine>>,
        runs: impl IntoIterator<Item = (u32, Layout)>,
        order: RankOrder,
    ) -> Self {
        let mut plan = Self { machines, layouts: Vec::new(), nodes: Vec::new(), order, copies: 1 };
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
    pub fn each_node(&self) -> impl Iterator<Item = NodeRun> + Clone {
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

    /// `node 2`, or `nodes 0-63`. Of scattered nodes it names the first few.
    pub fn label(&self) -> String {
        let (count, list) = (self.nodes.len(), self.nodes.to_string());
        match list.match_indices(',').nth(MAX_RANGES_NAMED - 1) {
            Some((end, _)) => format!("nodes {},... ({count} in all)", &list[..end]),
            None => format!("node{} {list}", if count == 1 { "" } else { "s" }),
        }
    }

    pub fn first_node(&self) -> u32 {
        self.nodes.first().unwrap_or(0)
    }
}
