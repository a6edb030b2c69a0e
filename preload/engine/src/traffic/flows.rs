//! One rank's bytes to and from each other rank.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustc_hash::FxHashMap;

static ARE_WANTED: AtomicBool = AtomicBool::new(false);

/// By rank of the world.
pub type Bytes = FxHashMap<c_int, u64>;

#[derive(Default)]
pub struct Flows {
    pub sent: Bytes,
    /// Read from other ranks' windows, which those ranks know nothing of.
    pub fetched: Bytes,
}

#[inline(always)]
pub fn are_wanted() -> bool {
    ARE_WANTED.load(Relaxed)
}

pub fn want() {
    ARE_WANTED.store(true, Relaxed);
}

#[inline]
pub fn add(all: &mut Bytes, rank: c_int, bytes: u64) {
    let total = all.entry(rank).or_default();
    *total = total.saturating_add(bytes);
}

impl Flows {
    pub fn absorb(&mut self, other: &Self) {
        for (own, others) in [(&mut self.sent, &other.sent), (&mut self.fetched, &other.fetched)] {
            others.iter().for_each(|(&rank, &bytes)| add(own, rank, bytes));
        }
    }
}
