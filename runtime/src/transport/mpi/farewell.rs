//! Telling the others that a rank has left, by dropping its communicator or by `MPI_Finalize`.
//!
//! A rank that leaves sends the next rank one message: the first call that it will miss. If some
//! ranks leave and others go on, one that goes on follows one that left, and ends the job. Nobody
//! waits for a farewell while the program still has something to do, so communicators may be dropped
//! in any order.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::{mem, ptr, thread};

use mpi::ffi::{self, MPI_Comm, MPI_Request};

use super::attribute::never_copy;

/// The tags on a private communicator.
pub const DATA: c_int = 0;
const FAREWELL: c_int = 1;

/// Those whose messages MPI may still read or write.
static UNFINISHED: Mutex<Vec<Arc<Farewell>>> = Mutex::new(Vec::new());
static IS_FINALIZING: AtomicBool = AtomicBool::new(false);

pub fn is_finalizing() -> bool {
    IS_FINALIZING.load(Relaxed)
}

pub struct Farewell {
    calls: AtomicU64,
    /// The two messages.
    said: AtomicU64,
    heard: AtomicU64,
    handles: Mutex<Handles>,
}

struct Handles {
    ranks: MPI_Comm,
    next: c_int,
    has_left: bool,
    saying: MPI_Request,
    hearing: MPI_Request,
}

// SAFETY: MPI's handles belong to the process, and are used only by threads that may call MPI.
unsafe impl Send for Handles {}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Farewell {
    /// Listens for the previous rank's.
    ///
    /// # Safety
    ///
    /// `ranks` must be a live communicator, which is now this value's to free.
    pub unsafe fn expect(ranks: MPI_Comm, rank: c_int, size: c_int) -> Arc<Self> {
        static HOOK: Once = Once::new();
        // SAFETY: MPI is running. The message has its place in the `Arc`, which `UNFINISHED` keeps
        // until the request is done.
        unsafe {
            HOOK.call_once(|| {
                let hooks = [
                    (ffi::RSMPI_COMM_SELF, leave_all as Hook),
                    (ffi::RSMPI_COMM_WORLD, finish_all),
                ];
                for (comm, hook) in hooks {
                    let (mut key, nothing) = (0, ptr::null_mut());
                    ffi::PMPI_Comm_create_keyval(Some(never_copy), Some(hook), &mut key, nothing);
                    ffi::PMPI_Comm_set_attr(comm, key, nothing);
                }
            });
            let (none, next) = (ffi::RSMPI_REQUEST_NULL, (rank + 1) % size);
            let handles = Handles { ranks, next, has_left: false, saying: none, hearing: none };
            let [calls, said, heard] = [0; 3].map(AtomicU64::new);
            let farewell = Arc::new(Self { calls, said, heard, handles: handles.into() });
            let (message, previous) = (farewell.heard.as_ptr().cast(), (rank + size - 1) % size);
            let mut handles = lock(&farewell.handles);
            let request = &mut handles.hearing;
            ffi::PMPI_Irecv(message, 1, ffi::RSMPI_UINT64_T, previous, FAREWELL, ranks, request);
            drop(handles);

            let mut unfinished = lock(&UNFINISHED);
            unfinished.retain(|other| !other.try_to_finish());
            unfinished.push(farewell.clone());
            farewell
        }
    }

    pub fn count_call(&self) {
        self.calls.store(self.calls.load(Relaxed) + 1, Relaxed);
    }

    /// Whether the previous rank has left before the present call.
    pub fn is_awaited_in_vain(&self) -> bool {
        is_done(&mut lock(&self.handles).hearing)
            && self.heard.load(Relaxed) <= self.calls.load(Relaxed)
    }

    pub fn leave(&self) {
        let mut handles = lock(&self.handles);
        if mem::replace(&mut handles.has_left, true) {
            return;
        }
        self.said
            .store(if thread::panicking() { 0 } else { self.calls.load(Relaxed) + 1 }, Relaxed);
        let Handles { ranks, next, ref mut saying, .. } = *handles;
        // SAFETY: MPI is running, or `leave_all` would have left already. The message stays in place
        // as the one in `expect` does.
        unsafe {
            let message = self.said.as_ptr().cast();
            ffi::PMPI_Isend(message, 1, ffi::RSMPI_UINT64_T, next, FAREWELL, ranks, saying);
        }
    }

    /// Frees the communicator once both messages have arrived. It is not called again after that.
    fn try_to_finish(&self) -> bool {
        let mut handles = lock(&self.handles);
        let is_finished =
            handles.has_left && is_done(&mut handles.saying) && is_done(&mut handles.hearing);
        if is_finished {
            // SAFETY: the transport that used it has left.
            unsafe { ffi::PMPI_Comm_free(&mut handles.ranks) };
        }
        is_finished
    }
}

fn is_done(request: &mut MPI_Request) -> bool {
    let mut is_done = 0;
    // SAFETY: the request is live, or MPI has made it null, and a null one is done.
    unsafe { ffi::PMPI_Test(request, &mut is_done, ffi::RSMPI_STATUS_IGNORE) };
    is_done != 0
}

type Hook = unsafe extern "C" fn(MPI_Comm, c_int, *mut c_void, *mut c_void) -> c_int;

/// `MPI_Finalize` begins by deleting the attributes of `MPI_COMM_SELF`, while MPI still works. The
/// program's older callbacks come after this one, and other ranks may need them, so it cannot wait.
extern "C" fn leave_all(_: MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    IS_FINALIZING.store(true, Relaxed);
    lock(&UNFINISHED).iter().for_each(|farewell| farewell.leave());
    0
}

/// MPICH goes on to the attributes of `MPI_COMM_WORLD`, and complains later of messages that nobody
/// received. Open MPI has ended by then, and does not mind.
extern "C" fn finish_all(_: MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    let mut has_ended = 0;
    // SAFETY: the call is allowed at any time.
    unsafe { ffi::PMPI_Finalized(&mut has_ended) };
    while has_ended == 0 && !lock(&UNFINISHED).is_empty() {
        lock(&UNFINISHED).retain(|farewell| !farewell.try_to_finish());
        thread::yield_now();
    }
    0
}
