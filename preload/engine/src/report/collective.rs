//! Counts one of the collectives that the runtime knows.

use mpi_sys::{self as ffi, MPI_Comm};
use rankplan_runtime::Collective;

use super::tally::{Prospect, Sample};
use super::threads::Counts;
use crate::abi::{Result, output};
use crate::call::{Call, Message};
use crate::datatype::Number;
use crate::group::Group;
use crate::way::{SHORTEST_ROOTED, Way};
use crate::{members, registry};

/// This rank's place in a communicator.
#[derive(Clone, Copy)]
struct Seat {
    rank: usize,
    size: usize,
    is_ours: bool,
}

impl Seat {
    /// For a reduction that went to MPI at once. Finding its group would take longer than this.
    fn asked(comm: MPI_Comm) -> Result<Self> {
        // SAFETY: MPI has just accepted the handle.
        unsafe {
            Ok(Self {
                rank: output(|it| ffi::PMPI_Comm_rank(comm, it))? as usize,
                size: output(|it| ffi::PMPI_Comm_size(comm, it))? as usize,
                is_ours: !members::is_inter(comm)?,
            })
        }
    }
}

/// `group` is that of the call's communicator, if it is at hand.
#[inline]
pub fn record(counts: &mut Counts, call: &Call, group: Option<&Group>, way: Way, ticks: u64) {
    let known = group.map(|&Group { rank, size, is_ours, .. }| Seat { rank, size, is_ours });
    let Some(seat) = known.or_else(|| Seat::asked(call.comm).ok()) else { return };
    // In a rooted call on an intercommunicator, some ranks give no valid buffer at all.
    let is_described = seat.is_ours || call.collective == Collective::Allreduce;
    let part = is_described.then(|| call.part(seat.rank).message()).flatten();
    let (bytes, element) = part.map_or((0, 0), |part| (part.bytes, part.datatype.size));
    let parts = if call.collective == Collective::ReduceScatter { seat.size } else { 1 };
    // The nearest that the planner has to a derived type is the widest number that divides it.
    let like = || {
        let like = [(8, Number::U64), (4, Number::U32), (2, Number::U16)];
        like.into_iter().find(|(size, _)| element % size == 0).map(|(_, number)| number)
    };
    counts.tally.add_collective(&Sample {
        collective: call.collective,
        way,
        prospect: part.map_or(Prospect::None, |part| prospect(call, part, seat, way)),
        bytes: bytes.saturating_mul(parts),
        number: part.and_then(|part| part.datatype.number).or_else(like).unwrap_or(Number::U8),
        element,
        stands_for: if seat.rank == call.root as usize { 1 - seat.size as i64 } else { 1 },
        ticks,
    });
    if call.collective == Collective::Alltoall {
        counts.traffic.add_alltoall(call.send, call.receive, call.comm);
    }
}

#[inline(always)]
fn prospect(call: &Call, part: Message, seat: Seat, way: Way) -> Prospect {
    let is_of_no_use = !seat.is_ours
        || seat.size == 1
        || part.bytes == 0 && call.collective != Collective::Barrier
        || call.is_rooted() && part.bytes < SHORTEST_ROOTED
        || call.op.is_some() && call.reduction(part.datatype).is_none();
    if way != Way::Taken && is_of_no_use {
        return Prospect::None;
    }
    let has_all = registry::of_world().is_some_and(|everyone| everyone.size == seat.size);
    if has_all && !call.is_rooted() { Prospect::WaitsForAll } else { Prospect::Other }
}
