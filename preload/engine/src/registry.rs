//! Finds the group of a communicator.
//!
//! MPI gives the handles of freed communicators to new ones, so a handle alone proves nothing. A
//! group is an attribute of its communicator, and MPI is asked for it in every call.

use std::cell::OnceCell;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::{LazyLock, OnceLock};

use mpi_sys::{self as ffi, MPI_Comm};

use crate::abi::{self, Result, SUCCESS, check, is_null};
use crate::fault::guarded;
use crate::freeing::{self, Slot};
use crate::group::Group;
use crate::world::{self, World};

static KEY: LazyLock<Result<c_int>> = LazyLock::new(|| abi::attribute_key(delete));
static OF_WORLD: OnceLock<WorldGroup> = OnceLock::new();

/// That of `MPI_COMM_WORLD`, which is never freed, and so needs no attribute.
struct WorldGroup(Group);

// SAFETY: the handles belong to the process, and a group is used by one thread at a time.
unsafe impl Send for WorldGroup {}
// SAFETY: as above.
unsafe impl Sync for WorldGroup {}

pub fn add_world(world: &World) -> Result<&'static Group> {
    // SAFETY: it is a constant.
    let group = Group::new(unsafe { ffi::RSMPI_COMM_WORLD }, &world.everyone, &world.neighbours)?;
    Ok(&OF_WORLD.get_or_init(|| WorldGroup(group)).0)
}

#[inline(always)]
pub fn of_world() -> Option<&'static Group> {
    OF_WORLD.get().map(|WorldGroup(group)| group)
}

/// Nothing if there is no world or the handle is null. The group lasts as long as the call.
#[inline(always)]
pub fn group_of<'a>(comm: MPI_Comm) -> Result<Option<&'a Group>> {
    let Some(world) = world::get() else { return Ok(None) };
    match of_world() {
        Some(group) if group.comm == comm => Ok(Some(group)),
        _ => look_up(comm, world),
    }
}

fn look_up<'a>(comm: MPI_Comm, world: &World) -> Result<Option<&'a Group>> {
    // SAFETY: it is a constant.
    if is_null(comm, unsafe { ffi::RSMPI_COMM_NULL }) {
        return Ok(None);
    }
    let slot = match freeing::slot_of(comm)? {
        Some(slot) => Slot::as_ptr(&slot),
        None => attached(comm)?.map_or_else(|| attach(comm, Slot::default()), Ok)?,
    };
    // SAFETY: the slot ends with the communicator, which may not be freed during a call on it.
    let slot = unsafe { &*slot };
    if slot.get().is_none() {
        _ = slot.set(Group::new(comm, &world.everyone, &world.neighbours)?);
    }
    Ok(slot.get())
}

fn attached(comm: MPI_Comm) -> Result<Option<*const OnceCell<Group>>> {
    let (mut slot, mut is_set) = (ptr::null::<OnceCell<Group>>(), 0);
    // SAFETY: the handle is the caller's, and the value is an address.
    check(unsafe { ffi::PMPI_Comm_get_attr(comm, (*KEY)?, (&raw mut slot).cast(), &mut is_set) })?;
    Ok((is_set != 0).then_some(slot))
}

fn attach(comm: MPI_Comm, slot: Slot) -> Result<*const OnceCell<Group>> {
    let slot = Slot::into_raw(slot);
    // SAFETY: the handle is live, and `delete` takes the value back.
    check(unsafe { ffi::PMPI_Comm_set_attr(comm, (*KEY)?, slot.cast_mut().cast()) })?;
    Ok(slot)
}

/// Nothing if the communicator is being freed already.
fn detach(comm: MPI_Comm) -> Result<Option<Slot>> {
    if freeing::slot_of(comm)?.is_some() {
        return Ok(None);
    }
    let Some(slot) = attached(comm)? else { return Ok(Some(Slot::default())) };
    // SAFETY: `attach` made the value from a slot, which the attribute still holds.
    unsafe {
        Slot::increment_strong_count(slot);
        let slot = Slot::from_raw(slot);
        check(ffi::PMPI_Comm_delete_attr(comm, (*KEY)?)).map(|()| Some(slot))
    }
}

/// Has `native` free the communicator. The program's error handler may throw from there.
pub fn free(comm: MPI_Comm, native: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: it is a constant.
    if is_null(comm, unsafe { ffi::RSMPI_COMM_NULL }) || world::get().is_none() {
        return native();
    }
    let slot = match guarded(|| detach(comm)) {
        Ok(Some(slot)) => slot,
        Ok(None) => return native(),
        Err(failure) => return failure.0,
    };
    let code = freeing::free(comm, slot.clone(), native);
    // A callback that fails leaves the communicator alive.
    if code != SUCCESS {
        _ = guarded(|| attach(comm, slot));
    }
    code
}

unsafe extern "C" fn delete(_: MPI_Comm, _: c_int, slot: *mut c_void, _: *mut c_void) -> c_int {
    // SAFETY: `attach` made the value from a slot, and MPI deletes it once.
    guarded(|| drop(unsafe { Slot::from_raw(slot.cast()) }));
    SUCCESS
}
