//! Which of the mapped seats gets which rank.

use std::collections::HashMap;

use itertools::Itertools;
use rankplan_model::level::Level;

use super::hardware::overlap;
use super::pool::Pool;
use super::seat::Seat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranking {
    /// Node after node, in the order of mapping.
    Slot,
    /// Object after object.
    Fill(Level),
    /// Node after node, taking turns among its objects.
    Turns(Level),
    /// Taking turns among the objects of all nodes.
    Span(Level),
}

impl Ranking {
    pub const BY_NODE: Self = Self::Span(Level::Node);

    pub fn level(self) -> Level {
        match self {
            Self::Slot => Level::Node,
            Self::Fill(level) | Self::Turns(level) | Self::Span(level) => level,
        }
    }

    /// Sorts seats from the order of mapping into that of ranks. Programs never mix, and
    /// `node_order` tells where each node of the pool comes.
    pub fn sort(self, seats: Vec<Seat>, pool: &Pool, node_order: &[usize]) -> Vec<Seat> {
        let mut turns_taken = HashMap::new();
        let keys = seats.iter().map(|seat| {
            // A seat that is mapped to something wider can take the turn of any object in it.
            let objects = pool.nodes[seat.node].hardware.objects(self.level()).iter();
            let touched = objects.positions(|object| overlap(object, &seat.locale)).collect_vec();
            let first = touched.first().copied().unwrap_or(0);
            let taken: &mut usize =
                turns_taken.entry((seat.program, seat.node, first)).or_default();
            let width = touched.len().max(1);
            let (turn, object) = (*taken / width, first + *taken % width);
            *taken += 1;

            let node = node_order[seat.node];
            match self {
                Self::Slot | Self::Fill(_) => [seat.program, node, first, 0],
                Self::Turns(_) => [seat.program, node, turn, object],
                Self::Span(_) => [seat.program, turn, node, object],
            }
        });
        let keyed = keys.collect_vec().into_iter().zip(seats);
        keyed.sorted_by_key(|&(key, _)| key).map(|(_, seat)| seat).collect()
    }
}
