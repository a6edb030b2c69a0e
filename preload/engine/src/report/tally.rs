//! Counts of calls, laid out so that the ranks' tallies merge in a few reductions.

use bytemuck::{Pod, Zeroable};
use rankplan_runtime::Collective;

use super::counted::{Counted, NAMES};
use crate::datatype::Number;
use crate::way::Way;

/// In the order of [`Collective`], with the names that `--collective` takes.
pub const COLLECTIVES: [(Collective, &str); 9] = [
    (Collective::Barrier, "barrier"),
    (Collective::Broadcast, "bcast"),
    (Collective::Reduce, "reduce"),
    (Collective::Allreduce, "allreduce"),
    (Collective::ReduceScatter, "reduce-scatter"),
    (Collective::Gather, "gather"),
    (Collective::Scatter, "scatter"),
    (Collective::Allgather, "allgather"),
    (Collective::Alltoall, "alltoall"),
];
pub const WAYS: [Way; 3] = [Way::Taken, Way::Corrected, Way::Passed];
/// In the order of [`Number`].
pub const NUMBERS: [&str; 10] =
    ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f32", "f64"];
/// Each class of sizes spans a factor of 16.
pub const CLASSES: usize = 16;
const COLLECTIVE_ROWS: usize = COLLECTIVES.len() * WAYS.len() * CLASSES;

/// What a faster collective could do for a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prospect {
    /// The runtime would leave it to MPI.
    None,
    /// Every rank of the world waits in it for the last.
    WaitsForAll,
    Other,
}

pub struct Sample {
    pub collective: Collective,
    pub way: Way,
    pub prospect: Prospect,
    pub bytes: usize,
    pub number: Number,
    /// The size of this rank's datatype.
    pub element: usize,
    /// 1, except at the root, which stands against all other ranks.
    pub stands_for: i64,
    pub ticks: u64,
}

/// The greatest of each number serves for all ranks.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Row {
    pub calls: i64,
    pub largest: i64,
    /// Counted down from the greatest number, and 0 if no call had a size.
    smallest: i64,
    pub ticks: i64,
}

pub struct Tally {
    /// Those of [`Tally::index_of`], and then one for each of [`NAMES`].
    pub rows: Vec<Row>,
    /// For each of [`COLLECTIVES`], the largest size with each of [`NUMBERS`].
    pub largest: [[i64; NUMBERS.len()]; COLLECTIVES.len()],
    /// For each class of broadcasts: what the other ranks' datatypes come to, less the root's. Over
    /// all ranks it is zero, unless the datatypes differ.
    pub balances: [i64; CLASSES],
    /// For each [`Prospect`].
    pub ticks_by_prospect: [u64; 3],
}

impl Default for Tally {
    fn default() -> Self {
        Self {
            rows: vec![Row::zeroed(); COLLECTIVE_ROWS + NAMES.len()],
            largest: Default::default(),
            balances: [0; CLASSES],
            ticks_by_prospect: [0; 3],
        }
    }
}

impl Row {
    /// The least and the most bytes.
    pub fn sizes(self) -> Option<(i64, i64)> {
        (self.largest > 0).then(|| (i64::MAX - self.smallest, self.largest))
    }

    #[inline(always)]
    fn add(&mut self, bytes: Option<i64>, ticks: u64) {
        self.calls += 1;
        self.ticks = self.ticks.wrapping_add(ticks as i64);
        if let Some(bytes) = bytes {
            self.largest = self.largest.max(bytes);
            self.smallest = self.smallest.max(i64::MAX - bytes);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.calls += other.calls;
        self.ticks = self.ticks.wrapping_add(other.ticks);
        self.largest = self.largest.max(other.largest);
        self.smallest = self.smallest.max(other.smallest);
    }
}

impl Tally {
    #[inline(always)]
    pub fn index_of(collective: Collective, way: Way, class: usize) -> usize {
        (collective as usize * WAYS.len() + way as usize) * CLASSES + class
    }

    /// The index of each row of [`NAMES`], with its name.
    pub fn counted() -> impl Iterator<Item = (usize, &'static str)> {
        (COLLECTIVE_ROWS..).zip(NAMES.iter().copied())
    }

    #[inline(always)]
    pub fn add(&mut self, call: Counted, bytes: Option<u64>, ticks: u64) {
        let bytes = bytes.map(|bytes| i64::try_from(bytes).unwrap_or(i64::MAX));
        self.rows[COLLECTIVE_ROWS + call as usize].add(bytes, ticks);
    }

    #[inline(always)]
    pub fn add_collective(&mut self, sample: &Sample) {
        let bytes = i64::try_from(sample.bytes).unwrap_or(i64::MAX);
        let class = bytes.checked_ilog2().unwrap_or(0) as usize / 4;
        let index = Self::index_of(sample.collective, sample.way, class);
        self.rows[index].add(Some(bytes), sample.ticks);
        self.ticks_by_prospect[sample.prospect as usize] += sample.ticks;
        let largest = &mut self.largest[sample.collective as usize][sample.number as usize];
        *largest = bytes.max(*largest);
        if sample.collective == Collective::Broadcast && bytes > 0 {
            // Scrambled, so that larger and smaller datatypes do not cancel each other.
            let mark = (sample.element as u64 ^ (bytes as u64) << 20).wrapping_pow(5) % 65_521;
            let weight = mark as i64 * sample.stands_for;
            self.balances[class] = self.balances[class].wrapping_add(weight);
        }
    }

    /// Adds that of another thread.
    pub fn absorb(&mut self, other: &Self) {
        self.rows.iter_mut().zip(&other.rows).for_each(|(own, &row)| own.absorb(row));
        let largest = self.largest.as_flattened_mut().iter_mut().zip(other.largest.as_flattened());
        largest.for_each(|(own, &bytes)| *own = bytes.max(*own));
        let balances = self.balances.iter_mut().zip(other.balances);
        balances.for_each(|(own, balance)| *own = own.wrapping_add(balance));
        let ticks = self.ticks_by_prospect.iter_mut().zip(other.ticks_by_prospect);
        ticks.for_each(|(own, ticks)| *own += ticks);
    }

    pub fn ticks(&self) -> f64 {
        self.rows.iter().map(|row| row.ticks as f64).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lists_are_in_the_order_of_their_indexes() {
        assert!(COLLECTIVES.iter().map(|&(it, _)| it as usize).eq(0..COLLECTIVES.len()));
        assert!(WAYS.iter().map(|&it| it as usize).eq(0..WAYS.len()));
    }
}
