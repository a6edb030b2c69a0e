//! The calls that are taken by default: those that were measured not to lose.
//!
//! docs/benchmarks.md has the figures. `bytes` is the size of one rank's part, and equal arguments give
//! every rank the same answer.

use rankplan_runtime::Collective::{self, *};
use rankplan_runtime::Communicator;

use crate::group::Group;
use crate::library::{LIBRARY, Library};
use crate::way::SHORTEST_ROOTED;

const KIB: usize = 1 << 10;
/// With fewer ranks, staging a rooted message costs more than MPI's one copy from the sender. A pair
/// stages more cheaply, since it swaps its cells.
const MANY_RANKS: usize = 8;
/// Open MPI moves such a part between a few ranks as fast as the runtime can check the call.
const TINY_PART: usize = if cfg!(open_mpi) { 96 } else { 0 };

#[inline(always)]
pub fn is_worth_taking(collective: Collective, bytes: usize, group: &Group) -> bool {
    may_overflow(collective, bytes, group.size)
        || match group.is_on_one_node {
            true => inside_a_node(collective, bytes, group.size),
            false => across_nodes(collective, bytes),
        }
}

/// On several nodes, the runtime's table has no other reason to keep a call from MPI.
#[inline(always)]
fn may_overflow(collective: Collective, bytes: usize, ranks: usize) -> bool {
    const SEVERAL_NODES: usize = 2;
    !collective.prefers_native(bytes, ranks, SEVERAL_NODES)
}

#[inline(always)]
fn inside_a_node(collective: Collective, bytes: usize, ranks: usize) -> bool {
    match collective {
        _ if collective.prefers_native(bytes, ranks, 1) => false,
        Barrier | Allreduce | ReduceScatter => true,
        Allgather | Alltoall => bytes > TINY_PART || ranks >= MANY_RANKS,
        _ if bytes < SHORTEST_ROOTED || matches!(*LIBRARY, Library::Intel | Library::Other) => {
            false
        }
        Reduce | Gather => ranks == 2 || ranks >= MANY_RANKS,
        Broadcast => ranks >= MANY_RANKS,
        Scatter => false,
    }
}

/// All but Open MPI 4 have a short way of their own through each node's first rank.
#[inline(always)]
fn across_nodes(collective: Collective, bytes: usize) -> bool {
    match (*LIBRARY, collective) {
        (Library::OpenMpi4, Barrier | Allreduce) | (Library::OpenMpi5, Allreduce) => true,
        (Library::Intel, Allreduce) => bytes <= 16 * KIB,
        (Library::Mpich, Allreduce | Reduce) => bytes >= 256 * KIB,
        _ => false,
    }
}

pub fn has_any_across_nodes() -> bool {
    *LIBRARY != Library::Other
}

/// Where one node has far fewer ranks than the others, their few lanes would have too much to sum.
pub fn suit_lanes(bytes: usize, runtime: &Communicator) -> bool {
    bytes <= 8 * KIB || 2 * runtime.lanes() * runtime.nodes() >= runtime.size()
}
