//! The profile at `MPI_Finalize`: where the time in MPI went, and what could be gained.

mod clock;
mod counted;
mod profile;
mod table;
mod tally;
mod text;
mod threads;

use std::ffi::c_int;
use std::io::{self, Write};
use std::sync::OnceLock;

use mpi_sys as ffi;
use rankplan_runtime::Collective;

use self::clock::Moment;
pub use self::counted::Counted;
use self::profile::{Profile, Times};
pub use self::tally::COLLECTIVES;
use self::tally::{Prospect, Sample, Tally};
pub use self::threads::{Counts, Timer, is_counting};
use crate::abi::{Result, SUCCESS, check};
use crate::call::{Call, Message};
use crate::datatype::Number;
use crate::group::Group;
use crate::registry;
use crate::traffic::{self, Flows, Traffic};
use crate::way::{SHORTEST_ROOTED, Way};
use crate::world::{self, World};

static START: OnceLock<Moment> = OnceLock::new();

/// All ranks call this, as the last thing in `MPI_Init`.
pub fn begin(world: &World, everyone: &Group) -> Result<()> {
    traffic::begin(world, everyone)?;
    START.get_or_init(Moment::now);
    threads::start_counting();
    Ok(())
}

/// Times `native`. If that succeeds, `sent` records its messages and gives their bytes.
#[inline(always)]
pub fn count(
    call: Counted,
    native: impl FnOnce() -> c_int,
    sent: impl FnOnce(&mut Traffic) -> Option<u64>,
) -> c_int {
    let timer = Timer::start();
    let code = native();
    if let Some(timer) = timer.filter(|_| code == SUCCESS) {
        timer.stop(|counts, ticks| counts.tally.add(call, sent(&mut counts.traffic), ticks));
    }
    code
}

/// `group` is that of the call's communicator.
#[inline]
pub fn record(counts: &mut Counts, call: &Call, group: &Group, way: Way, ticks: u64) {
    // In a rooted call on an intercommunicator, some ranks give no valid buffer at all.
    let is_described = group.is_ours || call.collective == Collective::Allreduce;
    let part = is_described.then(|| call.part(group.rank).message()).flatten();
    let (bytes, element) = part.map_or((0, 0), |part| (part.bytes, part.datatype.size));
    let parts = if call.collective == Collective::ReduceScatter { group.size } else { 1 };
    // The nearest that the planner has to a derived type is the widest number that divides it.
    let like = || {
        let like = [(8, Number::U64), (4, Number::U32), (2, Number::U16)];
        like.into_iter().find(|(size, _)| element % size == 0).map(|(_, number)| number)
    };
    counts.tally.add_collective(&Sample {
        collective: call.collective,
        way,
        prospect: part.map_or(Prospect::None, |part| prospect(call, part, group, way)),
        bytes: bytes.saturating_mul(parts),
        number: part.and_then(|part| part.datatype.number).or_else(like).unwrap_or(Number::U8),
        element,
        stands_for: if group.rank == call.root as usize { 1 - group.size as i64 } else { 1 },
        ticks,
    });
    if call.collective == Collective::Alltoall {
        counts.traffic.add_alltoall(call.send, call.receive, call.comm);
    }
}

#[inline(always)]
fn prospect(call: &Call, part: Message, group: &Group, way: Way) -> Prospect {
    let is_of_no_use = !group.is_ours
        || group.size == 1
        || part.bytes == 0 && call.collective != Collective::Barrier
        || call.is_rooted() && part.bytes < SHORTEST_ROOTED
        || call.op.is_some() && call.reduction(part.datatype).is_none();
    if way != Way::Taken && is_of_no_use {
        return Prospect::None;
    }
    let has_all = registry::of_world().is_some_and(|everyone| everyone.size == group.size);
    if has_all && !call.is_rooted() { Prospect::WaitsForAll } else { Prospect::Other }
}

/// All ranks call this, and the first prints.
pub fn finish() {
    let Some((world, everyone)) = world::get().zip(registry::of_world()) else { return };
    let failed = "rankplan-preload: error: MPI failed while the report was put together\n";
    let text = merged(world, everyone).unwrap_or_else(|_| Some(failed.to_owned()));
    // With standard error gone, there is nobody to tell.
    _ = text.map(|text| io::stderr().write_all(text.as_bytes()));
}

fn merged(world: &World, everyone: &Group) -> Result<Option<String>> {
    let Some(start) = START.get() else { return Ok(None) };
    // A rank that is done early waits here for the others, as it would in MPI's own ending.
    // SAFETY: MPI is still running, and the communicator is ours.
    check(count(Counted::Finalize, || unsafe { ffi::PMPI_Barrier(world.channel) }, |_| None))?;
    let (run, tick) = start.elapsed();

    let (mut tally, mut flows, mut busiest) = (Tally::default(), Flows::default(), 0.0_f64);
    threads::stop_counting(|counts| {
        tally.absorb(&counts.tally);
        flows.absorb(&counts.traffic.flows);
        busiest = busiest.max(counts.tally.ticks());
    });
    let own = Times::new(&tally, run.as_secs_f64(), busiest * tick, tick);
    let profile = Profile::merged(tally, own, tick, world.channel, everyone)?;
    let matrix = traffic::finish(flows, world, everyone)?;
    Ok(profile.map(|profile| text::report(&profile, matrix.as_ref())))
}
