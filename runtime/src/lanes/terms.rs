//! What a caller brings to a collective by lanes.

use crate::kernel::Op;

/// Collectives among the ranks that [`lane_seat`](crate::Communicator::lane_seat) puts in one lane. Roots are numbers of
/// nodes, and all ranks of a lane give equal lengths.
pub trait Lane<T> {
    /// Replaces `values` by the result.
    fn allreduce(&self, values: &mut [T], op: Op);
    /// Replaces the root's `values` by the result.
    fn reduce(&self, values: &mut [T], op: Op, root: usize);
    /// Replaces `values` by the root's.
    fn broadcast(&self, values: &mut [T], root: usize);
}

/// A rank's place in the lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneSeat {
    /// The ranks with the same number form a lane.
    pub lane: usize,
    /// Its rank there.
    pub node: usize,
}

/// What a rank brings to a call by lanes.
#[derive(Debug)]
pub enum Operands<'a, T> {
    /// An input and an output. One that the call does not use on this rank is empty.
    Apart(&'a [T], &'a mut [T]),
    /// One buffer for both.
    InPlace(&'a mut [T]),
    /// The rank cannot give its so many values. Then every rank gets an error, and no buffer changes.
    Refusal(usize),
}
