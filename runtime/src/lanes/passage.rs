//! One call by lanes: into the node's lane ranks, along the lanes, and out to the node again.

use super::ballots::Ballots;
use super::{Lane, Operands};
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
pub enum Way {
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

    pub fn run(&self, way: Way, input: Input, output: SpanMut) -> Result<()> {
        let Communicator { node, cluster, network, .. } = self.ranks;
        network.transport.begin_call()?;
        let len = input.map_or_else(|len| len, Span::len);
        let claim = self.claim.matching(len, node.local(), node.size());
        let claim = if input.is_ok() { claim } else { claim.failed() };
        // Half a slot, since it may be widened.
        if len <= table::ONE_LANE.min(node.chunk / 2) {
            return self.short(way, claim, input, output);
        }
        let input = input.unwrap_or(Span::EMPTY);
        // A rooted call takes no ballots to all nodes, so another lane carries them at the same time.
        let first = usize::from(way != Way::Allreduce && self.ranks.lanes() > 1);
        let lanes = table::lanes(len, cluster.largest_node()).min(self.ranks.lanes() - first);
        Pieces::of_blocks(len, lanes, table::slice(network.chunk)).try_for_each(|pieces| {
            let slice_of = |local: usize| match local.checked_sub(first) {
                Some(lane) => pieces.of(lane),
                None => 0..0,
            };
            node.begin(claim);
            self.block(way, &slice_of, pieces.block.start == 0, input, output)
        })
    }

    /// Up the node's tree to its first rank. Rooted calls go as an allreduce, to bring the ballots back.
    fn short(&self, way: Way, claim: Claim, input: Input, output: SpanMut) -> Result<()> {
        let (node, len) = (&self.ranks.node, input.map_or_else(|len| len, Span::len));
        let (room, padded) = (&self.ranks.slice, len.next_multiple_of(size_of::<T>()));
        let share = match (way, input) {
            (Way::Allreduce | Way::Reduce(_), Ok(input)) => input,
            _ => {
                let own = room.fill(padded, self.ballots.assent);
                if let Ok(data) = input
                    && way == Way::Broadcast(self.ranks.rank())
                {
                    own.clip(0..len).copy_from(data, Store::Cached);
                }
                *own
            }
        };
        let of_node = node.combine(claim, &self.reduction, share);
        let mut of_all = of_node.neutral();
        if node.local() == 0 {
            let (total, agrees) = (room.first(padded), of_node.verdict().is_ok());
            if agrees {
                node.total(
                    self.reduction.narrowing,
                    self.reduction.widening.output_len(padded),
                    total,
                );
            } else {
                room.fill(padded, self.ballots.assent);
            }
            if !self.allreduce(padded, agrees) {
                of_all = of_all.failed();
            }
            node.outbox(len).copy_from(*total.clip(0..len), Store::Cached);
        }
        let of_all = node.meet(of_all);
        of_node.verdict().and(of_all.verdict())?;
        output.copy_from(node.inbox(0, len).clip(0..output.len()), Store::Cached);
        Ok(())
    }

    fn block(
        &self,
        way: Way,
        slice_of: &dyn Fn(usize) -> std::ops::Range<usize>,
        is_first: bool,
        input: Span,
        output: SpanMut,
    ) -> Result<()> {
        let Communicator { node, cluster, slice: room, .. } = self.ranks;
        let len = slice_of(node.local()).len();
        let (own, padded) = (room.first(len), len.next_multiple_of(size_of::<T>()));
        let (inward, share_for) =
            (Flow::new(Fan::Each, Store::Cached), |it| input.clip(slice_of(it)));
        let gathered = match way {
            Way::Broadcast(root) => node.deliver(
                inward,
                |to| if root == cluster.rank { share_for(to) } else { Span::EMPTY },
                |from| if cluster.local(root) == Some(from) { own } else { SpanMut::EMPTY },
            ),
            _ => node.reduce(inward, self.reduction.plain, share_for, own),
        };
        let agrees = gathered.is_ok();
        if !agrees {
            // Stale bytes could raise a floating-point exception.
            room.fill(padded, self.ballots.assent);
        }

        let is_unanimous = match way {
            Way::Allreduce => len == 0 || self.allreduce(len, agrees),
            Way::Reduce(root) | Way::Broadcast(root) => {
                let is_unanimous = !is_first || node.local() > 0 || self.vote(agrees);
                let root = cluster.seat_of(root).node;
                match way {
                    _ if len == 0 => {}
                    Way::Reduce(_) => self.lend(padded, |it| self.lane.reduce(it, self.op, root)),
                    _ => self.lend(padded, |it| self.lane.broadcast(it, root)),
                }
                is_unanimous
            }
        };
        let verdict =
            node.meet(if is_unanimous { self.claim } else { self.claim.failed() }).verdict();
        gathered.and(verdict)?;

        let fan = match way {
            Way::Reduce(root) => cluster.local(root).map(Fan::To),
            _ => Some(Fan::All),
        };
        let Some(fan) = fan else { return Ok(()) };
        let outward = Flow::new(fan, table::store(output.len()));
        node.deliver(outward, |_| *own, |from| output.clip(slice_of(from)))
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
