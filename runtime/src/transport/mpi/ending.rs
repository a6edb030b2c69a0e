//! Ending the whole job from one rank.

use std::time::Duration;
use std::{io, process, thread};

use mpi::ffi;

/// Aborts every rank, once the launcher has read what this one wrote to standard error. Hydra drops
/// what is still in the pipe when it hears of an abort, and with it the reason.
pub fn end_job(status: i32) -> ! {
    const PATIENCE_MS: u32 = 1000;
    let is_unread = || rustix::io::ioctl_fionread(io::stderr()).is_ok_and(|bytes| bytes > 0);
    for _ in (0..PATIENCE_MS).take_while(|_| is_unread()) {
        thread::sleep(Duration::from_millis(1));
    }
    // SAFETY: the handle is MPI's own, and an MPI that is not running ends the process too.
    unsafe { ffi::PMPI_Abort(ffi::RSMPI_COMM_WORLD, status) };
    process::abort()
}
