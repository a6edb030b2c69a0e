//! Reductions in which each rank gets a part of the result. Long reductions of any kind start so.

use std::ops::Range;

use super::check_length;
use crate::buffer::{Division, Parts};
use crate::claim::Claim;
use crate::cluster::Relay;
use crate::communicator::Communicator;
use crate::element::Element;
use crate::error::Result;
use crate::kernel::{Op, Reduction, Store};
use crate::node::{Fan, Flow};
use crate::span::{Span, SpanMut, windows};
use crate::table::{self, Collective};

/// A block of a long vector, cut into a piece for each owner. The last pieces may be short or empty.
#[derive(Clone, Debug)]
pub struct Pieces {
    pub block: Range<usize>,
    piece: usize,
}

impl Pieces {
    /// Pieces are whole cache lines, where the limit allows, so that vector loops have no remainder.
    pub fn cut(block: Range<usize>, owners: usize, limit: usize) -> Self {
        Self { piece: block.len().div_ceil(owners).next_multiple_of(64).min(limit), block }
    }

    /// The blocks of `0..len`, for pieces of at most `limit`.
    pub fn of_blocks(len: usize, owners: usize, limit: usize) -> impl Iterator<Item = Self> {
        windows(len, limit * owners).map(move |block| Self::cut(block, owners, limit))
    }

    pub fn of(&self, owner: usize) -> Range<usize> {
        let edge = |owner: usize| self.block.end.min(self.block.start + owner * self.piece);
        edge(owner)..edge(owner + 1)
    }

    /// Empty if there is no owner.
    pub fn of_any(&self, owner: Option<&usize>) -> Range<usize> {
        owner.map_or(0..0, |&owner| self.of(owner))
    }
}

/// The type of a reduction's result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Element,
    Accumulator,
}

impl Communicator {
    /// Reduces the `input` of all ranks, and gives rank `i` the next `counts[i]` values of the result.
    #[doc(alias = "MPI_Reduce_scatter")]
    pub fn reduce_scatter<T: Element>(
        &mut self,
        input: &[T],
        output: &mut [T],
        counts: &[usize],
        op: Op,
    ) -> Result<()> {
        let division = Division { element: size_of::<T>(), counts: Some(counts) };
        let output = SpanMut::of(output);
        self.reduce_scatter_spans(&T::reduction(op), Span::of(input), division, &|_| output)
    }

    /// The same with equal parts.
    #[doc(alias = "MPI_Reduce_scatter_block")]
    pub fn reduce_scatter_block<T: Element>(
        &mut self,
        input: &[T],
        output: &mut [T],
        op: Op,
    ) -> Result<()> {
        let expected = output.len().saturating_mul(self.size());
        self.accept(Claim::of(Collective::ReduceScatter), check_length(expected, input.len()))?;
        let (division, output) = (Division::of::<T>(), SpanMut::of(output));
        self.reduce_scatter_spans(&T::reduction(op), Span::of(input), division, &|_| output)
    }

    /// Leaves each rank's part of the result where that part of its input was. The rest is unchanged.
    pub fn reduce_scatter_in_place<T: Element>(
        &mut self,
        data: &mut [T],
        counts: &[usize],
        op: Op,
    ) -> Result<()> {
        let division = Division { element: size_of::<T>(), counts: Some(counts) };
        let data = SpanMut::of(data);
        self.reduce_scatter_spans(&T::reduction(op), *data, division, &|own| data.clip(own))
    }

    /// With equal parts, leaves each rank's part of the result at the start of `data`, as MPI does.
    /// The rest is unchanged.
    pub fn reduce_scatter_to_front<T: Element>(&mut self, data: &mut [T], op: Op) -> Result<()> {
        let counts = vec![data.len() / self.size(); self.size()];
        let division = Division { element: size_of::<T>(), counts: Some(&counts) };
        let data = SpanMut::of(data);
        // Each window of the first part is staged before the same window of the result replaces it.
        let front = |own: Range<usize>| data.clip(0..own.len());
        self.reduce_scatter_spans(&T::reduction(op), *data, division, &front)
    }

    fn reduce_scatter_spans<'a>(
        &self,
        reduction: &Reduction,
        input: Span,
        division: Division,
        output_for: &dyn Fn(Range<usize>) -> SpanMut<'a>,
    ) -> Result<()> {
        let claim = Claim::of(Collective::ReduceScatter).reducing(reduction.code);
        let parts: Parts = self.accept(claim, division.parts(input.len(), self.size()))?;
        let (own, element) = (parts.of(self.rank()), division.element);
        let output = output_for(own.clone());
        self.accept(claim, check_length(own.len() / element, output.len() / element))?;
        self.begin(self.with_same_parts(claim, &parts))?;
        if output.address() == input.address() && own.start > 0 {
            // The first rank would read a loan after this one has overwritten it.
            self.node.refuse_loans();
        }

        let store = table::store_over(input.clip(own), output);
        let longest = (0..self.size()).map(|rank| parts.of(rank).len()).fold(0, usize::max);
        let step = if self.nodes() == 1 { usize::MAX } else { self.piece_limit() };
        windows(longest, step).try_for_each(|window| {
            let piece = |owner| input.clip(parts.of(owner)).clip(window.clone());
            self.reduce_pieces(reduction, piece, output.clip(window.clone()), Width::Element, store)
        })
    }

    /// The bytes of a piece. On one node, a block takes one round and stays in the caches. Between
    /// nodes, a piece must fit a message when it is widened.
    pub(crate) fn piece_limit(&self) -> usize {
        if self.nodes() == 1 { self.node.window(Fan::Each) } else { self.network.chunk / 2 }
    }

    /// Reduces `input(j)` of all ranks into the `output` of rank `j`.
    #[inline]
    pub(crate) fn reduce_pieces<'a>(
        &self,
        reduction: &Reduction,
        input: impl Fn(usize) -> Span<'a>,
        output: SpanMut,
        width: Width,
        store: Store,
    ) -> Result<()> {
        let (at_once, at_last) = match width {
            Width::Element => (reduction.plain, reduction.narrowing),
            Width::Accumulator => (reduction.widening, reduction.wide),
        };
        if self.nodes() == 1 {
            return self.node.reduce(Flow::new(Fan::Each, store), at_once, input, output);
        }

        let reduce_for = |owners: &[usize], scratch: usize| {
            let piece = |local: usize| owners.get(local).map_or(Span::EMPTY, |&it| input(it));
            let len = reduction.widening.output_len(piece(self.node.local()).len());
            let (partial, flow) =
                (self.scratch[scratch].first(len), Flow::new(Fan::Each, Store::Cached));
            if !owners.is_empty() {
                self.node.reduce(flow, reduction.widening, piece, partial)?;
            }
            Ok(partial)
        };
        let total = reduce_for(self.cluster.neighbours(), 0)?;
        let arriving = self.scratch[1].first(total.len());
        for Relay { owners, agent } in self.cluster.relays() {
            let partial = reduce_for(owners, 2)?;
            let send = owners.get(self.node.local()).map(|&owner| (owner, *partial));
            self.network.transfer(send, agent.map(|agent| (agent, arriving)));
            if agent.is_some() {
                reduction.wide.apply([*total, *arriving], [total], Store::Cached);
            }
        }
        at_last.apply([*total], [output], store);
        Ok(())
    }
}
