//! Ends the job when the library cannot go on.

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};

use mpi_sys as ffi;

use crate::world;

/// No panic may reach C, and a rank that has one cannot stay in step with the others.
#[inline(always)]
pub fn guarded<T>(work: impl FnOnce() -> T) -> T {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| abort("the library has a fault"))
}

#[cold]
pub fn abort(reason: &str) -> ! {
    _ = io::stderr().write_all(format!("rankplan-preload: error: {reason}\n").as_bytes());
    if world::get().is_some() {
        // SAFETY: MPI is running.
        unsafe { ffi::PMPI_Abort(ffi::RSMPI_COMM_WORLD, 1) };
    }
    std::process::abort()
}
