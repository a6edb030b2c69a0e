//! The tags that keep the groups' messages apart.

use std::ffi::c_int;
use std::sync::{Mutex, MutexGuard, PoisonError};

static TAGS: Mutex<Vec<c_int>> = Mutex::new(Vec::new());

/// This rank's tag, which is free again when this is dropped. Every message is received in the call
/// that sent it, so none is left for the next owner.
pub struct Tag(c_int);

fn tags() -> MutexGuard<'static, Vec<c_int>> {
    TAGS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Tag {
    pub fn unused() -> Self {
        let mut tags = tags();
        let tag = (0..).find(|tag| !tags.contains(tag)).expect("few tags are in use");
        tags.push(tag);
        Self(tag)
    }

    pub fn number(&self) -> c_int {
        self.0
    }
}

impl Drop for Tag {
    fn drop(&mut self) {
        tags().retain(|&other| other != self.0);
    }
}
