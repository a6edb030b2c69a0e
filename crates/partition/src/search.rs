//! The chance and the patience of a search.

/// Work is counted in visits of a link, of which a core makes some hundred million a second.
pub(crate) struct Search {
    chance: fastrand::Rng,
    work_left: usize,
}

impl Search {
    pub fn with_work(work: usize) -> Self {
        Self { chance: fastrand::Rng::with_seed(0), work_left: work }
    }

    pub fn spend(&mut self, work: usize) {
        self.work_left = self.work_left.saturating_sub(work);
    }

    pub fn work_left(&self) -> usize {
        self.work_left
    }

    /// Draws 32 bits, since a draw of `usize` would differ in a browser.
    pub fn below(&mut self, limit: usize) -> usize {
        self.chance.u32(..limit as u32) as usize
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in 1..items.len() {
            items.swap(last, self.below(last + 1));
        }
    }
}
