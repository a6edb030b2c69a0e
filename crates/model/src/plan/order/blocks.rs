//! The order of ranks as runs, which is how launchers deal them out.

use std::iter::repeat_n;
use std::mem;
use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::error::OrderError;
use super::turn::{Position, Turn};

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

impl Block {
    /// The blocks for the node of each rank.
    pub(super) fn encode(nodes: impl Iterator<Item = u32>) -> impl Iterator<Item = Self> {
        let turns = nodes.dedup_with_count().map(|(ranks, first_node)| Self {
            first_node,
            nodes: 1,
            ranks_each: ranks as u32,
            repeat: 1,
        });
        let rounds = turns.coalesce(|a, b| {
            let continues = a.ranks_each == b.ranks_each && a.node_range().end == b.first_node;
            if continues { Ok(Self { nodes: a.nodes + 1, ..a }) } else { Err((a, b)) }
        });
        rounds.coalesce(|a, b| {
            let repeats = Self { repeat: 1, ..a } == b;
            if repeats { Ok(Self { repeat: a.repeat + 1, ..a }) } else { Err((a, b)) }
        })
    }

    fn node_range(self) -> Range<u32> {
        self.first_node..self.first_node + self.nodes
    }

    fn ranks_in_a_round(self) -> u32 {
        self.nodes * self.ranks_each
    }

    fn ranks_on(self, node: u32) -> u32 {
        if self.node_range().contains(&node) { self.ranks_each * self.repeat } else { 0 }
    }
}

/// On each node, local ranks follow world ranks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Block>")]
pub struct Blocks(pub Vec<Block>);

impl Blocks {
    pub fn node_count(&self) -> u32 {
        self.0.iter().map(|block| block.node_range().end).max().unwrap_or(0)
    }

    /// Each block with its ranks.
    fn numbered(&self) -> impl Iterator<Item = (Block, Range<u32>)> {
        self.0.iter().scan(0, |next, &block| {
            let first = mem::replace(next, *next + block.ranks_in_a_round() * block.repeat);
            Some((block, first..*next))
        })
    }

    pub fn position(&self, rank: u32) -> Option<Position> {
        let (index, (block, ranks)) = self.numbered().find_position(|it| it.1.contains(&rank))?;
        let offset = rank - ranks.start;
        let (round, turn) = (offset / block.ranks_in_a_round(), offset / block.ranks_each);
        let node = block.first_node + turn % block.nodes;
        let earlier: u32 = self.0[..index].iter().map(|block| block.ranks_on(node)).sum();
        let local_rank = earlier + round * block.ranks_each + offset % block.ranks_each;
        Some(Position { node, local_rank })
    }

    pub fn ranks_on(&self, node: u32) -> Vec<u32> {
        let holders = self.numbered().filter(|(block, _)| block.node_range().contains(&node));
        let each = holders.flat_map(|(block, ranks)| {
            let first = ranks.start + (node - block.first_node) * block.ranks_each;
            let turns = (first..ranks.end).step_by(block.ranks_in_a_round() as usize);
            turns.flat_map(move |first| first..first + block.ranks_each)
        });
        each.collect()
    }

    pub fn ranks_per_node(&self) -> Vec<u32> {
        let mut counts = vec![0; self.node_count() as usize];
        for block in &self.0 {
            block.node_range().for_each(|node| counts[node as usize] += block.ranks_on(node));
        }
        counts
    }

    pub fn turns(&self) -> impl Iterator<Item = Turn> {
        let mut seated = vec![0; self.node_count() as usize];
        let visits = self.0.iter().flat_map(|block| {
            let nodes = repeat_n(block.node_range(), block.repeat as usize).flatten();
            nodes.map(|node| (node, block.ranks_each))
        });
        visits.map(move |(node, ranks)| {
            let seated = &mut seated[node as usize];
            Turn { node, first_local_rank: mem::replace(seated, *seated + ranks), ranks }
        })
    }
}

impl TryFrom<Vec<Block>> for Blocks {
    type Error = OrderError;

    fn try_from(blocks: Vec<Block>) -> Result<Self, OrderError> {
        let (mut ranks, mut nodes) = (0_u64, 0);
        for block in &blocks {
            let factors = [block.nodes, block.ranks_each, block.repeat].map(u64::from);
            if factors.contains(&0) {
                return Err(OrderError::EmptyBlock);
            }
            ranks = ranks.saturating_add(factors.into_iter().fold(1, u64::saturating_mul));
            nodes = nodes.max(u64::from(block.first_node) + u64::from(block.nodes));
        }
        OrderError::check_size(ranks, nodes).map(|()| Self(blocks))
    }
}
