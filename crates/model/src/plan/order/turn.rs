//! What every form of order gives.

use itertools::Itertools;

/// Where a rank is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub node: u32,
    /// Which binding of the node's layout the rank has.
    pub local_rank: u32,
}

/// The next `ranks` ranks are on `node`, and their local ranks count up from `first_local_rank`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    pub node: u32,
    pub first_local_rank: u32,
    pub ranks: u32,
}

impl Turn {
    /// The fewest turns that visit `positions` in order.
    pub(super) fn through(positions: impl Iterator<Item = Position>) -> impl Iterator<Item = Self> {
        let single =
            |Position { node, local_rank }| Self { node, first_local_rank: local_rank, ranks: 1 };
        positions.map(single).coalesce(|a, b| {
            let continues = a.node == b.node && a.first_local_rank + a.ranks == b.first_local_rank;
            if continues { Ok(Self { ranks: a.ranks + 1, ..a }) } else { Err((a, b)) }
        })
    }

    pub(super) fn positions(self) -> impl Iterator<Item = Position> {
        let local_ranks = self.first_local_rank..self.first_local_rank + self.ranks;
        local_ranks.map(move |local_rank| Position { node: self.node, local_rank })
    }
}
