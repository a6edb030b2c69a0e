//! Reductions whose whole result goes to one rank, or to all.

use super::reduce_scatter::Width;
use super::{Pieces, check_length};
use crate::claim::{Claim, Routes};
use crate::communicator::Communicator;
use crate::element::Element;
use crate::error::Result;
use crate::kernel::{Op, Reduction, Store};
use crate::node::{Fan, Flow, INLINE};
use crate::span::{Span, SpanMut, windows};
use crate::table::{self, Collective};

impl Communicator {
    /// Reduces the `input` of all ranks into every rank's `output`.
    ///
    /// All ranks get the same bits, and so does every run with the same length and the same groups.
    #[doc(alias = "MPI_Allreduce")]
    pub fn allreduce<T: Element>(&mut self, input: &[T], output: &mut [T], op: Op) -> Result<()> {
        self.accept(Claim::of(Collective::Allreduce), check_length(input.len(), output.len()))?;
        self.reduce_spans(&T::reduction(op), Span::of(input), SpanMut::of(output), None)
    }

    /// Replaces `data` by the result.
    pub fn allreduce_in_place<T: Element>(&mut self, data: &mut [T], op: Op) -> Result<()> {
        let data = SpanMut::of(data);
        self.reduce_spans(&T::reduction(op), *data, data, None)
    }

    /// Reduces the `input` of all ranks into the root's `output`. Other ranks' `output` is not used.
    #[doc(alias = "MPI_Reduce")]
    pub fn reduce<T: Element>(
        &mut self,
        input: &[T],
        output: &mut [T],
        op: Op,
        root: usize,
    ) -> Result<()> {
        if self.rank() == root {
            self.accept(Claim::of(Collective::Reduce), check_length(input.len(), output.len()))?;
        }
        self.reduce_spans(&T::reduction(op), Span::of(input), SpanMut::of(output), Some(root))
    }

    /// Replaces the root's `data` by the result. Any other rank's is only read, and it may call
    /// [`reduce`](Self::reduce) instead.
    pub fn reduce_in_place<T: Element>(
        &mut self,
        data: &mut [T],
        op: Op,
        root: usize,
    ) -> Result<()> {
        let data = SpanMut::of(data);
        self.reduce_spans(&T::reduction(op), *data, data, Some(root))
    }

    fn reduce_spans(
        &self,
        reduction: &Reduction,
        input: Span,
        output: SpanMut,
        root: Option<usize>,
    ) -> Result<()> {
        let claim = match root {
            None => Claim::of(Collective::Allreduce),
            Some(root) => Claim::of(Collective::Reduce).rooted(root),
        };
        let claim = claim.reducing(reduction.code).matching(input.len(), self.rank(), self.size());
        self.accept(claim, root.map_or(Ok(()), |root| self.check_root(root)))?;
        let output = if root.is_none_or(|it| it == self.rank()) { output } else { SpanMut::EMPTY };

        let is_pair = root.is_none() && self.size() == 2 && self.nodes() == 1;
        if self.is_short(input.len()) && !(is_pair && input.len() > INLINE) {
            self.begin(claim)?;
            return self.node.reduce_short(reduction.plain, input, output);
        }
        let is_whole = table::reduces_whole(input.len(), self.size(), self.nodes());
        if is_whole && !(self.nodes() == 1 && self.node.is_flat()) {
            return self.reduce_up_the_tree(claim, reduction, input, output);
        }
        self.begin(claim)?;
        let may_pool = root.is_none() && self.nodes() == 1 && self.node.can_lend(input);
        if may_pool && self.node.allreduce_pooled(reduction.plain, input, output)? {
            return Ok(());
        }
        let store = table::store_over(input, output);
        if is_pair {
            return self.node.allreduce_pair(reduction.plain, input, output, store);
        }
        if is_whole {
            let flow = Flow::new(root.map_or(Fan::All, Fan::To), store).lending(root.is_some());
            return self.node.reduce(flow, reduction.plain, |_| input, output);
        }
        Pieces::of_blocks(input.len(), self.size(), self.piece_limit()).try_for_each(|pieces| {
            let (source, target) =
                (|it| input.clip(pieces.of(it)), |it| output.clip(pieces.of(it)));
            let own = self.scratch[0].first(pieces.of(self.rank()).len());
            self.reduce_pieces(reduction, source, own, Width::Element, Store::Cached)?;
            match root {
                None => self.allgather_parts(*own, target, store),
                Some(root) => self.gather_parts(*own, target, root, store),
            }
        })
    }

    /// Whether every rank had best reduce all of so many bytes, in one round.
    pub(crate) fn is_short(&self, bytes: usize) -> bool {
        bytes < table::SHORT.min(self.node.chunk)
            && self.nodes() == 1
            && self.node.is_flat()
            && table::reduces_whole(bytes, self.size(), 1)
    }

    fn reduce_up_the_tree(
        &self,
        claim: Claim,
        reduction: &Reduction,
        input: Span,
        output: SpanMut,
    ) -> Result<()> {
        self.network.transport.begin_call()?;
        // Half a slot, since it may be widened.
        windows(input.len(), self.node.chunk / 2).try_for_each(|window| {
            self.combine(claim, reduction, input.clip(window.clone()), output.clip(window))
                .map(drop)
        })
    }

    /// Compares the claims and reduces a short input: through each L3, each NUMA node and the node,
    /// and then among the node leaders. Ranks that disagree still take the same steps.
    pub(crate) fn combine(
        &self,
        claim: Claim,
        reduction: &Reduction,
        input: Span,
        output: SpanMut,
    ) -> Result<Routes> {
        let len = reduction.widening.output_len(input.len());
        let of_node = self.node.combine(claim, reduction, input);
        if self.nodes() == 1 {
            let routes = of_node.verdict()?;
            self.node.total(reduction.narrowing, len, output);
            return Ok(routes);
        }
        let of_all = if self.node.local() == 0 {
            let total = self.node.outbox(len);
            self.node.total(reduction.wide, len, total);
            self.network.allreduce(&self.cluster, of_node, reduction.wide, total)
        } else {
            claim.neutral()
        };
        let routes = self.node.meet(of_all).verdict()?;
        reduction.narrowing.apply([self.node.inbox(0, len)], [output], Store::Cached);
        Ok(routes)
    }
}
