//! Deals copies of a job to nodes, knowing only how many ranks each node has room for.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

/// The ranks that one copy has on one node.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub node: usize,
    pub ranks: u32,
}

/// For each copy, its parts in the order of their nodes.
pub type Dealt = Vec<Vec<Part>>;

#[derive(Clone, Copy)]
pub struct Dealer {
    pub copies: u32,
    /// Of one copy.
    pub ranks: u32,
    /// What a copy must have on each of its nodes but the last.
    pub per_node: Option<u32>,
    /// With nodes to spare, a copy takes its share of them, since its ranks then grow.
    pub spreads: bool,
    /// No node may stay empty, if that can be helped.
    pub fills: bool,
}

impl Dealer {
    /// Of nodes that each have this `room`, which is enough for a rank or for `per_node`.
    pub fn fewest_nodes(self, room: u32) -> u64 {
        let width = self.ranks.div_ceil(self.per_node.unwrap_or(room));
        let largest = self.per_node.unwrap_or(self.ranks.div_ceil(width));
        let apart = u64::from(self.copies.div_ceil(room / largest)) * u64::from(width);
        if width == 1 || self.per_node.is_some() {
            return apart;
        }
        let packed = self.end_to_end(&vec![room; apart as usize], width);
        packed.and_then(|dealt| Some(dealt.last()?.last()?.node as u64 + 1)).unwrap_or(apart)
    }

    /// Nothing if the copies do not fit at once.
    pub fn deal(self, rooms: &[u32]) -> Option<Dealt> {
        let is_wanted = |dealt: &Dealt| {
            !self.fills || dealt.iter().flatten().map(|it| it.node).unique().count() == rooms.len()
        };
        if let Some(each) = self.per_node {
            let counts = (0..self.ranks).step_by(each as usize).map(|at| each.min(self.ranks - at));
            let counts = counts.collect_vec();
            let bundled = self.in_bundles(rooms, &counts, each);
            let wrapped = || self.wrapping_round(rooms, &counts, each);
            return bundled.clone().filter(is_wanted).or_else(wrapped).or(bundled);
        }
        let fewest = self.ranks.div_ceil(rooms.iter().copied().max().filter(|&it| it > 0)?);
        let share = if self.spreads { rooms.len() as u32 / self.copies } else { 0 };
        let width = share.clamp(fewest, self.ranks);
        let counts = (0..width).map(|at| (self.ranks + width - 1 - at) / width).collect_vec();
        self.in_bundles(rooms, &counts, counts[0])
            .filter(is_wanted)
            .or_else(|| self.end_to_end(rooms, fewest).filter(is_wanted))
            .or_else(|| self.end_to_end(&share_out(self.copies * self.ranks, rooms)?, u32::MAX))
    }

    /// Whole copies share bundles of nodes, each with the same `counts` on them. A part takes the
    /// room of `largest` ranks.
    fn in_bundles(self, rooms: &[u32], counts: &[u32], largest: u32) -> Option<Dealt> {
        let usable = rooms.iter().positions(|&room| room >= largest).collect_vec();
        let bundles = usable.chunks_exact(counts.len()).collect_vec();
        let held = |bundle: &&[usize]| bundle.iter().map(|&node| rooms[node] / largest).min();
        let shares = share_out(self.copies, &bundles.iter().filter_map(held).collect_vec())?;
        let each = bundles.iter().zip(shares).flat_map(|(bundle, copies)| {
            let parts = bundle.iter().zip(counts).map(|(&node, &ranks)| Part { node, ranks });
            std::iter::repeat_n(parts.collect_vec(), copies as usize)
        });
        Some(each.collect())
    }

    /// For nodes that do not divide into bundles: each copy takes the next that have room.
    fn wrapping_round(self, rooms: &[u32], counts: &[u32], largest: u32) -> Option<Dealt> {
        let (mut left, mut next) = (rooms.iter().map(|room| room / largest).collect_vec(), 0);
        let copy = |_| {
            let open = (next..rooms.len()).chain(0..next).filter(|&node| left[node] > 0);
            let nodes = open.take(counts.len()).collect_vec();
            next = nodes.get(counts.len() - 1)? + 1;
            nodes.iter().for_each(|&node| left[node] -= 1);
            let parts = nodes.into_iter().sorted().zip(counts);
            Some(parts.map(|(node, &ranks)| Part { node, ranks }).collect())
        };
        (0..self.copies).map(copy).collect()
    }

    /// Each copy begins where the last one ended, unless it would then lie on more than `width` nodes.
    fn end_to_end(self, rooms: &[u32], width: u32) -> Option<Dealt> {
        let from = |first: usize, taken: u32| {
            let (mut parts, mut left) = (Vec::new(), self.ranks);
            for (node, &room) in rooms.iter().enumerate().skip(first) {
                let ranks = left.min(if node == first { room - taken } else { room });
                parts.extend((ranks > 0).then_some(Part { node, ranks }));
                left -= ranks;
                if left == 0 {
                    return Some(parts);
                }
            }
            None
        };
        let (mut node, mut taken) = (0, 0);
        let copy = |_| {
            let mut parts = from(node, taken)?;
            if parts.len() > width as usize && taken > 0 {
                parts = from(node + 1, 0)?;
            }
            let last = *parts.last()?;
            taken = last.ranks + if last.node == node { taken } else { 0 };
            node = last.node;
            Some(parts)
        };
        (0..self.copies).map(copy).collect()
    }
}

/// One to each bin in turn, and then each to the bin that it leaves the least full. Nothing if they
/// have too little room.
fn share_out(things: u32, rooms: &[u32]) -> Option<Vec<u32>> {
    let mut shares = vec![0; rooms.len()];
    let mut open: BinaryHeap<_> =
        rooms.iter().positions(|&room| room > 0).map(|bin| Reverse((0, bin))).collect();
    for _ in 0..things {
        let Reverse((_, bin)) = open.pop()?;
        shares[bin] += 1;
        if shares[bin] < rooms[bin] {
            let fullness = (u64::from(shares[bin] + 1) << 32) / u64::from(rooms[bin]);
            open.push(Reverse((fullness, bin)));
        }
    }
    Some(shares)
}
