//! Which of their two cells each of a pair of ranks holds.
//!
//! A rank fills the cell that it holds, and after the round the two swap. So it writes its next
//! message over the one that it has just read, into lines that are already in its own cache. Writing
//! into its own slot would first have to take each line back from the reader, which between two L3
//! caches takes longer than the copy.

use std::cell::Cell;

/// The cell that lies in the region of `owner`, for it and `partner`.
#[derive(Clone, Copy)]
pub struct Pigeonhole {
    pub owner: usize,
    pub partner: usize,
}

#[derive(Default)]
pub struct Mail {
    is_swapped: Cell<bool>,
}

impl Mail {
    /// The cell that only `local` may use, until its next round.
    #[inline]
    pub fn held(&self, local: usize, other: usize) -> Pigeonhole {
        let (owner, partner) = if self.is_swapped.get() { (other, local) } else { (local, other) };
        Pigeonhole { owner, partner }
    }

    /// All ranks of the node do this after the same rounds.
    #[inline]
    pub fn swap(&self) {
        self.is_swapped.set(!self.is_swapped.get());
    }
}
