//! The calls that are taken by default: those that were measured not to lose.
//!
//! docs/benchmarks.md has the figures. Equal arguments give every rank the same answer.

use rankplan_runtime::{Collective, Communicator};

use crate::group::Group;
use crate::way::SHORTEST_ROOTED;

/// With fewer ranks, staging a rooted message costs more than MPI's one copy from the sender.
const MANY_RANKS: usize = 8;
const SHORT_MESSAGE: usize = 8 << 10;
/// Open MPI moves such a part as fast as the runtime can check the call.
const TINY_PART: usize = if cfg!(open_mpi) { 96 } else { 0 };

/// `bytes` is the size of one rank's part.
#[inline(always)]
pub fn is_worth_taking(collective: Collective, bytes: usize, group: &Group) -> bool {
    use Collective::*;
    // MPI's own call would overflow.
    if !collective.prefers_native(bytes, group.size, 2) {
        return true;
    }
    match collective {
        Barrier | Allreduce => true,
        _ if !group.is_on_one_node => false,
        _ if collective.prefers_native(bytes, group.size, 1) => false,
        ReduceScatter => true,
        Allgather | Alltoall => bytes > TINY_PART || group.size >= MANY_RANKS,
        Broadcast | Reduce | Gather => bytes >= SHORTEST_ROOTED && group.size >= MANY_RANKS,
        Scatter => false,
    }
}

/// Where one node has far fewer ranks than the others, their few lanes would have too much to sum.
pub fn suit_lanes(bytes: usize, runtime: &Communicator) -> bool {
    bytes <= SHORT_MESSAGE || 2 * runtime.lanes() * runtime.nodes() >= runtime.size()
}
