//! Packs a few ranks onto a given number of nodes, by trying every way to fill one node after another.

use std::collections::HashSet;

use itertools::Itertools;

use super::demand::{Demand, Size};
use super::fractional::{TOLERANCE, cost};

/// The problem is NP-hard, so a search that has tried this many mixes gives up.
const MAX_MIXES_TRIED: usize = 200_000;

pub struct Search<'a> {
    /// Largest first.
    demands: &'a [Demand],
    node: Size,
    prices: &'a [f64],
    /// Ranks that are known not to fit so many nodes.
    hopeless: HashSet<(Vec<u32>, u32)>,
    tried: usize,
}

impl<'a> Search<'a> {
    pub fn new(demands: &'a [Demand], node: Size, prices: &'a [f64]) -> Self {
        Self { demands, node, prices, hopeless: HashSet::new(), tried: 0 }
    }

    /// The counts of each node, for the ranks that are `left` of each demand.
    pub fn pack(&mut self, left: Vec<u32>, nodes: u32) -> Option<Vec<Vec<u32>>> {
        let Some(largest) = left.iter().position(|&ranks| ranks > 0) else {
            return Some(Vec::new());
        };
        if !self.may_fit(&left, nodes) || !self.hopeless.insert((left.clone(), nodes)) {
            return None;
        }
        // Some node has a rank of the largest size, so let it be this one.
        let (mut counts, mut kept) = (Vec::new(), 0);
        while self.tried < MAX_MIXES_TRIED {
            self.tried += 1;
            counts.truncate(kept);
            let room = self.fill(&mut counts, &left);
            if counts[largest] == 0 {
                break;
            }
            let rest = left.iter().zip(&counts).map(|(left, taken)| left - taken).collect_vec();
            let is_full = (self.demands.iter().zip(&rest))
                .all(|(demand, &ranks)| ranks == 0 || room.holds(demand.size) == 0);
            if is_full && let Some(mut others) = self.pack(rest, nodes - 1) {
                others.push(counts);
                return Some(others);
            }
            // Fewer of the smallest would only leave a gap.
            kept = 1 + counts[..counts.len() - 1].iter().rposition(|&count| count > 0)?;
            counts[kept - 1] -= 1;
        }
        None
    }

    /// Adds as many ranks as fit of each size that `counts` does not have yet. Returns the room left.
    fn fill(&self, counts: &mut Vec<u32>, left: &[u32]) -> Size {
        let mut room = self.node;
        for (index, demand) in self.demands.iter().enumerate() {
            if index == counts.len() {
                counts.push(room.holds(demand.size).min(left[index]));
            }
            room = room.without(demand.size, counts[index]);
        }
        room
    }

    fn may_fit(&self, left: &[u32], nodes: u32) -> bool {
        let has_enough = |part: fn(Size) -> usize| {
            let each = self.demands.iter().zip(left);
            let needed: usize =
                each.map(|(demand, &ranks)| part(demand.size) * ranks as usize).sum();
            needed <= part(self.node) * nodes as usize
        };
        has_enough(|size| size.units)
            && has_enough(|size| size.gpus)
            && cost(self.prices, left) <= f64::from(nodes) * (1.0 + TOLERANCE)
    }
}
