//! Whether the program has given MPI a buffer for `MPI_Bsend`.
//!
//! MPI frees room there only while it handles messages. A program may count on a collective for
//! that, and the runtime's handle none.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_ATTACHED: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn is_attached() -> bool {
    IS_ATTACHED.load(Relaxed)
}

pub fn note_attached() {
    IS_ATTACHED.store(true, Relaxed);
}

pub fn note_detached() {
    IS_ATTACHED.store(false, Relaxed);
}
