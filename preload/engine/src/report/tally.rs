//! Counts of calls, laid out so that the ranks' tallies merge in two reductions.

use std::time::Duration;

use bytemuck::{Pod, Zeroable};
use rankplan_runtime::Collective;

use crate::datatype::Number;
use crate::way::Way;

/// With the names that `--collective` takes.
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
/// In the order of [`Way`]. Users' scripts read these words in the report.
pub const WAYS: [&str; 3] = ["taken", "mended", "passed"];
/// In the order of [`Number`].
pub const NUMBERS: [&str; 10] =
    ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f32", "f64"];
/// Each class of sizes spans a factor of 16.
pub const CLASSES: usize = 16;

pub struct Sample {
    pub collective: Collective,
    pub way: Way,
    pub bytes: usize,
    pub number: Number,
    /// The size of this rank's datatype.
    pub element: usize,
    /// 1, except at the root, which stands against all other ranks.
    pub stands_for: i64,
    pub time: Duration,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Row {
    pub calls: i64,
    pub nanoseconds: i64,
    pub largest: i64,
    /// Counted down from the greatest number, so that the maximum serves here too.
    smallest: i64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Calls {
    pub rows: [[Row; CLASSES]; WAYS.len()],
    /// The largest size with each of [`NUMBERS`].
    pub largest: [i64; NUMBERS.len()],
}

pub struct Tally {
    /// For each of [`COLLECTIVES`].
    pub calls: Vec<Calls>,
    /// For each class of broadcasts: what the other ranks' datatypes come to, less the root's. Over
    /// all ranks it is zero, unless the datatypes differ.
    pub balances: [i64; CLASSES],
}

impl Default for Tally {
    fn default() -> Self {
        Self { calls: vec![Calls::zeroed(); COLLECTIVES.len()], balances: [0; CLASSES] }
    }
}

impl Row {
    pub fn smallest(self) -> i64 {
        i64::MAX - self.smallest
    }
}

impl Tally {
    pub fn add(&mut self, sample: &Sample) {
        let position = COLLECTIVES.iter().position(|&(it, _)| it == sample.collective);
        let Some(calls) = position.map(|position| &mut self.calls[position]) else { return };
        let bytes = i64::try_from(sample.bytes).unwrap_or(i64::MAX);
        let class = bytes.checked_ilog(16).unwrap_or(0) as usize;
        let row = &mut calls.rows[sample.way as usize][class];
        row.calls += 1;
        row.nanoseconds += sample.time.as_nanos() as i64;
        (row.largest, row.smallest) = (row.largest.max(bytes), row.smallest.max(i64::MAX - bytes));
        let largest = &mut calls.largest[sample.number as usize];
        *largest = bytes.max(*largest);
        if sample.collective == Collective::Broadcast && bytes > 0 {
            // Scrambled, so that larger and smaller datatypes do not cancel each other.
            let mark = (sample.element as u64 ^ (bytes as u64) << 20).wrapping_pow(5) % 65_521;
            let weight = mark as i64 * sample.stands_for;
            self.balances[class] = self.balances[class].wrapping_add(weight);
        }
    }

    pub fn maxima(&mut self) -> &mut [i64] {
        bytemuck::cast_slice_mut(&mut self.calls)
    }
}
