//! The profile at `MPI_Finalize`: where the time in MPI went, and what could be gained.

mod clock;
mod collective;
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

use self::clock::Moment;
pub use self::collective::record;
pub use self::counted::Counted;
use self::profile::{Profile, Times};
pub use self::tally::COLLECTIVES;
use self::tally::Tally;
pub use self::threads::{Timer, is_counting};
use crate::abi::{Result, SUCCESS, check};
use crate::group::Group;
use crate::registry;
use crate::traffic::{self, Flows, Traffic};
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
