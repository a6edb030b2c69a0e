//! A part from each rank to all.

use super::Movement;
use crate::buffer::{Parts, Source, Target};
use crate::claim::Claim;
use crate::cluster::Relay;
use crate::communicator::Communicator;
use crate::error::Result;
use crate::kernel::Store;
use crate::node::{Fan, Flow};
use crate::span::{Span, SpanMut};
use crate::table::{self, Collective};

impl Communicator {
    /// Puts each rank's `part` in its place in every rank's `whole`.
    #[doc(alias("MPI_Allgather", "MPI_Allgatherv"))]
    pub fn allgather<'a, 'b>(
        &mut self,
        part: impl Into<Source<'a>>,
        whole: impl Into<Target<'b>>,
    ) -> Result<()> {
        self.allgather_spans(Some(part.into().span), whole.into())
    }

    /// Each rank's part is already in its place in its own `whole`.
    pub fn allgather_in_place<'a>(&mut self, whole: impl Into<Target<'a>>) -> Result<()> {
        self.allgather_spans(None, whole.into())
    }

    fn allgather_spans(&self, part: Option<Span>, whole: Target) -> Result<()> {
        let (collective, rank, target) = (Collective::Allgather, self.rank(), whole.span);
        let claim = Claim::of(collective);
        let parts = self.accept(claim, whole.division.parts(target.len(), self.size()))?;
        let source = part.unwrap_or_else(|| *target.clip(parts.of(rank)));
        let claim = claim.sending(rank, 0, source.len()).receiving(rank, 0, parts.of(rank).len());
        let claim = self.with_same_parts(claim, &parts);
        let part = part.filter(|_| parts.are_equal()).map(Span::len);
        if self.begin_movement(claim, Movement { collective, source, target, part, root: 0 })? {
            return Ok(());
        }
        self.allgather_parts(source, |rank| target.clip(parts.of(rank)), table::store(target.len()))
    }

    /// Every rank must divide its buffer alike.
    pub(super) fn with_same_parts(&self, claim: Claim, parts: &Parts) -> Claim {
        claim.matching(parts.digest(), self.rank(), self.size())
    }

    #[inline]
    pub(crate) fn allgather_parts<'a>(
        &self,
        own: Span,
        target: impl Fn(usize) -> SpanMut<'a>,
        store: Store,
    ) -> Result<()> {
        let flow = Flow::new(Fan::All, store);
        self.node.deliver(flow, |_| own, |from| target(self.cluster.neighbours()[from]))?;
        for Relay { owners, agent } in self.cluster.relays() {
            let held_by = |local: usize| owners.get(local).map_or(SpanMut::EMPTY, |&it| target(it));
            let (owner, held) = (owners.get(self.node.local()), held_by(self.node.local()));
            self.network.transfer(agent.map(|agent| (agent, own)), owner.map(|&it| (it, held)));
            if !owners.is_empty() {
                self.node.deliver(flow, |_| *held, held_by)?;
            }
        }
        Ok(())
    }
}
