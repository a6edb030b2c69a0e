//! What is packed, and what comes of it.

/// What a rank needs, or a node has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Size {
    pub units: usize,
    pub gpus: usize,
}

impl Size {
    pub fn holds(self, rank: Self) -> u32 {
        let by_gpus = self.gpus.checked_div(rank.gpus).unwrap_or(usize::MAX);
        (self.units / rank.units).min(by_gpus) as u32
    }

    pub(super) fn without(self, rank: Self, count: u32) -> Self {
        let count = count as usize;
        Self { units: self.units - rank.units * count, gpus: self.gpus - rank.gpus * count }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Demand {
    pub size: Size,
    pub ranks: u32,
}

/// Nodes that each have the same number of ranks of every demand.
#[derive(Clone, Debug)]
pub struct Mix {
    pub nodes: u32,
    pub counts: Vec<u32>,
}

impl Mix {
    pub(super) fn ranks(&self) -> u32 {
        self.counts.iter().sum()
    }
}
