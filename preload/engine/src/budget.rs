//! The process's one budget of shared memory: 4 MiB, however many communicators it has.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Two runtimes get the 1 MiB that is best for long messages.
static FULL_SHARES: AtomicUsize = AtomicUsize::new(2);
/// The others get 64 KiB.
static SMALL_SHARES: AtomicUsize = AtomicUsize::new(30);
/// A runtime holds three chunks.
const FULL_CHUNK: usize = 320 << 10;
const SMALL_CHUNK: usize = 20 << 10;

/// What one runtime may use. It goes back when it is dropped.
pub struct Share {
    pub chunk: usize,
    pool: &'static AtomicUsize,
}

impl Share {
    pub fn full() -> Option<Self> {
        Self::from(&FULL_SHARES, FULL_CHUNK)
    }

    pub fn small() -> Option<Self> {
        Self::from(&SMALL_SHARES, SMALL_CHUNK)
    }

    fn from(pool: &'static AtomicUsize, chunk: usize) -> Option<Self> {
        pool.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).ok()?;
        Some(Self { chunk, pool })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.pool.fetch_add(1, Relaxed);
    }
}
