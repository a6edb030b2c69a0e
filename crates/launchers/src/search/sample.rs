//! A few nodes that stand for all of a plan's, so that a trial costs the same for any number.

use itertools::Itertools;
use rankplan_model::plan::{Block, Layout, NodeRun, Plan, RankOrder};

use crate::plain::Shape;

/// Two nodes show how a launcher goes from one to the next.
const NODES_OF_A_RUN: u32 = 2;

/// A plan whose nodes all bind alike, and get their ranks in a way that launchers can be told.
pub struct Pattern<'a> {
    plan: &'a Plan,
    /// That of the fullest node. The others have its first ranks.
    layout: &'a Layout,
    /// Of nodes with as many ranks: one, or two with the fuller first.
    runs: Vec<NodeRun>,
    is_cyclic: bool,
}

impl<'a> Pattern<'a> {
    pub fn of(plan: &'a Plan) -> Option<Self> {
        let layout = plan.layouts.iter().max_by_key(|layout| layout.ranks.len())?;
        let binds_alike = |other: &Layout| {
            let mut pairs = other.ranks.iter().zip(&layout.ranks);
            other.machine == layout.machine
                && pairs.all(|(a, b)| (&a.cpus, &a.gpus) == (&b.cpus, &b.gpus))
        };
        let runs = plan.nodes.iter().map(|&run| NodeRun { layout: 0, ..run }).coalesce(|a, b| {
            if a.ranks == b.ranks {
                Ok(NodeRun { count: a.count + b.count, ..a })
            } else {
                Err((a, b))
            }
        });
        let runs = runs.take(3).collect_vec();
        let is_cyclic = !plan.order.is_sequential();
        let is_regular = match runs[..] {
            [only] => !is_cyclic || plan.order == cyclic(only),
            [first, second] => !is_cyclic && first.ranks > second.ranks,
            _ => false,
        };
        let pattern = Self { plan, layout, runs, is_cyclic };
        (is_regular && plan.layouts.iter().all(binds_alike)).then_some(pattern)
    }

    pub fn sample(&self) -> Plan {
        let few = |run: &NodeRun| NodeRun { count: run.count.min(NODES_OF_A_RUN), ..*run };
        self.on(self.runs.iter().map(few).collect())
    }

    /// The same plan for jobs of other sizes than the sample. None unless all nodes are full.
    pub fn resized(&self) -> Vec<Plan> {
        let ([only], false) = (self.runs.as_slice(), self.is_cyclic) else { return Vec::new() };
        let counts = (1..=NODES_OF_A_RUN + 1).filter(|&it| it != only.count.min(NODES_OF_A_RUN));
        counts.map(|count| self.on(vec![NodeRun { count, ..*only }])).collect()
    }

    /// The shape of the whole plan, from that of its sample.
    pub fn scale(&self, mut shape: Shape) -> Shape {
        (shape.nodes.value, shape.ranks.value) = (self.plan.node_count(), self.plan.rank_count());
        shape
    }

    fn on(&self, nodes: Vec<NodeRun>) -> Plan {
        let blocks = nodes.iter().scan(0, |next, run| {
            let first_node = std::mem::replace(next, *next + run.count);
            Some(Block { first_node, nodes: run.count, ranks_each: run.ranks, repeat: 1 })
        });
        Plan {
            machines: vec![self.plan.machines[self.layout.machine].clone()],
            layouts: vec![Layout { machine: 0, ..self.layout.clone() }],
            order: if self.is_cyclic { cyclic(nodes[0]) } else { RankOrder::from_blocks(blocks) },
            nodes,
            copies: 1,
        }
    }
}

fn cyclic(NodeRun { count, ranks, .. }: NodeRun) -> RankOrder {
    RankOrder::from_blocks([Block { first_node: 0, nodes: count, ranks_each: 1, repeat: ranks }])
}
