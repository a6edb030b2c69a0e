//! `MPI_COMM_NULL_COPY_FN`, which each MPI defines in a way of its own that Rust cannot name.

use std::ffi::{c_int, c_void};

/// An attribute's copy callback, for any kind of handle. The preload library uses it too.
///
/// # Safety
///
/// Only MPI may call it.
pub unsafe extern "C" fn never_copy<Handle>(
    _: Handle,
    _: c_int,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    is_copied: *mut c_int,
) -> c_int {
    // SAFETY: MPI passes the address of a flag.
    unsafe { is_copied.write(0) };
    0
}
