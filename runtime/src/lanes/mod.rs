//! Collectives that leave the step between nodes to someone else's, such as MPI's own.
//!
//! The first ranks of all nodes form a *lane*, the second ranks another, and so on as far as the
//! smallest node has ranks. A short message goes by the first lane, and a long one in slices by several.

mod ballots;
mod passage;
mod terms;

use self::passage::{Passage, Pattern};
pub use self::terms::{Lane, LaneSeat, Operands};
use crate::claim::{Claim, digest};
use crate::communicator::Communicator;
use crate::element::Element;
use crate::error::{Error, Result};
use crate::kernel::Op;
use crate::span::SpanMut;
use crate::table::Collective;

impl Communicator {
    /// The number of lanes, which is that of the ranks on the smallest node.
    pub fn lanes(&self) -> usize {
        self.cluster.smallest_node()
    }

    /// Nothing if this rank is in no lane. Its `lane` is then never called.
    pub fn lane_seat(&self) -> Option<LaneSeat> {
        let seat = self.cluster.seat();
        (seat.local < self.lanes()).then_some(LaneSeat { lane: seat.local, node: seat.node })
    }

    /// A barrier that takes one allreduce of the first lane.
    pub fn barrier_by(&mut self, lane: &impl Lane<i32>, refuses: bool) -> Result<()> {
        let operands = if refuses { Operands::Refusal(0) } else { Operands::InPlace(&mut []) };
        let passage = Passage::new(self, lane, Claim::of(Collective::Barrier), Op::Sum);
        let (input, output) = passage.spans(operands, true);
        passage.run(Pattern::Allreduce, input, output)
    }

    /// An allreduce. Unlike the other collectives, those by lanes trust that ranks on different nodes
    /// make the same call with the same length, and the bits are as equal as the lane makes them.
    pub fn allreduce_by<T: Element>(
        &mut self,
        lane: &impl Lane<T>,
        operands: Operands<T>,
        op: Op,
    ) -> Result<()> {
        let passage = Passage::new(self, lane, Claim::of(Collective::Allreduce), op);
        let (input, output) = passage.spans(operands, true);
        passage.run(Pattern::Allreduce, input, output)
    }

    /// Only the root's output is used.
    pub fn reduce_by<T: Element>(
        &mut self,
        lane: &impl Lane<T>,
        operands: Operands<T>,
        op: Op,
        root: usize,
    ) -> Result<()> {
        self.check_root(root)?;
        let passage = Passage::new(self, lane, Claim::of(Collective::Reduce).rooted(root), op);
        let (input, output) = passage.spans(operands, root == self.rank());
        passage.run(Pattern::Reduce(root), input, output)
    }

    /// `data` is the buffer, of which the root's is only read. A rank that has none refuses the call.
    ///
    /// Here all ranks do learn whether their lengths differ. So the call starts with an allreduce of a
    /// fixed length, which also carries the first 248 bytes.
    pub fn broadcast_by(
        &mut self,
        lane: &impl Lane<i64>,
        data: Option<&mut [u8]>,
        root: usize,
    ) -> Result<()> {
        self.check_root(root)?;
        let mut head = [0_i64; 32];
        let Some(data) = data else {
            return self.allreduce_by(lane, Operands::Refusal(head.len()), Op::Sum);
        };
        let (mark, is_root) = (digest([data.len(), root]) as i64, root == self.rank());
        let (first, rest) = data.split_at_mut(data.len().min(size_of_val(&head[1..])));
        head[0] = mark;
        if is_root {
            bytemuck::cast_slice_mut(&mut head[1..])[..first.len()].copy_from_slice(first);
        }
        self.allreduce_by(lane, Operands::InPlace(&mut head), Op::Sum)?;
        if head[0] != mark.wrapping_mul(self.size() as i64) {
            return Err(Error::SizesDiffer);
        }
        if !is_root {
            first.copy_from_slice(&bytemuck::cast_slice(&head[1..])[..first.len()]);
        }
        if rest.is_empty() {
            return Ok(());
        }
        let (rest, claim) = (SpanMut::of(rest), Claim::of(Collective::Broadcast));
        let output = if is_root { SpanMut::EMPTY } else { rest };
        Passage::new(self, lane, claim, Op::Sum).run(Pattern::Broadcast(root), Ok(*rest), output)
    }
}
