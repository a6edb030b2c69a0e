//! The order of ranks and the layouts together: which binding each rank has.

use std::mem;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::layout::{Binding, Layout};
use super::model::Plan;
use super::order::{Position, RankOrder};

/// Up to this many bindings cost too little to be worth other local ranks than a launcher's.
const FEW_BINDINGS: usize = 4096;

/// Where one rank runs.
#[derive(Clone, Copy, Debug)]
pub struct Seat<'a> {
    pub rank: u32,
    pub node: u32,
    pub local_rank: u32,
    pub binding: &'a Binding,
}

/// `nodes` nodes in a row each take the next `ranks_each` ranks, and bind them alike: from
/// index `first_binding` of [`Plan::bindings`] on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deal {
    pub first_node: u32,
    pub nodes: u32,
    pub ranks_each: u32,
    pub first_binding: usize,
}

impl Deal {
    pub fn ranks(self) -> u32 {
        self.nodes * self.ranks_each
    }
}

impl Plan {
    /// Nothing for a rank outside the job.
    pub fn seat(&self, rank: u32) -> Option<Seat<'_>> {
        let position = self.order.position(rank)?;
        Some(self.seat_in(self.each_node().nth(position.node as usize)?.layout, rank, position))
    }

    /// Every rank in order, without holding them all.
    pub fn seats(&self) -> impl Iterator<Item = Seat<'_>> {
        let layouts = self.each_node().map(|run| run.layout as u32).collect_vec();
        (0..).zip(self.order.positions()).map(move |(rank, position)| {
            self.seat_in(layouts[position.node as usize] as usize, rank, position)
        })
    }

    fn seat_in(&self, layout: usize, rank: u32, position: Position) -> Seat<'_> {
        let Position { node, local_rank } = position;
        Seat { rank, node, local_rank, binding: &self.layouts[layout].ranks[local_rank as usize] }
    }

    /// The world ranks of a node, by local rank.
    pub fn ranks_on(&self, node: u32) -> Vec<u32> {
        self.order.ranks_on(node)
    }

    /// The same for every node.
    pub fn ranks_by_node(&self) -> Vec<Vec<u32>> {
        let mut rows = self.each_node().map(|run| vec![0; run.ranks as usize]).collect_vec();
        for (rank, Position { node, local_rank }) in (0..).zip(self.order.positions()) {
            rows[node as usize][local_rank as usize] = rank;
        }
        rows
    }

    /// The same seats, numbered node by node.
    pub fn in_sequence(&self) -> Self {
        let nodes = (0..).zip(self.each_node());
        let nodes = nodes.flat_map(|(node, run)| std::iter::repeat_n(node, run.ranks as usize));
        Self { order: RankOrder::from_nodes(nodes), ..self.clone() }
    }

    /// Each layout's first index in [`Self::bindings`].
    pub(super) fn first_bindings(&self) -> Vec<usize> {
        let sizes = self.layouts.iter().map(|layout| layout.ranks.len());
        sizes.scan(0, |next, size| Some(mem::replace(next, *next + size))).collect()
    }

    /// Every rank in order, as many at a time as one loop can write.
    pub fn deals(&self) -> impl Iterator<Item = Deal> {
        let of_layout = self.first_bindings();
        let of_node = self.each_node().map(|run| of_layout[run.layout]).collect_vec();
        let turns = self.order.turns().map(move |turn| Deal {
            first_node: turn.node,
            nodes: 1,
            ranks_each: turn.ranks,
            first_binding: of_node[turn.node as usize] + turn.first_local_rank as usize,
        });
        turns.coalesce(|a, b| {
            let continues = Deal { first_node: a.first_node + a.nodes, nodes: 1, ..a } == b;
            if continues { Ok(Deal { nodes: a.nodes + 1, ..a }) } else { Err((a, b)) }
        })
    }

    /// Nodes that hand out the same CPUs in different orders each have a layout of their own, so a
    /// large job in no order has a binding for every rank. This gives such nodes one layout, by
    /// numbering local ranks in the order of their CPUs. Every rank keeps its node and binding.
    pub fn with_shared_layouts(self) -> Self {
        let bindings = self.bindings().count();
        let shared = (bindings > FEW_BINDINGS).then(|| self.in_order_of_cpus()).flatten();
        shared.filter(|shared| shared.bindings().count() <= bindings / 2).unwrap_or(self)
    }

    fn in_order_of_cpus(&self) -> Option<Self> {
        let mut nodes = vec![Vec::new(); self.node_count() as usize];
        self.seats().for_each(|seat| nodes[seat.node as usize].push(seat));
        for seats in &mut nodes {
            seats.sort_by(|a, b| a.binding.cpus.iter().cmp(b.binding.cpus.iter()));
        }
        let ranks = nodes.iter().map(|seats| seats.iter().map(|seat| seat.rank).collect());
        let layouts = self.each_node().zip(&nodes).map(|(run, seats)| {
            let Layout { machine, ref reserved, unit, .. } = self.layouts[run.layout];
            let ranks = seats.iter().map(|seat| seat.binding.clone()).collect();
            Layout { machine, reserved: reserved.clone(), unit, ranks }
        });
        Some(Self::from_nodes(self.machines.clone(), layouts, RankOrder::from_ranks(ranks).ok()?))
    }
}
