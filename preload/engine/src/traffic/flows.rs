//! One rank's bytes to and from each other rank.

use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The size of the world, or 0 if no matrix is wanted.
static RANKS: AtomicUsize = AtomicUsize::new(0);

/// By rank of the world, up to the last that has any. It is faster than a map.
pub type Bytes = Vec<u64>;

#[derive(Default)]
pub struct Flows {
    pub sent: Bytes,
    /// Read from other ranks' windows, which those ranks know nothing of.
    pub fetched: Bytes,
}

#[inline(always)]
pub fn are_wanted() -> bool {
    RANKS.load(Relaxed) > 0
}

pub fn want(ranks: usize) {
    RANKS.store(ranks, Relaxed);
}

#[inline(always)]
pub fn add(all: &mut Bytes, rank: c_int, bytes: u64) {
    // An MPI that checks no arguments may have let any number through.
    let Some(rank) = usize::try_from(rank).ok().filter(|&rank| rank < RANKS.load(Relaxed)) else {
        return;
    };
    if rank >= all.len() {
        all.resize(rank + 1, 0);
    }
    all[rank] = all[rank].saturating_add(bytes);
}

impl Flows {
    pub fn absorb(&mut self, other: &Self) {
        for (own, others) in [(&mut self.sent, &other.sent), (&mut self.fetched, &other.fetched)] {
            (0..).zip(others).for_each(|(rank, &bytes)| add(own, rank, bytes));
        }
    }
}
