//! Keeps `MPI_Bsend` working.
//!
//! MPI frees room in the attached buffer only while it handles messages. A program may count on a
//! collective for that, and the runtime's handle none.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use mpi_sys as ffi;

use crate::world;

static IS_ATTACHED: AtomicBool = AtomicBool::new(false);
static HAS_PERSISTENT_SENDS: AtomicBool = AtomicBool::new(false);
/// The sends that may still take room. Nothing tells when one has gone, so each collective halves
/// this, and the last is never forgotten.
static UNSETTLED: AtomicUsize = AtomicUsize::new(0);

pub fn note_attached() {
    IS_ATTACHED.store(true, Relaxed);
}

pub fn note_detached() {
    IS_ATTACHED.store(false, Relaxed);
    UNSETTLED.store(0, Relaxed);
}

pub fn note_send() {
    UNSETTLED.fetch_add(1, Relaxed);
}

pub fn note_persistent_send() {
    HAS_PERSISTENT_SENDS.store(true, Relaxed);
}

/// The starts of a persistent send are not counted, so only MPI's own collective will do.
#[inline(always)]
pub fn needs_mpi() -> bool {
    HAS_PERSISTENT_SENDS.load(Relaxed) && IS_ATTACHED.load(Relaxed)
}

/// Follows a collective that MPI has not done.
#[inline(always)]
pub fn make_room() {
    let unsettled = UNSETTLED.load(Relaxed);
    if unsettled > 0 {
        handle_messages(unsettled);
    }
}

#[cold]
fn handle_messages(count: usize) {
    _ = UNSETTLED.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(count / 2));
    let Some(world) = world::get() else { return };
    for _ in 0..count {
        // SAFETY: the communicator is ours. A rank sends itself nothing with this tag, so the probe
        // always has to look for new messages.
        unsafe {
            ffi::PMPI_Iprobe(
                world.rank,
                UNUSED_TAG,
                world.channel,
                &mut 0,
                ffi::RSMPI_STATUS_IGNORE,
            )
        };
    }
}

/// The highest that every MPI has.
const UNUSED_TAG: std::ffi::c_int = 32767;
