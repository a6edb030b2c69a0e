//! The collectives: each checks its arguments, makes its claim, and divides the work between the
//! node and the network.

mod allgather;
mod alltoall;
mod broadcast;
mod reduce;
mod reduce_scatter;
mod rooted;
mod values;

pub use reduce_scatter::{Pieces, Width};

use crate::claim::{Claim, Routes};
use crate::communicator::Communicator;
use crate::error::{Error, Result};
use crate::node::Flow;
use crate::span::{Span, SpanMut};
use crate::table::Collective;

/// A call that only moves bytes, as the native collective would be given it.
#[derive(Clone, Copy)]
struct Movement<'a> {
    collective: Collective,
    source: Span<'a>,
    target: SpanMut<'a>,
    /// The size of every part, unless they differ or the call is in place.
    part: Option<usize>,
    root: usize,
}

impl Communicator {
    /// Begins the call, and returns true if the native collective has done it.
    #[inline]
    fn begin_movement(&self, claim: Claim, movement: Movement) -> Result<bool> {
        let Movement { collective, source, target, part, root } = movement;
        let suits = |span: Span| span.is_contiguous() && !self.node.can_lend(span);
        // In another order, Open MPI 5.0 gives the parts to the wrong ranks.
        let is_safe = || {
            !matches!(collective, Collective::Gather | Collective::Scatter)
                || self.cluster.is_in_blocks()
        };
        let native = part
            .filter(|&part| part > 0 && self.prefers_native(collective, part))
            .filter(|_| suits(source) && suits(*target) && is_safe())
            .and_then(|part| Some((self.network.transport.native()?, part)));
        let route = if native.is_some() { Routes::NATIVE } else { Routes::STAGED };
        let is_native = self.begin_by(claim, route)?;
        if let Some((native, part)) = native.filter(|_| is_native) {
            native.run(collective, source, target, part, root);
        }
        Ok(is_native)
    }

    /// Copies `outgoing(j)` of each rank `i` to `incoming(i)` of rank `j`. `flow` is for the
    /// messages inside this node, if it has any.
    #[inline]
    fn exchange<'a, 'b>(
        &self,
        flow: Option<Flow>,
        outgoing: impl Fn(usize) -> Span<'a>,
        incoming: impl Fn(usize) -> SpanMut<'b>,
    ) -> Result<()> {
        if let Some(flow) = flow {
            let ranks = self.cluster.neighbours();
            self.node.deliver(flow, |to| outgoing(ranks[to]), |from| incoming(ranks[from]))?;
        }
        for partner in self.cluster.remote_partners() {
            let (send, receive) = ((partner, outgoing(partner)), (partner, incoming(partner)));
            self.network.transfer(Some(send), Some(receive));
        }
        Ok(())
    }
}

pub fn check_length(expected: usize, found: usize) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::Length { expected, found }) }
}
