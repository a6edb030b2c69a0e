//! Messages between ranks: all that the runtime needs from what is under it.

#[cfg(feature = "mpi")]
pub mod mpi;
pub mod threads;

use bytemuck::Pod;

use crate::error::Result;
use crate::span::{Span, SpanMut};
use crate::table::Collective;

pub trait Transport {
    fn rank(&self) -> usize;

    fn size(&self) -> usize;

    /// A number that is equal on the ranks that can share memory.
    fn host(&self) -> usize;

    /// Counts a collective. A rank that leaves tells how many it took part in, which is how the
    /// others know whether they wait for it in vain.
    fn begin_call(&self) -> Result<()>;

    /// Sends and receives contiguous bytes at the same time, and returns the number received.
    /// Messages between two ranks arrive in order.
    fn exchange(&self, send: Option<(usize, Span)>, receive: Option<(usize, SpanMut)>) -> usize;

    /// Called while a rank waits. Moves the program's other messages along, and ends the job if a
    /// rank has left before this call.
    fn progress(&self);

    /// Ends the job.
    fn abort(&self, reason: &str) -> !;

    /// The transport's own collectives, if it has any.
    fn native(&self) -> Option<&dyn Native> {
        None
    }
}

pub trait Native {
    /// Moves contiguous parts of `part` bytes each. Nothing is reduced natively, because MPI does
    /// not promise the same bits on every rank.
    fn run(&self, collective: Collective, source: Span, target: SpanMut, part: usize, root: usize);
}

impl dyn Transport + '_ {
    /// The record of each of `members`, of which this rank is one, by Bruck's algorithm. This is for
    /// setting up, before there is shared memory.
    pub fn collect<T: Pod>(&self, members: &[usize], own: T) -> Vec<T> {
        let count = members.len();
        let position = members.partition_point(|&member| member < self.rank());
        let (mut records, mut known) = (vec![own; count], 1);
        while known < count {
            let (have, lack) = records.split_at_mut(known);
            let new = known.min(lack.len());
            self.exchange(
                Some((members[(position + count - known) % count], Span::of(&have[..new]))),
                Some((members[(position + known) % count], SpanMut::of(&mut lack[..new]))),
            );
            known += new;
        }
        records.rotate_right(position);
        records
    }
}

fn departure(rank: usize) -> String {
    format!("rank {rank} has left, and the others wait for it in a collective")
}
