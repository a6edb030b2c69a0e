//! Writing results into the caches, or past them.

use std::ptr;

use super::vectors::{Vectors, finish_streaming, prefetch_to_read, prefetch_to_write};

/// How a kernel writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    Cached,
    /// Straight to memory, which saves reading each line before it is overwritten.
    Streaming,
    /// The same for many short pieces, of which the last is followed by [`Store::fence`].
    Unfenced,
}

impl Store {
    pub fn unfenced(self) -> Self {
        if self == Self::Streaming { Self::Unfenced } else { self }
    }

    #[inline(always)]
    pub fn fence(self) {
        if self == Self::Streaming {
            finish_streaming();
        }
    }
}

pub const LINE: usize = 64;
const PAGE: usize = 4 << 10;
/// The processor's own prefetcher stops at the end of a page.
const AHEAD: usize = 1 << 10;

/// Like [`ptr::copy_nonoverlapping`].
///
/// # Safety
///
/// `len` bytes must be readable at `from` and writable at `to`.
#[inline]
pub unsafe fn copy(from: *const u8, to: *mut u8, len: usize, store: Store) {
    // On Zen 3, glibc's `rep movsb` is many times slower to a place that is just past its source in
    // a page, and malloc puts buffers of whole pages exactly so.
    let is_awkward = || (1..LINE).contains(&(to.addr().wrapping_sub(from.addr()) % PAGE));
    // SAFETY: the caller vouches for the memory.
    unsafe {
        if len < 16 * LINE || store == Store::Cached && !is_awkward() {
            ptr::copy(from, to, len);
        } else {
            copy_lines(from, to, len, store);
        }
    }
}

/// Always forwards, as the processor's prefetcher expects. glibc copies some short runs backwards.
///
/// # Safety
///
/// As for [`copy`].
pub unsafe fn copy_lines(from: *const u8, to: *mut u8, len: usize, store: Store) {
    let head = (to.addr().wrapping_neg() % LINE).min(len);
    let tail = len - (len - head) % LINE;
    // SAFETY: the head, the whole lines and the tail make up the `len` bytes, and the head ends
    // where `to` is aligned.
    unsafe {
        ptr::copy(from, to, head);
        for at in (head..tail).step_by(LINE) {
            prefetch_to_read(from.wrapping_add(at + AHEAD));
            let (line, place) = (from.add(at).cast::<[u8; LINE]>().read(), to.add(at).cast());
            match store {
                Store::Cached => {
                    prefetch_to_write(to.wrapping_add(at + AHEAD));
                    ptr::write(place, line);
                }
                _ => Vectors::PORTABLE.stream(place, line),
            }
        }
        ptr::copy(from.add(tail), to.add(tail), len - tail);
    }
    store.fence();
}
