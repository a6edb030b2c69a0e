//! One call by lanes: into the node's lane ranks, along the lanes, and out to the node again.

use std::ops::Range;

use super::ballots::Ballots;
use super::terms::{Lane, Operands};
use crate::claim::Claim;
use crate::collective::Pieces;
use crate::communicator::Communicator;
use crate::element::Element;
use crate::error::Result;
use crate::kernel::{Op, Reduction, Store};
use crate::node::{Fan, Flow};
use crate::span::{Span, SpanMut};
use crate::table;

/// With the root's rank.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    Allreduce,
    Reduce(usize),
    Broadcast(usize),
}

/// This rank's bytes, or only their number if it refuses.
pub type Input<'a> = std::result::Result<Span<'a>, usize>;

pub struct Passage<'a, T> {
    ranks: &'a Communicator,
    lane: &'a dyn Lane<T>,
    claim: Claim,
    op: Op,
    reduction: Reduction,
    ballots: Ballots<T>,
}

impl<'a, T: Element> Passage<'a, T> {
    pub fn new(ranks: &'a Communicator, lane: &'a dyn Lane<T>, claim: Claim, op: Op) -> Self {
        let (reduction, ballots) = (T::reduction(op), Ballots::new(op, ranks.nodes()));
        Self { ranks, lane, claim: claim.reducing(reduction.code), op, reduction, ballots }
    }

    /// An output of another length counts as a refusal.
    pub fn spans<'b>(
        &self,
        operands: Operands<'b, T>,
        gets_result: bool,
    ) -> (Input<'b>, SpanMut<'b>) {
        let (input, output) = match operands {
            Operands::Apart(input, output) => (Span::of(input), SpanMut::of(output)),
            Operands::InPlace(data) => {
                let data = SpanMut::of(data);
                (*data, data)
            }
            Operands::Refusal(count) => return (Err(count * size_of::<T>()), SpanMut::EMPTY),
        };
        match gets_result {
            true if output.len() != input.len() => (Err(input.len()), SpanMut::EMPTY),
            true => (Ok(input), output),
            false => (Ok(input), SpanMut::EMPTY),
        }
    }

    pub fn run(&self, pattern: Pattern, input: Input, output: SpanMut) -> Result<()> {
        let Communicator { node, cluster, network, .. } = self.ranks;
        network.transport.begin_call()?;
        let len = input.map_or_else(|len| len, Span::len);
        let claim = self.claim.matching(len, node.local(), node.size());
        let claim = if input.is_ok() { claim } else { claim.failed() };
        // Half a slot, since it may be widened.
        let is_short = len <= table::ONE_LANE.min(node.chunk / 2);
        if is_short && !matches!(pattern, Pattern::Broadcast(_)) {
            return self.short(claim, input, output);
        }
        let input = input.unwrap_or(Span::EMPTY);
        // A reduce takes no ballots to all nodes, so the first lane does while the others have the data.
        let first = usize::from(matches!(pattern, Pattern::Reduce(_)) && self.ranks.lanes() > 1);
        let lanes = table::lanes(len, cluster.largest_node()).min(self.ranks.lanes() - first);
        Pieces::of_blocks(len, lanes, table::slice(network.chunk)).try_for_each(|pieces| {
            let slice_of = |local: usize| match local.checked_sub(first) {
                Some(lane) => pieces.of(lane),
                None => 0..0,
            };
            node.begin(claim);
            self.block(pattern, &slice_of, pieces.block.start == 0, input, output)
        })
    }

    /// Up the node's tree to its first rank. A reduce goes as an allreduce, to bring the ballots back.
    fn short(&self, claim: Claim, input: Input, output: SpanMut) -> Result<()> {
        let Communicator { node, slice, .. } = self.ranks;
        let share = input.unwrap_or_else(|len| *slice.fill(len, self.ballots.assent));
        let (len, of_node) = (share.len(), node.combine(claim, &self.reduction, share));
        let mut of_all = of_node.neutral();
        if node.local() == 0 {
            let (total, agrees) = (slice.first(len), of_node.verdict().is_ok());
            node.total(self.reduction.narrowing, self.reduction.widening.output_len(len), total);
            if !self.allreduce(len, agrees) {
                of_all = of_all.failed();
            }
            node.outbox(len).copy_from(*total, Store::Cached);
        }
        let of_all = node.meet(of_all);
        of_node.verdict().and(of_all.verdict())?;
        output.copy_from(node.inbox(0, len).clip(0..output.len()), Store::Cached);
        Ok(())
    }

    /// `slice_of` gives the bytes that each local rank takes along its lane.
    fn block(
        &self,
        pattern: Pattern,
        slice_of: &dyn Fn(usize) -> Range<usize>,
        is_first: bool,
        input: Span,
        output: SpanMut,
    ) -> Result<()> {
        let Communicator { node, cluster, slice, .. } = self.ranks;
        let own = slice.first(slice_of(node.local()).len());
        let (inward, share) = (Flow::new(Fan::Each, Store::Cached), |it| input.clip(slice_of(it)));
        let gathered = match pattern {
            Pattern::Broadcast(root) => node.deliver(
                inward,
                |to| if root == cluster.rank { share(to) } else { Span::EMPTY },
                |from| if cluster.local(root) == Some(from) { own } else { SpanMut::EMPTY },
            ),
            _ => node.reduce(inward, self.reduction.plain, share, own),
        };
        if gathered.is_err() {
            // Stale bytes could raise a floating-point exception.
            slice.fill(own.len(), self.ballots.assent);
        }
        let is_unanimous = self.cross(pattern, own.len(), gathered.is_ok(), is_first);
        let of_all = node.meet(if is_unanimous { self.claim } else { self.claim.failed() });
        gathered.and(of_all.verdict())?;

        let fan = match pattern {
            Pattern::Reduce(root) => cluster.local(root).map(Fan::To),
            _ => Some(Fan::All),
        };
        let Some(fan) = fan else { return Ok(()) };
        let outward = Flow::new(fan, table::store(output.len()));
        node.deliver(outward, |_| *own, |from| output.clip(slice_of(from)))
    }

    /// The step between the nodes, for `len` bytes of the slice. False if it shows a refusal.
    fn cross(&self, pattern: Pattern, len: usize, agrees: bool, is_first: bool) -> bool {
        let cluster = &self.ranks.cluster;
        let votes = matches!(pattern, Pattern::Reduce(_)) && is_first && cluster.seat().local == 0;
        let is_unanimous = !votes || self.vote(agrees);
        match pattern {
            _ if len == 0 => {}
            Pattern::Allreduce => return self.allreduce(len, agrees),
            Pattern::Reduce(root) => {
                self.lend(len, |it| self.lane.reduce(it, self.op, cluster.seat_of(root).node));
            }
            Pattern::Broadcast(root) => {
                let padded = len.next_multiple_of(size_of::<T>());
                self.lend(padded, |it| self.lane.broadcast(it, cluster.seat_of(root).node));
            }
        }
        is_unanimous
    }

    /// Reduces so many bytes of the slice along the lane, and says whether all nodes agree.
    fn allreduce(&self, len: usize, agrees: bool) -> bool {
        let count = len / size_of::<T>();
        self.lend(len + self.ballots.count() * size_of::<T>(), |values| {
            self.poll(values, count, agrees)
        })
    }

    fn lend<R>(&self, len: usize, work: impl FnOnce(&mut [T]) -> R) -> R {
        // SAFETY: only the lane uses the values, and it cannot reach the communicator, which the
        // caller has borrowed mutably.
        unsafe { self.ranks.slice.lend(len, work) }
    }

    fn vote(&self, agrees: bool) -> bool {
        self.poll(&mut vec![T::zeroed(); self.ballots.count()], 0, agrees)
    }

    /// The ballots are those of `values` from `first` on.
    fn poll(&self, values: &mut [T], first: usize, agrees: bool) -> bool {
        self.ballots.cast(&mut values[first..], self.ranks.cluster.seat().node, agrees);
        self.lane.allreduce(values, self.op);
        self.ballots.are_unanimous(&values[first..])
    }
}
