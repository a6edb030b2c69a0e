//! Which ranks share a node, and who speaks for whom between nodes.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::RangeInclusive;

pub struct Cluster {
    pub rank: usize,
    /// The ranks of each node, in order. A node's first rank is its leader.
    nodes: Vec<Vec<usize>>,
    /// By rank.
    seats: Vec<Seat>,
    /// The fewest and the most ranks on a node.
    sizes: RangeInclusive<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seat {
    pub node: usize,
    pub local: usize,
}

/// One step in which this node deals with some ranks of another.
///
/// In a reduce-scatter or an allgather, each rank *owns* a part and has an *agent* on every other
/// node. The agent sends it that node's sum of the part, or takes the part and shares it there. So
/// a part crosses the network once for each node, and every rank of a node carries some of the load.
pub struct Relay<'a> {
    /// Local rank `i` is the agent of `owners[i]`.
    pub owners: &'a [usize],
    /// This rank's agent, if it acts in this step.
    pub agent: Option<usize>,
}

/// The positions that have each key, in the order in which the keys first occur.
pub fn group_by<K: Hash + Eq>(keys: impl IntoIterator<Item = (usize, K)>) -> Vec<Vec<usize>> {
    let (mut groups, mut numbers) = (Vec::<Vec<usize>>::new(), HashMap::new());
    for (position, key) in keys {
        let number = *numbers.entry(key).or_insert(groups.len());
        groups.resize_with(numbers.len(), Vec::new);
        groups[number].push(position);
    }
    groups
}

impl Cluster {
    /// Ranks with equal keys share a node.
    pub fn new<K: Hash + Eq>(rank: usize, keys: impl IntoIterator<Item = K>) -> Self {
        let nodes = group_by(keys.into_iter().enumerate());
        let mut seats = vec![Seat { node: 0, local: 0 }; nodes.iter().map(Vec::len).sum()];
        for (node, members) in nodes.iter().enumerate() {
            for (local, &member) in members.iter().enumerate() {
                seats[member] = Seat { node, local };
            }
        }
        let sizes = || nodes.iter().map(Vec::len);
        let sizes = sizes().min().unwrap_or(0)..=sizes().max().unwrap_or(0);
        Self { rank, nodes, seats, sizes }
    }

    pub fn size(&self) -> usize {
        self.seats.len()
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn largest_node(&self) -> usize {
        *self.sizes.end()
    }

    pub fn smallest_node(&self) -> usize {
        *self.sizes.start()
    }

    /// Whether each node has one stretch of ranks.
    pub fn is_in_blocks(&self) -> bool {
        self.nodes.iter().all(|ranks| ranks[ranks.len() - 1] - ranks[0] < ranks.len())
    }

    pub fn seat_of(&self, rank: usize) -> Seat {
        self.seats[rank]
    }

    pub fn seat(&self) -> Seat {
        self.seats[self.rank]
    }

    /// The local rank of `rank`, if it is on this node.
    pub fn local(&self, rank: usize) -> Option<usize> {
        let seat = self.seats[rank];
        (seat.node == self.seat().node).then_some(seat.local)
    }

    pub fn leader_of(&self, node: usize) -> usize {
        self.nodes[node][0]
    }

    /// The ranks of this node, this one among them.
    pub fn neighbours(&self) -> &[usize] {
        &self.nodes[self.seat().node]
    }

    /// The steps in which every rank meets each of its agents. A node with fewer ranks than the one
    /// that it serves takes several. An owner and its agent count steps alike, so none waits in a
    /// circle.
    pub fn relays(&self) -> impl Iterator<Item = Relay<'_>> {
        let (Seat { node, local }, count) = (self.seat(), self.node_count());
        (1..count).flat_map(move |shift| {
            let served = &self.nodes[(node + shift) % count];
            let serving = &self.nodes[(node + count - shift) % count];
            let own_step = local / serving.len();
            let mut batches = served.chunks(self.neighbours().len());
            (0..batches.len().max(own_step + 1)).map(move |step| Relay {
                owners: batches.next().unwrap_or_default(),
                agent: (step == own_step).then(|| serving[local % serving.len()]),
            })
        })
    }

    /// Every rank of the other nodes, in an order in which each meets this rank in the same step.
    pub fn remote_partners(&self) -> impl Iterator<Item = usize> {
        let steps = if self.node_count() == 1 { 0 } else { self.size() };
        let partners = (0..steps).map(|step| (step + self.size() - self.rank) % self.size());
        partners.filter(|&partner| self.local(partner).is_none())
    }
}
