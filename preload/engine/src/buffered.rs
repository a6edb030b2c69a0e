//! Whether the program has messages in a buffer for `MPI_Bsend`.
//!
//! MPI frees room there only while both ends handle messages. A program may count on a collective
//! for that, and the runtime's handle none. Some programs, such as OpenFOAM, always attach a buffer
//! and seldom use it, so it is the sends that count.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static HAS_SENT: AtomicBool = AtomicBool::new(false);
/// The starts of such a request are not seen.
static HAS_PERSISTENT_SENDS: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn needs_mpi() -> bool {
    HAS_SENT.load(Relaxed)
}

pub fn note_send() {
    HAS_SENT.store(true, Relaxed);
}

pub fn note_persistent_send() {
    HAS_PERSISTENT_SENDS.store(true, Relaxed);
    note_send();
}

/// Detaching waits until every message has gone.
pub fn note_detached() {
    HAS_SENT.store(HAS_PERSISTENT_SENDS.load(Relaxed), Relaxed);
}
