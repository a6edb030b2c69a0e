//! Comparing sizes without making every rank wait.
//!
//! Each rank numbers its notices, and shows only the latest. A rank goes on to its next notice
//! without a round only if the sizes were not all alike, so a later number also says no.

use std::sync::atomic::Ordering::{Acquire, Release};

use super::intranode::Intranode;
use super::rounds::Flags;

impl Intranode {
    /// Whether all ranks give this size. One that gives none does not wait. After a yes, the ranks
    /// must meet before their next notice.
    pub fn all_give(&self, size: Option<usize>) -> bool {
        let number = self.notices.get().wrapping_add(1);
        self.notices.set(number);
        // One word holds both, so that no rank reads the size of one notice with another's number.
        let mark = size.map_or(0, |size| size as u64 % u64::from(u32::MAX) + 1);
        let own = u64::from(number) << 32 | mark;
        self.slots.notice(self.local()).store(own, Release);
        let is_alike = |local: usize| {
            let theirs = || self.slots.notice(local).load(Acquire);
            self.wait_for(local, || ((theirs() >> 32) as u32).wrapping_sub(number) as i32 >= 0);
            theirs() == own
        };
        size.is_some() && (0..self.size()).all(is_alike)
    }
}
