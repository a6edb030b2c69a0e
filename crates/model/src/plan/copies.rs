//! A plan of several MPI jobs, and each of them by itself.

use std::borrow::Cow;
use std::ops::Range;

use itertools::Itertools;

use super::layout::{Binding, Layout};
use super::model::Plan;
use super::order::{Block, RankOrder, Turn};

/// Tells each rank the number of its copy.
pub const COPY_VARIABLE: &str = "RANKPLAN_COPY";
/// Stands for that number in the program's words.
pub const COPY_PLACEHOLDER: &str = "{copy}";

/// One copy as a job of its own.
pub struct CopyPlan {
    /// It has all machines of the whole plan, so that they keep their indexes.
    pub plan: Plan,
    /// For each of its nodes, which of the whole plan's that is.
    pub nodes: Vec<u32>,
}

/// `1 copy`, or `4 copies`.
pub fn copies_named(copies: u32) -> String {
    format!("{copies} {}", if copies == 1 { "copy" } else { "copies" })
}

impl Plan {
    /// The size of each `MPI_COMM_WORLD`.
    pub fn ranks_per_copy(&self) -> u32 {
        self.rank_count() / self.copies
    }

    /// One MPI job, which stands for all.
    pub fn first_copy(&self) -> Cow<'_, Self> {
        let first = (self.copies > 1).then(|| self.each_copy().next()).flatten();
        first.map_or(Cow::Borrowed(self), |copy| Cow::Owned(copy.plan))
    }

    /// Only for a plan of several copies, each of which has one stretch of ranks on each of its nodes.
    pub fn each_copy(&self) -> impl Iterator<Item = CopyPlan> {
        let layouts = self.each_node().map(|run| run.layout).collect_vec();
        self.parts_by_copy().map(move |parts| {
            let own = parts.iter().map(|part| {
                let Layout { machine, reserved, unit, ranks } =
                    &self.layouts[layouts[part.node as usize]];
                let alone = |rank: &Binding| Binding { local_copy: 0, ..rank.clone() };
                let ranks = ranks[local_ranks(*part)].iter().map(alone).collect();
                Layout { machine: *machine, reserved: reserved.clone(), unit: *unit, ranks }
            });
            let mut plan = Self::from_nodes(self.machines.clone(), own, RankOrder::default());
            let blocks = plan.nodes.iter().scan(0, |next, run| {
                let first_node = std::mem::replace(next, *next + run.count);
                Some(Block { first_node, nodes: run.count, ranks_each: run.ranks, repeat: 1 })
            });
            plan.order = RankOrder::from_blocks(blocks);
            CopyPlan { plan, nodes: parts.iter().map(|part| part.node).collect() }
        })
    }

    /// For each copy, its stretches of ranks.
    pub fn parts_by_copy(&self) -> impl Iterator<Item = Vec<Turn>> {
        let (size, mut turns, mut rest) = (self.ranks_per_copy(), self.order.turns(), None);
        (0..self.copies).map(move |_| {
            let (mut parts, mut left) = (Vec::new(), size);
            while left > 0
                && let Some(turn) = rest.take().or_else(|| turns.next())
            {
                let ranks = turn.ranks.min(left);
                parts.push(Turn { ranks, ..turn });
                let first_local_rank = turn.first_local_rank + ranks;
                rest = Some(Turn { first_local_rank, ranks: turn.ranks - ranks, ..turn })
                    .filter(|rest| rest.ranks > 0);
                left -= ranks;
            }
            parts
        })
    }

    /// Whether the ranks divide into the copies as the bindings say. The rest must be sound.
    pub(super) fn has_sound_copies(&self) -> bool {
        if self.copies == 1 {
            return self.bindings().all(|rank| rank.local_copy == 0);
        }
        let layouts = self.each_node().map(|run| run.layout).collect_vec();
        let mut met = vec![0; layouts.len()];
        let mut is_next_on_node = |part: &Turn| {
            let node = part.node as usize;
            met[node] += 1;
            let ranks = &self.layouts[layouts[node]].ranks[local_ranks(*part)];
            ranks.iter().all(|rank| rank.local_copy == met[node] - 1)
        };
        (1..=self.rank_count().min(crate::job::MAX_COPIES)).contains(&self.copies)
            && self.rank_count().is_multiple_of(self.copies)
            && self.parts_by_copy().all(|parts| {
                parts.iter().map(|part| part.node).all_unique()
                    && parts.iter().all(&mut is_next_on_node)
            })
    }
}

impl Layout {
    /// The bindings of each of the node's copies.
    pub fn by_copy(&self) -> impl Iterator<Item = &[Binding]> {
        self.ranks.chunk_by(|a, b| a.local_copy == b.local_copy)
    }
}

fn local_ranks(part: Turn) -> Range<usize> {
    part.first_local_rank as usize..(part.first_local_rank + part.ranks) as usize
}
