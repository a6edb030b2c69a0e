//! Improves a cut in two by moving single vertices, after Fiduccia and Mattheyses (1982).

use std::collections::BinaryHeap;

use crate::graph::{Graph, Links, Vertex};
use crate::search::Search;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Left,
    Right,
}

impl Side {
    fn other(self) -> Self {
        match self {
            Self::Left => Self::Right,
            Self::Right => Self::Left,
        }
    }
}

/// Lower is better, and balance comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Score {
    imbalance: i64,
    cut: i64,
}

pub(crate) struct Halves<'a> {
    graph: &'a Graph,
    sizes: &'a [u32],
    sides: Vec<Side>,
    /// How much the cut shrinks if a vertex changes sides.
    gains: Vec<i64>,
    /// The gain of a vertex with no link across.
    least_gains: Vec<i64>,
    cut: i64,
    /// How much more the left holds than it should.
    surplus: i64,
    /// The surplus that large vertices make unavoidable. It is 0 in the finest graph.
    tolerance: i64,
}

const MOST_PASSES: usize = 8;

impl<'a> Halves<'a> {
    pub fn new(graph: &'a Graph, sizes: &'a [u32], sides: Vec<Side>, left: usize) -> Self {
        let mut gains = vec![0; sides.len()];
        let mut least_gains = vec![0; sides.len()];
        let (mut twice_the_cut, mut surplus) = (0, -(left as i64));
        for (vertex, &side) in sides.iter().enumerate() {
            let mut across = 0;
            for (other, weight) in graph.links_of(vertex as Vertex) {
                least_gains[vertex] -= weight as i64;
                if sides[other as usize] != side {
                    across += weight as i64;
                }
            }
            gains[vertex] = least_gains[vertex] + 2 * across;
            twice_the_cut += across;
            if side == Side::Left {
                surplus += i64::from(sizes[vertex]);
            }
        }
        Self {
            graph,
            sizes,
            sides,
            gains,
            least_gains,
            cut: twice_the_cut / 2,
            surplus,
            tolerance: sizes.iter().max().map_or(0, |&size| i64::from(size) - 1),
        }
    }

    /// A left side that has grown from one vertex, since refining first restores the balance.
    pub fn grown(graph: &'a Graph, sizes: &'a [u32], left: usize, search: &mut Search) -> Self {
        let mut sides = vec![Side::Right; sizes.len()];
        sides[search.below(sizes.len())] = Side::Left;
        let mut halves = Self::new(graph, sizes, sides, left);
        halves.refine(search);
        halves
    }

    pub fn score(&self) -> Score {
        Score { imbalance: (self.surplus.abs() - self.tolerance).max(0), cut: self.cut }
    }

    pub fn into_sides(self) -> Vec<Side> {
        self.sides
    }

    pub fn refine(&mut self, search: &mut Search) {
        search.spend(self.graph.size());
        for _ in 0..MOST_PASSES {
            if !self.pass(search) {
                break;
            }
        }
    }

    /// Moves the best vertex again and again, even at a loss, and then returns to the best state seen.
    fn pass(&mut self, search: &mut Search) -> bool {
        let count = self.sides.len();
        search.spend(count);
        let mut border: Vec<Vertex> = (0..count as Vertex)
            .filter(|&vertex| self.gains[vertex as usize] > self.least_gains[vertex as usize])
            .collect();
        search.shuffle(&mut border);
        let mut queue = Queue::new(count);
        for vertex in border {
            queue.offer(self, vertex);
        }

        // With some slack, two or three vertices can cross together.
        let slack = search.below(3) as i64;
        let patience = (count / 4).clamp(8, 40) + count.isqrt();
        let mut moves = Vec::new();
        let (mut best, mut kept) = (self.score(), 0);
        while best.imbalance > 0 || moves.len() - kept < patience {
            let allowed = self.tolerance + if best.imbalance == 0 { slack } else { 0 };
            let Some(vertex) = queue.take_best(self, allowed) else {
                break;
            };
            self.flip(vertex);
            moves.push(vertex);
            for (other, _) in self.graph.links_of(vertex) {
                queue.offer(self, other);
                search.spend(2);
            }
            if self.score() < best {
                (best, kept) = (self.score(), moves.len());
            }
        }
        for &vertex in &moves[kept..] {
            self.flip(vertex);
        }
        kept > 0
    }

    fn flip(&mut self, vertex: Vertex) {
        let index = vertex as usize;
        let side = self.sides[index].other();
        self.sides[index] = side;
        self.cut -= self.gains[index];
        self.gains[index] = -self.gains[index];
        let size = i64::from(self.sizes[index]);
        self.surplus += if side == Side::Left { size } else { -size };
        for (other, weight) in self.graph.links_of(vertex) {
            let change = 2 * weight as i64;
            let joined = self.sides[other as usize] == side;
            self.gains[other as usize] += if joined { -change } else { change };
        }
    }
}

/// The vertices that have not moved in a pass, by gain. Among equals the latest comes first, which
/// keeps the moves together.
struct Queue {
    /// For each side: gain, time of the offer, vertex. Outdated entries are dropped when they come up.
    heaps: [BinaryHeap<(i64, u32, Vertex)>; 2],
    moved: Vec<bool>,
    offers: u32,
}

impl Queue {
    fn new(count: usize) -> Self {
        Self { heaps: Default::default(), moved: vec![false; count], offers: 0 }
    }

    fn offer(&mut self, halves: &Halves, vertex: Vertex) {
        let index = vertex as usize;
        if !self.moved[index] {
            self.offers += 1;
            let entry = (halves.gains[index], self.offers, vertex);
            self.heaps[halves.sides[index] as usize].push(entry);
        }
    }

    fn best_gain(&mut self, halves: &Halves, side: Side) -> Option<i64> {
        let heap = &mut self.heaps[side as usize];
        while let Some(&(gain, _, vertex)) = heap.peek() {
            if !self.moved[vertex as usize] && halves.gains[vertex as usize] == gain {
                return Some(gain);
            }
            heap.pop();
        }
        None
    }

    /// The next vertex to move. It leaves the fuller side if the surplus is more than is `allowed`.
    fn take_best(&mut self, halves: &Halves, allowed: i64) -> Option<Vertex> {
        let side = if halves.surplus > allowed {
            Side::Left
        } else if halves.surplus < -allowed {
            Side::Right
        } else if self.best_gain(halves, Side::Left) >= self.best_gain(halves, Side::Right) {
            Side::Left
        } else {
            Side::Right
        };
        if self.best_gain(halves, side).is_none() {
            // The side has no border left, as in a graph of separate pieces.
            for vertex in 0..halves.sides.len() {
                if halves.sides[vertex] == side {
                    self.offer(halves, vertex as Vertex);
                }
            }
        }
        let (_, _, vertex) = self.heaps[side as usize].pop()?;
        self.moved[vertex as usize] = true;
        Some(vertex)
    }
}
