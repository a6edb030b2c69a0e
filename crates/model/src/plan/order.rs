//! The run-length map from ranks to nodes.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Binding, Plan};

/// The next ranks go to `nodes` nodes from `first_node` on, `ranks_each` at a time, `repeat`
/// times over. A block distribution is one of these, and so is a cyclic one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Block {
    pub first_node: u32,
    pub nodes: u32,
    pub ranks_each: u32,
    pub repeat: u32,
}

/// Where one rank runs.
#[derive(Clone, Copy, Debug)]
pub struct Seat<'a> {
    pub rank: u32,
    pub node: u32,
    pub local_rank: u32,
    pub binding: &'a Binding,
}

/// `nodes` nodes in a row each take the next `ranks_each` ranks, and bind them alike: from
/// position `first_binding` of [`Plan::bindings`] on.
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

    /// The position of a rank's binding, in time that does not grow with the number of nodes.
    pub fn binding_of(deals: &[Self], mut rank: u32) -> Option<usize> {
        for deal in deals {
            if rank < deal.ranks() {
                return Some(deal.first_binding + (rank % deal.ranks_each) as usize);
            }
            rank -= deal.ranks();
        }
        None
    }
}

impl Block {
    /// The order in which each rank is on the node given.
    pub fn encode(node_of_each_rank: impl IntoIterator<Item = u32>) -> Vec<Self> {
        blocks(node_of_each_rank.into_iter().map(|node| (node, 1)))
    }

    /// Each node in turn, with the number of ranks that it takes.
    fn turns(self) -> impl Iterator<Item = (u32, u32)> {
        let round =
            (self.first_node..self.first_node + self.nodes).map(move |n| (n, self.ranks_each));
        std::iter::repeat_n(round, self.repeat as usize).flatten()
    }

    fn holds(self, node: u32) -> bool {
        (self.first_node..self.first_node + self.nodes).contains(&node)
    }
}

/// Encodes a sequence of (node, ranks) turns.
pub(super) fn blocks(turns: impl Iterator<Item = (u32, u32)>) -> Vec<Block> {
    let turns = turns.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) });
    let rounds = turns
        .map(|(first_node, ranks_each)| Block { first_node, nodes: 1, ranks_each, repeat: 1 })
        .coalesce(|a, b| {
            let continues = a.ranks_each == b.ranks_each && a.first_node + a.nodes == b.first_node;
            if continues { Ok(Block { nodes: a.nodes + 1, ..a }) } else { Err((a, b)) }
        });
    let repeats = |a: Block, b| Block { repeat: 1, ..a } == b;
    rounds
        .coalesce(
            |a, b| {
                if repeats(a, b) { Ok(Block { repeat: a.repeat + 1, ..a }) } else { Err((a, b)) }
            },
        )
        .collect()
}

impl Plan {
    /// Each stretch of consecutive ranks on one node, as (node, ranks).
    pub fn turns(&self) -> impl Iterator<Item = (u32, u32)> {
        self.order.iter().flat_map(|block| block.turns())
    }

    /// The order of ranks, for those who know a rank by its number alone.
    pub fn deals(&self) -> Vec<Deal> {
        let sizes = self.layouts.iter().map(|layout| layout.ranks.len());
        let starts =
            sizes.scan(0, |next, size| Some(std::mem::replace(next, *next + size))).collect_vec();
        let mut next_binding = self.each_node().map(|run| starts[run.layout]).collect_vec();
        let turns = self.turns().map(|(first_node, ranks_each)| {
            let next = &mut next_binding[first_node as usize];
            let first_binding = std::mem::replace(next, *next + ranks_each as usize);
            Deal { first_node, nodes: 1, ranks_each, first_binding }
        });
        let continues =
            |a: Deal, b| Deal { first_node: a.first_node + a.nodes, nodes: 1, ..a } == b;
        turns
            .coalesce(|a, b| {
                if continues(a, b) { Ok(Deal { nodes: a.nodes + 1, ..a }) } else { Err((a, b)) }
            })
            .collect()
    }

    /// Every rank in order, without holding them all.
    pub fn seats(&self) -> impl Iterator<Item = Seat<'_>> {
        let mut nodes = self.each_node().map(|run| (run.layout as u32, 0)).collect_vec();
        let each_rank =
            self.turns().flat_map(|(node, ranks)| std::iter::repeat_n(node, ranks as usize));
        (0..).zip(each_rank).map(move |(rank, node)| {
            let (layout, seated) = &mut nodes[node as usize];
            let (layout, local_rank) = (*layout as usize, std::mem::replace(seated, *seated + 1));
            Seat {
                rank,
                node,
                local_rank,
                binding: &self.layouts[layout].ranks[local_rank as usize],
            }
        })
    }

    /// The world ranks of a node, by local rank.
    pub fn ranks_on(&self, node: u32) -> Vec<u32> {
        let mut ranks = Vec::new();
        let mut start = 0;
        for block in &self.order {
            let round = block.nodes * block.ranks_each;
            if block.holds(node) {
                let first = start + (node - block.first_node) * block.ranks_each;
                let turns = (0..block.repeat).map(|turn| first + turn * round);
                ranks.extend(turns.flat_map(|first| first..first + block.ranks_each));
            }
            start += round * block.repeat;
        }
        ranks
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Layout;

    #[test]
    fn a_cyclic_distribution_is_as_short_as_a_block_one() {
        let cyclic = blocks((0..1000).map(|rank| (rank % 4, 1)));
        assert_eq!(cyclic, [Block { first_node: 0, nodes: 4, ranks_each: 1, repeat: 250 }]);
    }

    proptest::proptest! {
        #![proptest_config(rankplan_testing::seeded(256))]
        #[test]
        fn every_rank_is_found_where_it_was_put(nodes in proptest::collection::vec(0..3u32, 0..30)) {
            // Each rank's binding is marked with its own number.
            let marked = |rank: usize| Binding { program: rank, ..Binding::default() };
            let layout = |node| Layout {
                machine: 0,
                reserved: Default::default(),
                unit: Default::default(),
                ranks: nodes.iter().positions(|&other| other == node).map(marked).collect(),
            };
            let plan = Plan::from_nodes(Vec::new(), (0..3).map(layout), nodes.iter().copied());
            let (bindings, deals) = (plan.bindings().collect_vec(), plan.deals());
            assert_eq!(plan.seats().map(|seat| seat.node).collect_vec(), nodes);
            for seat in plan.seats() {
                assert_eq!(seat.binding.program, seat.rank as usize);
                assert_eq!(plan.ranks_on(seat.node)[seat.local_rank as usize], seat.rank);
                assert_eq!(bindings[Deal::binding_of(&deals, seat.rank).unwrap()], seat.binding);
            }
            assert_eq!(Deal::binding_of(&deals, nodes.len() as u32), None);
        }
    }
}
