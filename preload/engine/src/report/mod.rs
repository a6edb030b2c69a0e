//! The report at `MPI_Finalize`: which way the calls went, and the flags that describe the program.

mod tally;
mod text;

use std::ffi::c_int;
use std::io::{self, Write};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mpi_sys::{self as ffi, MPI_Comm, MPI_Op};
use rankplan_runtime::Collective;

pub use self::tally::COLLECTIVES;
use self::tally::{Sample, Tally};
use crate::abi::{HANDLES, Result, check, output};
use crate::call::Call;
use crate::datatype::Number;
use crate::registry;
use crate::way::Way;

fn tally() -> MutexGuard<'static, Tally> {
    static TALLY: LazyLock<Mutex<Tally>> = LazyLock::new(Mutex::default);
    TALLY.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn record(call: &Call, way: Way, time: Duration) {
    let Ok(Some(group)) = registry::group_of(call.comm) else { return };
    // In a rooted call on an intercommunicator, some ranks give no valid buffer at all.
    let is_described = group.is_ours || call.collective == Collective::Allreduce;
    let part = is_described.then(|| call.part(group.rank).message()).flatten();
    let (bytes, element) = part.map_or((0, 0), |part| (part.bytes, part.datatype.size));
    let parts = if call.collective == Collective::ReduceScatter { group.size } else { 1 };
    // The nearest that the planner has to a derived type is the widest number that divides it.
    let like = [(8, Number::U64), (4, Number::U32), (2, Number::U16)];
    let like = like.into_iter().find(|(size, _)| element % size == 0).map(|(_, number)| number);
    tally().add(&Sample {
        collective: call.collective,
        way,
        bytes: bytes.saturating_mul(parts),
        number: part.and_then(|part| part.datatype.number).or(like).unwrap_or(Number::U8),
        element,
        stands_for: if group.rank == call.root as usize { 1 - group.size as i64 } else { 1 },
        time,
    });
}

/// All ranks call this, and the first prints.
pub fn finish(world: MPI_Comm) {
    if let Ok(Some(text)) = merged(world) {
        // With standard error gone, there is nobody to tell.
        _ = io::stderr().write_all(text.as_bytes());
    }
}

fn merged(world: MPI_Comm) -> Result<Option<String>> {
    let mut tally = tally();
    // SAFETY: MPI is still running, and each list has as many numbers as MPI is told.
    unsafe {
        let merge = |numbers: &mut [i64], op: MPI_Op| {
            let (to, count) = (numbers.as_mut_ptr().cast(), numbers.len() as c_int);
            check(ffi::PMPI_Allreduce(HANDLES.in_place, to, count, ffi::RSMPI_INT64_T, op, world))
        };
        merge(tally.maxima(), ffi::RSMPI_MAX)?;
        merge(&mut tally.balances, ffi::RSMPI_SUM)?;
        let rank = output(|it| ffi::PMPI_Comm_rank(world, it))?;
        let size = output(|it| ffi::PMPI_Comm_size(world, it))?;
        Ok((rank == 0).then(|| text::report(&tally, size as usize)))
    }
}
