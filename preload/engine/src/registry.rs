//! Finds the group of a communicator, and keeps it for exactly as long as that lives.
//!
//! MPI gives the handles of freed communicators to new ones, so nothing is remembered by handle. A
//! group is an attribute of its communicator, and MPI is asked for it in every call.

use std::cell::{Cell, OnceCell};
use std::ffi::{c_int, c_void};
use std::sync::{Arc, LazyLock};
use std::{iter, ptr};

use mpi_sys::{self as ffi, MPI_Comm};

use crate::abi::{self, Result, SUCCESS, check, is_null, output};
use crate::datatype::never_copy;
use crate::group::Group;
use crate::intercept::guarded;
use crate::world::{self, World};

static KEY: LazyLock<Result<c_int>> = LazyLock::new(|| {
    let nothing = ptr::null_mut();
    // SAFETY: MPI is running, since there is a world.
    unsafe {
        output(|it| ffi::PMPI_Comm_create_keyval(Some(never_copy), Some(delete), it, nothing))
    }
});

thread_local! {
    /// The innermost, since a callback may free another communicator.
    static FREEING: Cell<*const Freeing> = const { Cell::new(ptr::null()) };
}

/// A communicator whose attributes MPI is deleting. The program's callbacks may call collectives on
/// it, which meet those of ranks that are not yet freeing it, so the group must outlast them all.
struct Freeing {
    comm: MPI_Comm,
    group: OnceCell<Arc<Group>>,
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

/// Nothing if there is no world or the handle is null. The group lasts as long as the call.
#[inline(always)]
pub fn group_of<'a>(comm: MPI_Comm) -> Result<Option<&'a Group>> {
    let Some(world) = world::get() else { return Ok(None) };
    if comm == world.group.comm { Ok(Some(&world.group)) } else { look_up(comm, world) }
}

fn look_up<'a>(comm: MPI_Comm, world: &World) -> Result<Option<&'a Group>> {
    // SAFETY: it is a constant.
    if is_null(comm, unsafe { ffi::RSMPI_COMM_NULL }) {
        return Ok(None);
    }
    #[allow(clippy::arc_with_non_send_sync, reason = "MPI lets one thread at a time have a group")]
    let new = || Group::new(comm, &world.everyone, &world.neighbours).map(Arc::new);
    if let Some(Freeing { group, .. }) = Freeing::of(comm) {
        let known = group.get().cloned().map_or_else(new, Ok)?;
        return Ok(Some(group.get_or_init(|| known)));
    }
    let group = attached(comm)?.map_or_else(|| attach(comm, new()?), Ok)?;
    // SAFETY: the group ends with the communicator, which may not be freed during a call on it.
    Ok(Some(unsafe { &*group }))
}

fn attached(comm: MPI_Comm) -> Result<Option<*const Group>> {
    let (mut group, mut is_set) = (ptr::null::<Group>(), 0);
    // SAFETY: the handle is the caller's, and the value is an address.
    check(unsafe { ffi::PMPI_Comm_get_attr(comm, (*KEY)?, (&raw mut group).cast(), &mut is_set) })?;
    Ok((is_set != 0).then_some(group))
}

fn attach(comm: MPI_Comm, group: Arc<Group>) -> Result<*const Group> {
    let group = Arc::into_raw(group);
    // SAFETY: the handle is live, and `delete` takes the value back.
    check(unsafe { ffi::PMPI_Comm_set_attr(comm, (*KEY)?, group.cast_mut().cast()) })?;
    Ok(group)
}

fn detach(comm: MPI_Comm) -> Result<Option<Arc<Group>>> {
    let Some(group) = attached(comm)? else { return Ok(None) };
    // SAFETY: `attach` made the value from an `Arc`, which the attribute still holds.
    unsafe {
        Arc::increment_strong_count(group);
        let group = Arc::from_raw(group);
        check(ffi::PMPI_Comm_delete_attr(comm, (*KEY)?)).map(|()| Some(group))
    }
}

/// Has `native` free the communicator. The program's error handler may throw from there.
pub fn free(comm: MPI_Comm, native: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: it is a constant.
    let is_void = is_null(comm, unsafe { ffi::RSMPI_COMM_NULL });
    if is_void || world::get().is_none() || Freeing::of(comm).is_some() {
        return native();
    }
    let group = match guarded(|| detach(comm)) {
        Ok(group) => group.map_or_else(OnceCell::new, OnceCell::from),
        Err(failure) => return failure.0,
    };
    let freeing = Freeing { comm, group, outer: FREEING.get() };
    FREEING.set(&freeing);
    let code = native();
    // A callback that fails leaves the communicator alive.
    if let Some(group) = freeing.group.get().filter(|_| code != SUCCESS) {
        _ = guarded(|| attach(comm, group.clone()));
    }
    code
}

unsafe extern "C" fn delete(_: MPI_Comm, _: c_int, group: *mut c_void, _: *mut c_void) -> c_int {
    // SAFETY: `attach` made the value from an `Arc`, and MPI deletes it once.
    guarded(|| drop(unsafe { Arc::from_raw(group.cast::<Group>()) }));
    abi::SUCCESS
}
