//! Which node each task of a step runs on. The cost is by nodes, and not by tasks.

use itertools::Itertools;
use rankplan_model::plan::{Block, RankOrder};

use super::values::{Distribution, OverNodes};

/// The tasks of a step on its nodes.
pub struct TaskLayout {
    /// How many each node gets.
    pub counts: Vec<usize>,
    pub order: RankOrder,
}

/// Nodes take tasks in turn, `times` over.
struct Round {
    /// A node, and the tasks that it takes in its turn.
    turns: Vec<(usize, usize)>,
    times: usize,
}

impl TaskLayout {
    /// `room` is how many tasks each node has CPUs for; more overflow evenly.
    pub fn distributed(distribution: Distribution, room: &[usize], tasks: usize) -> Self {
        let rounds = match distribution.nodes {
            OverNodes::Cyclic => {
                let overflow = tasks.saturating_sub(room.iter().sum()).div_ceil(room.len());
                deal(&room.iter().map(|room| room + overflow).collect_vec(), 1, tasks)
            }
            OverNodes::Plane(size) => deal(&counts(room, size, tasks), size, tasks),
            OverNodes::Block | OverNodes::Arbitrary => {
                let counts = counts(room, if distribution.pack { tasks } else { 1 }, tasks);
                vec![Round { turns: counts.into_iter().enumerate().collect(), times: 1 }]
            }
        };
        let mut counts = vec![0; room.len()];
        add(&rounds, &mut counts);
        Self { counts, order: RankOrder::from_blocks(rounds.iter().flat_map(Round::blocks)) }
    }

    /// From the node of each task.
    pub fn listed(node_of_each_task: &[usize], nodes: usize) -> Self {
        let mut counts = vec![0; nodes];
        node_of_each_task.iter().for_each(|&node| counts[node] += 1);
        Self {
            counts,
            order: RankOrder::from_nodes(node_of_each_task.iter().map(|&node| node as u32)),
        }
    }
}

impl Round {
    fn blocks(&self) -> Vec<Block> {
        let alike = self.turns.chunk_by(|a, b| (a.0 + 1, a.1) == *b).map(|turns| Block {
            first_node: turns[0].0 as u32,
            nodes: turns.len() as u32,
            ranks_each: turns[0].1 as u32,
            repeat: 1,
        });
        let times = self.times as u32;
        match alike.collect_vec()[..] {
            [only] if only.nodes == 1 => {
                vec![Block { ranks_each: only.ranks_each * times, ..only }]
            }
            [only] => vec![Block { repeat: times, ..only }],
            ref several => several.repeat(self.times),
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
    add(&deal(&free, at_once, left), &mut counts);
    let overflow = left.saturating_sub(free.iter().sum());
    add(&deal(&vec![overflow; room.len()], 1, overflow), &mut counts);
    counts
}

fn add(rounds: &[Round], counts: &mut [usize]) {
    for round in rounds {
        round.turns.iter().for_each(|&(node, tasks)| counts[node] += tasks * round.times);
    }
}

/// Deals up to `tasks` around the nodes, `at_once` to each that is not yet full.
fn deal(room: &[usize], at_once: usize, mut tasks: usize) -> Vec<Round> {
    let mut open = room.iter().copied().enumerate().filter(|&(_, room)| room > 0).collect_vec();
    let mut rounds = Vec::new();
    while let Some(least) = open.iter().map(|&(_, room)| room).min().filter(|_| tasks > 0) {
        // Rounds are alike until a node fills up, or the tasks run out.
        let times = (least.min(tasks / open.len()) / at_once).max(1);
        let mut turns = Vec::new();
        open.retain_mut(|(node, room)| {
            let taken = at_once.min(*room).min(tasks);
            turns.extend((taken > 0).then_some((*node, taken)));
            *room -= taken * times;
            tasks -= taken * times;
            *room > 0
        });
        rounds.push(Round { turns, times });
    }
    rounds
}
