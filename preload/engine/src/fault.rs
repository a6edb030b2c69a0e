//! Ends the job when the library cannot go on.

use std::io::{self, Write};
use std::mem;

use mpi_sys as ffi;

use crate::world;

/// No panic may reach C, and a rank that has one cannot stay in step with the others.
#[inline(always)]
pub fn guarded<T>(work: impl FnOnce() -> T) -> T {
    // Unlike `catch_unwind`, this lets the work be inlined.
    struct Unwinding;
    impl Drop for Unwinding {
        fn drop(&mut self) {
            abort("the library has a fault")
        }
    }
    let guard = Unwinding;
    let result = work();
    mem::forget(guard);
    result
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
