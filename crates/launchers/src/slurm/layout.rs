//! Which node each task of a step runs on.

use std::iter::repeat_n;

use itertools::Itertools;

use super::values::{Distribution, OverNodes};

/// The node of each task. `room` is how many tasks each node has CPUs for; more overflow evenly.
pub fn nodes_of_tasks(distribution: Distribution, room: &[usize], tasks: usize) -> Vec<usize> {
    match distribution.nodes {
        OverNodes::Cyclic => {
            let overflow = tasks.saturating_sub(room.iter().sum()).div_ceil(room.len());
            deal(&room.iter().map(|room| room + overflow).collect_vec(), 1, tasks)
        }
        OverNodes::Plane(size) => deal(&counts(room, size, tasks), size, tasks),
        OverNodes::Block | OverNodes::Arbitrary => {
            let counts = counts(room, if distribution.pack { tasks } else { 1 }, tasks);
            counts.into_iter().enumerate().flat_map(|(node, count)| repeat_n(node, count)).collect()
        }
    }
}

/// How many tasks each node gets: one, and then `at_once` in turn while there is room.
pub fn counts(room: &[usize], at_once: usize, tasks: usize) -> Vec<usize> {
    let mut counts = (0..room.len()).map(|node| usize::from(node < tasks)).collect_vec();
    let mut left = tasks.saturating_sub(room.len());
    for (count, &room) in counts.iter_mut().zip(room) {
        let rest_of_turn = left.min(at_once.min(room).saturating_sub(1));
        *count += rest_of_turn;
        left -= rest_of_turn;
    }
    let free =
        room.iter().zip(&counts).map(|(room, count)| room.saturating_sub(*count)).collect_vec();
    let within_room = deal(&free, at_once, left);
    let overflow = (0..room.len()).cycle().take(left - within_room.len());
    within_room.into_iter().chain(overflow).for_each(|node| counts[node] += 1);
    counts
}

/// Deals up to `tasks` around the nodes, `at_once` to each that is not yet full.
fn deal(room: &[usize], at_once: usize, tasks: usize) -> Vec<usize> {
    let mut open = room.iter().copied().enumerate().collect_vec();
    let mut dealt = Vec::new();
    while dealt.len() < tasks && !open.is_empty() {
        open.retain_mut(|(node, room)| {
            let hand = at_once.min(*room).min(tasks - dealt.len());
            dealt.extend(repeat_n(*node, hand));
            *room -= hand;
            *room > 0
        });
    }
    dealt
}
