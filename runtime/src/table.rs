//! The fixed choices of algorithm, by size.
//!
//! Nothing is timed at run time: all ranks must choose alike, and a sum must not depend on the load.
//! The numbers come from `rankplan-mpi bench`.

use crate::kernel::Store;
use crate::span::{Span, SpanMut};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// The collectives, for [`Communicator::prefers_native`](crate::Communicator::prefers_native).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Collective {
    Barrier,
    Broadcast,
    Reduce,
    Allreduce,
    ReduceScatter,
    Gather,
    Scatter,
    Allgather,
    Alltoall,
}

impl Collective {
    /// [`Communicator::prefers_native`](crate::Communicator::prefers_native), before there is one.
    pub fn prefers_native(self, bytes: usize, ranks: usize, nodes: usize) -> bool {
        prefers_native(self, bytes, ranks, nodes)
    }
}

/// The most that one message between nodes holds.
pub const NETWORK_CHUNK: usize = MIB;
/// Below this, two copies cost less than the round that ends a loan, if they fit one slot.
pub const LEND_FROM: usize = 16 * KIB;
/// Below this, a reduction is all latency.
pub const SHORT: usize = 2 * KIB;
/// Native collectives overflow an `int` at totals not far above this.
const NATIVE_TOTAL: usize = 1 << 30;

/// The most that a rank puts in shared memory in one round. It has room for three times that.
pub fn slot(node_ranks: usize) -> usize {
    (64 * KIB * node_ranks).min(320 * KIB)
}

/// The longest message that a node's first rank takes to the other nodes by itself.
pub const ONE_LANE: usize = 8 * KIB;

/// The lanes that a message can keep busy: each has 64 KiB of its node's data to sum.
pub fn lanes(bytes: usize, node_ranks: usize) -> usize {
    (bytes.saturating_mul(node_ranks) / (64 * KIB)).max(1)
}

/// The most that a lane carries at once. It is long, since each slice waits for the network's latency.
pub fn slice(chunk: usize) -> usize {
    16 * chunk
}

/// Results that would not stay in the caches anyway are written past them.
pub fn store(output: usize) -> Store {
    if output >= 8 * MIB { Store::Streaming } else { Store::Cached }
}

/// In place, the lines have just been read, so there is nothing to save.
pub fn store_over(input: Span, output: SpanMut) -> Store {
    if input.address() == output.address() { Store::Cached } else { store(output.len()) }
}

/// Whether a reduction is too short to be worth dividing among the ranks.
pub fn reduces_whole(bytes: usize, ranks: usize, nodes: usize) -> bool {
    match nodes {
        1 => ranks <= 2 || bytes <= 8 * KIB / ranks,
        _ => bytes <= 16 * KIB * nodes,
    }
}

/// `bytes` is the size of one rank's part.
pub fn prefers_native(collective: Collective, bytes: usize, ranks: usize, nodes: usize) -> bool {
    let total = match collective {
        Collective::Broadcast | Collective::Reduce | Collective::Allreduce => bytes,
        _ => bytes.saturating_mul(ranks),
    };
    // MPI's receivers copy from the sender's own memory, all at once. Here the sender would first
    // stage every part, one after another.
    let has_many_parts =
        matches!(collective, Collective::Scatter | Collective::Alltoall) && ranks > 8;
    total <= NATIVE_TOTAL && (nodes > 1 || has_many_parts && bytes >= 64 * KIB)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_node_leaves_to_mpi_only_long_parts_for_many_ranks() {
        let is_native = |collective, bytes, ranks| prefers_native(collective, bytes, ranks, 1);
        assert!(is_native(Collective::Scatter, MIB, 16));
        assert!(!is_native(Collective::Scatter, MIB, 8));
        assert!(!is_native(Collective::Scatter, 4 * KIB, 16));
        assert!(!is_native(Collective::Scatter, 128 * MIB, 16));
        assert!(!is_native(Collective::Gather, MIB, 16));
    }
}
