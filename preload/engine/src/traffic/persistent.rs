//! What each persistent send will send when it is started, which any thread may do.

use std::ffi::c_int;
use std::sync::{Mutex, MutexGuard, PoisonError};

use mpi_sys::MPI_Request;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::argument::Handle;

#[derive(Clone, Copy)]
pub struct Prepared {
    /// A rank of the world, if the matrix needs one.
    pub to: Option<c_int>,
    pub bytes: u64,
}

/// By the key of the request.
pub fn all() -> MutexGuard<'static, FxHashMap<usize, Prepared>> {
    static ALL: Mutex<FxHashMap<usize, Prepared>> =
        Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// This must come before MPI frees the request, and may give its handle to another thread.
pub fn forget(request: MPI_Request) {
    all().remove(&request.key());
}
