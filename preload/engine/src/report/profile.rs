//! The counts of all ranks together.

use std::ffi::c_int;

use bytemuck::{Pod, Zeroable};
use mpi_sys::{self as ffi, MPI_Comm, MPI_Datatype, MPI_Op};

use super::tally::{Prospect, Tally};
use crate::abi::{HANDLES, Result, check};
use crate::group::Group;

/// One rank's times, in seconds.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Times {
    pub run: f64,
    /// That of the thread with the most.
    pub in_mpi: f64,
    /// In the collectives of [`Prospect::WaitsForAll`].
    pub waiting_for_all: f64,
    /// In those of [`Prospect::Other`].
    pub in_other_collectives: f64,
}

pub struct Profile {
    /// The most that any rank has of each count.
    pub tally: Tally,
    /// For each of the tally's rows, the mean over the ranks.
    pub seconds: Vec<f64>,
    /// By rank. It is not empty.
    pub times: Vec<Times>,
}

impl Times {
    /// `tick` is in seconds.
    pub fn new(tally: &Tally, run: f64, in_mpi: f64, tick: f64) -> Self {
        let of = |prospect: Prospect| tally.ticks_by_prospect[prospect as usize] as f64 * tick;
        let (waiting_for_all, in_other_collectives) =
            (of(Prospect::WaitsForAll), of(Prospect::Other));
        Self { run, in_mpi: in_mpi.min(run), waiting_for_all, in_other_collectives }
    }

    pub fn outside(self) -> f64 {
        self.run - self.in_mpi
    }
}

impl Profile {
    /// All ranks call this, and the first gets the result.
    pub fn merged(
        mut tally: Tally,
        own: Times,
        tick: f64,
        channel: MPI_Comm,
        everyone: &Group,
    ) -> Result<Option<Self>> {
        let share = tick / everyone.size as f64;
        let mut seconds: Vec<f64> = tally.rows.iter().map(|row| row.ticks as f64 * share).collect();
        let mut times = vec![Times::zeroed(); if everyone.rank == 0 { everyone.size } else { 1 }];
        let (from, to) = ((&raw const own).cast(), times.as_mut_ptr().cast());
        let each = (size_of::<Times>() / size_of::<f64>()) as c_int;
        // SAFETY: MPI is still running, each list has the numbers that MPI is told of, and rank 0 has
        // room for the times of all.
        unsafe {
            let (integer, real) = (ffi::RSMPI_INT64_T, ffi::RSMPI_DOUBLE);
            let rows: &mut [i64] = bytemuck::cast_slice_mut(&mut tally.rows);
            combine(rows, integer, ffi::RSMPI_MAX, channel)?;
            combine(tally.largest.as_flattened_mut(), integer, ffi::RSMPI_MAX, channel)?;
            combine(&mut tally.balances, integer, ffi::RSMPI_SUM, channel)?;
            combine(&mut seconds, real, ffi::RSMPI_SUM, channel)?;
            check(ffi::PMPI_Gather(from, each, real, to, each, real, 0, channel))?;
        }
        Ok((everyone.rank == 0).then_some(Self { tally, seconds, times }))
    }

    /// The seconds from the end of `MPI_Init` until all ranks are in `MPI_Finalize`.
    pub fn run(&self) -> f64 {
        self.times.iter().map(|it| it.run).fold(f64::MIN_POSITIVE, f64::max)
    }

    pub fn mean(&self, of: impl Fn(Times) -> f64) -> f64 {
        self.times.iter().map(|&it| of(it)).sum::<f64>() / self.times.len() as f64
    }

    /// The seconds by which collectives that took no time would shorten the run. Where all wait for
    /// the last rank, only the time after its arrival can be saved, and no rank has spent less.
    pub fn greatest_saving(&self) -> f64 {
        let least = self.times.iter().map(|it| it.waiting_for_all).fold(f64::INFINITY, f64::min);
        let most = self.times.iter().map(|it| it.in_other_collectives).fold(0.0, f64::max);
        (least + most).min(self.run())
    }
}

/// # Safety
///
/// MPI must be running, and `datatype` must be that of `T`.
unsafe fn combine<T>(
    numbers: &mut [T],
    datatype: MPI_Datatype,
    op: MPI_Op,
    comm: MPI_Comm,
) -> Result<()> {
    let (to, count) = (numbers.as_mut_ptr().cast(), numbers.len() as c_int);
    // SAFETY: the caller vouches for the type, and the list has so many numbers.
    check(unsafe { ffi::PMPI_Allreduce(HANDLES.in_place, to, count, datatype, op, comm) })
}
