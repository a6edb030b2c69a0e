//! Keeps the group of a communicator from `MPI_Comm_free` until its last delete callback has run.
//!
//! The callbacks may call collectives on it, which meet those of ranks that are not yet freeing it.
//! An attribute cannot hold the group for so long, since MPI may delete that before the program's.

use std::cell::{Cell, OnceCell};
use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::{iter, ptr};

use mpi_sys::{self as ffi, MPI_Comm};

use crate::abi::{self, Result, SUCCESS, check, output};
use crate::fault::guarded;
use crate::group::Group;

/// Where a communicator has its group, from its first collective on.
pub type Slot = Arc<OnceCell<Group>>;

thread_local! {
    /// The innermost, since a callback may free another communicator.
    static FREEING: Cell<*const Freeing> = const { Cell::new(ptr::null()) };
}

/// A call of `MPI_Comm_free` that has not returned.
struct Freeing {
    comm: MPI_Comm,
    slot: Slot,
    outer: *const Freeing,
}

impl Freeing {
    fn of<'a>(comm: MPI_Comm) -> Option<&'a Self> {
        // SAFETY: each is on this thread's stack, and leaves the list when it is dropped.
        let live = |it: *const Self| unsafe { it.as_ref() };
        iter::successors(live(FREEING.get()), |it| live(it.outer)).find(|it| it.comm == comm)
    }
}

impl Drop for Freeing {
    fn drop(&mut self) {
        FREEING.set(self.outer);
    }
}

/// MPICH runs the callbacks only when the last request on the communicator is done.
const MAY_POSTPONE: bool = !cfg!(open_mpi);
/// Nothing tells when those callbacks are over. But a new communicator with the same handle starts
/// without a name, so this one tells the two apart.
const POSTPONED_NAME: &CStr = c"freed communicator (rankplan)";

/// The newest attribute, which MPI deletes first.
static HERALD: LazyLock<Result<c_int>> = LazyLock::new(|| abi::attribute_key(announce));
static POSTPONED: Mutex<Vec<Postponed>> = Mutex::new(Vec::new());
/// Spares most calls the lock.
static HAS_POSTPONED: AtomicBool = AtomicBool::new(false);

/// A communicator whose callbacks began after `MPI_Comm_free` had returned.
struct Postponed {
    comm: MPI_Comm,
    slot: Slot,
}

// SAFETY: the handle belongs to the process, and a group is used by one thread at a time.
unsafe impl Send for Postponed {}

fn with_postponed<T>(work: impl FnOnce(&mut Vec<Postponed>) -> T) -> T {
    let mut all = POSTPONED.lock().unwrap_or_else(PoisonError::into_inner);
    let result = work(&mut all);
    HAS_POSTPONED.store(!all.is_empty(), Relaxed);
    result
}

/// Nothing unless the communicator's callbacks are running.
pub fn slot_of(comm: MPI_Comm) -> Result<Option<Slot>> {
    if let Some(freeing) = Freeing::of(comm) {
        return Ok(Some(freeing.slot.clone()));
    }
    let find = || with_postponed(|all| Some(all.iter().find(|it| it.comm == comm)?.slot.clone()));
    let Some(slot) = HAS_POSTPONED.load(Relaxed).then(find).flatten() else { return Ok(None) };
    if has_postponed_name(comm)? {
        return Ok(Some(slot));
    }
    forget_postponed(comm);
    Ok(None)
}

/// The group is dropped outside the lock, since it may free a communicator of its own.
fn forget_postponed(comm: MPI_Comm) {
    drop(with_postponed(|all| Vec::from_iter(all.extract_if(.., |it| it.comm == comm))));
}

fn has_postponed_name(comm: MPI_Comm) -> Result<bool> {
    let mut name = [0_u8; ffi::MPI_MAX_OBJECT_NAME as usize];
    // SAFETY: the handle is the caller's, and there is room for any name.
    check(unsafe { ffi::PMPI_Comm_get_name(comm, name.as_mut_ptr().cast(), &mut 0) })?;
    Ok(name.starts_with(POSTPONED_NAME.to_bytes_with_nul()))
}

/// Has `native` free the communicator. The program's error handler may throw from there.
pub fn free(comm: MPI_Comm, slot: Slot, native: impl FnOnce() -> c_int) -> c_int {
    let freeing = Freeing { comm, slot, outer: FREEING.get() };
    FREEING.set(&freeing);
    let Some(herald) = MAY_POSTPONE.then(|| HERALD.ok()).flatten() else { return native() };
    let slot = Arc::into_raw(freeing.slot.clone()).cast_mut().cast();
    // SAFETY: the handle is live, and `announce` takes the value back.
    unsafe { ffi::PMPI_Comm_set_attr(comm, herald, slot) };
    let code = native();
    if code != SUCCESS {
        // SAFETY: the communicator has not been freed.
        unsafe { ffi::PMPI_Comm_delete_attr(comm, herald) };
    }
    code
}

unsafe extern "C" fn announce(
    comm: MPI_Comm,
    _: c_int,
    slot: *mut c_void,
    _: *mut c_void,
) -> c_int {
    guarded(|| {
        // SAFETY: `free` made the value from a slot, and MPI deletes it once.
        let slot = unsafe { Slot::from_raw(slot.cast()) };
        // SAFETY: the call is allowed at any time.
        let is_running = || matches!(unsafe { output(|it| ffi::PMPI_Finalized(it)) }, Ok(0));
        if Freeing::of(comm).is_none() && is_running() {
            // SAFETY: a communicator is live during its callbacks.
            unsafe { ffi::PMPI_Comm_set_name(comm, POSTPONED_NAME.as_ptr()) };
            forget_postponed(comm);
            with_postponed(|all| all.push(Postponed { comm, slot }));
        }
    });
    SUCCESS
}
