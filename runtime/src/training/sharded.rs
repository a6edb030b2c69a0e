//! The fused step: reduce-scatter, update and allgather, a block at a time.
//!
//! A block's summed gradient and new parameters are used while they are still in the caches. A
//! rank's shard is therefore a piece of every block, and not one range.

use std::num::NonZero;
use std::ops::Range;
use std::rc::{Rc, Weak};

use half::{bf16, f16};

use super::optimizer::{GRAIN, Optimizer, Rule};
use crate::claim::{Call, Claim, digest};
use crate::cluster::Relay;
use crate::collective::{Pieces, Width, check_length};
use crate::communicator::Communicator;
use crate::element::{Element, Reducible};
use crate::error::{Error, Result};
use crate::kernel::{Op, Reduction, Store};
use crate::node::{Fan, Flow};
use crate::span::{Span, SpanMut};
use crate::table;
use crate::transport::Transport;

const PARAMETER: usize = size_of::<f32>();

/// Over which ranks the optimizer's state is divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharding {
    /// All of them.
    Global,
    /// Those of each node, so that every node has the whole state.
    Local,
}

/// A type that gradients may have. They are summed in `f32`.
pub trait Gradient: Element {}

impl Gradient for f32 {}
impl Gradient for f16 {}
impl Gradient for bf16 {}

/// An optimizer of which each rank holds and runs a shard.
///
/// On one node, a model of fewer than 512 parameters may be kept whole by every rank, since dividing
/// it would cost more than it saves.
#[derive(Debug)]
pub struct ShardedOptimizer {
    shard: Optimizer,
    sharding: Sharding,
    parameters: usize,
    /// The most bytes of parameters in a piece.
    piece: usize,
    /// The summed gradient of this rank's own piece, and of one that it is the agent for.
    sums: [Vec<f32>; 2],
    made_for: Weak<dyn Transport>,
}

impl ShardedOptimizer {
    /// For a model of so many `parameters`. All ranks call it alike, except that each has its own
    /// number of `threads` to update its shard with.
    pub fn new(
        ranks: &mut Communicator,
        rule: Rule,
        parameters: usize,
        sharding: Sharding,
        threads: NonZero<usize>,
    ) -> Result<Self> {
        let mut most_threads = [threads.get() as u64];
        ranks.allreduce_in_place(&mut most_threads, Op::Max)?;
        let piece = match most_threads[0].min(1024) as usize {
            threads @ 2.. if ranks.nodes() == 1 => 4 * threads * GRAIN * PARAMETER,
            _ => ranks.piece_limit(),
        };

        let claim = Claim::new(Call::Step);
        let too_many = || Error::Resources(format!("{parameters} parameters fit in no memory"));
        let bytes = parameters.checked_mul(PARAMETER).filter(|&bytes| bytes < 1 << 48);
        let bytes = ranks.accept(claim, bytes.ok_or_else(too_many))?;
        let served = ranks.cluster.relays().filter_map(|it| it.owners.get(ranks.node.local()));
        let served = served.copied().filter(|_| sharding == Sharding::Local);
        let (whole_blocks, rest) = (bytes / (piece * ranks.size()), bytes % (piece * ranks.size()));
        let last = Pieces::cut(0..rest, ranks.size(), piece);
        let bytes_of = |owner| whole_blocks * piece + last.of(owner).len();
        let len = served.chain([ranks.rank()]).map(bytes_of).sum::<usize>() / PARAMETER;
        let (len, summed) = match ranks.is_short(bytes) {
            true => (parameters, parameters),
            false => (len, parameters.min(piece / PARAMETER)),
        };
        let shard = ranks.accept(claim, Optimizer::new(rule, len, threads))?;

        let sums = [(); 2].map(|()| vec![0.0; summed]);
        let made_for = Rc::downgrade(&ranks.network.transport);
        let optimizer = Self { shard, sharding, parameters, piece, sums, made_for };
        ranks.agree(optimizer.claim(ranks)).map(|()| optimizer)
    }

    /// The number of parameters whose state this rank holds.
    pub fn shard_len(&self) -> usize {
        self.shard.len()
    }

    /// Sets the learning rate of the steps to come. All ranks must set the same.
    pub fn set_learning_rate(&mut self, rate: f32) {
        self.shard.set_learning_rate(rate);
    }

    /// Updates every rank's `parameters` by the mean gradient of all ranks' samples, and returns the
    /// number of those. If there are none, nothing changes.
    ///
    /// `gradient` is the *sum* over this rank's `samples`. A rank that has no sample must still
    /// call this; its `gradient` is not read, and may be empty.
    pub fn step<G: Gradient>(
        &mut self,
        ranks: &mut Communicator,
        parameters: &mut [f32],
        gradient: &[G],
        samples: u64,
    ) -> Result<u64> {
        let reduction = G::reduction(Op::Sum);
        let claim = self.claim(ranks).reducing(reduction.code);
        let is_ours = self.made_for.ptr_eq(&Rc::downgrade(&ranks.network.transport));
        let checked = (if is_ours { Ok(()) } else { Err(Error::OtherCommunicator) })
            .and(check_length(self.parameters, parameters.len()))
            .and(if samples == 0 { Ok(()) } else { check_length(self.parameters, gradient.len()) });
        ranks.accept(claim, checked)?;

        let gradient = (samples > 0).then(|| Span::of(gradient));
        if ranks.nodes() == 1 {
            // The samples are counted in the round that sums the first block.
            ranks.begin(claim)?;
            ranks.node.tally.set(samples);
            return self.run(ranks, || ranks.node.tallied.get(), parameters, gradient, &reduction);
        }
        ranks.network.transport.begin_call()?;
        let mut total = [samples];
        let count = SpanMut::of(&mut total);
        ranks.combine(claim, &u64::reduction(Op::Sum), *count, count)?;
        ranks.node.begin(claim.neutral());
        self.run(ranks, || total[0], parameters, gradient, &reduction)
    }

    fn claim(&self, ranks: &Communicator) -> Claim {
        let shape = digest([self.parameters, self.sharding as usize, self.shard.steps as usize]);
        Claim::new(Call::Step).matching(shape, ranks.rank(), ranks.size())
    }

    /// `count` gives the number of samples, once the first block is summed.
    fn run(
        &mut self,
        ranks: &Communicator,
        count: impl Fn() -> u64,
        parameters: &mut [f32],
        gradient: Option<Span>,
        reduction: &Reduction,
    ) -> Result<u64> {
        let (shard, [own_sums, served_sums], mut offset) = (&mut self.shard, &mut self.sums, 0);
        let mut begun = None;
        let zeros = vec![0_u8; if gradient.is_some() { 0 } else { size_of_val(&own_sums[..]) }];
        let gradient_of = |piece: Range<usize>| {
            let bytes = reduction.narrowing.output_range(&piece);
            gradient.map_or(Span::of(&zeros).clip(0..bytes.len()), |all| all.clip(bytes))
        };

        let (bytes, local) = (size_of_val(parameters), ranks.node.local());
        if ranks.is_short(bytes) {
            let (input, sums) = (gradient_of(0..bytes), SpanMut::of(own_sums));
            ranks.node.reduce_short(reduction.widening, input, sums)?;
            return shard.step(parameters, own_sums, count()).map(|()| count());
        }
        let store = table::store(bytes);
        for pieces in Pieces::of_blocks(bytes, ranks.size(), self.piece) {
            let own = pieces.of(ranks.rank());
            let sums = SpanMut::of(own_sums).clip(0..own.len());
            let input = |owner| gradient_of(pieces.of(owner));
            ranks.reduce_pieces(reduction, input, sums, Width::Accumulator, Store::Cached)?;
            let Some(step) = *begun.get_or_insert_with(|| shard.begin_step(count())) else { break };
            let mut update = |parameters: &mut [f32], piece: Range<usize>, sums: &[f32]| {
                let values = &mut parameters[piece.start / PARAMETER..piece.end / PARAMETER];
                shard.update(step, offset, values, &sums[..values.len()]);
                offset += values.len();
            };
            update(parameters, own.clone(), own_sums);

            if self.sharding == Sharding::Global {
                let all = SpanMut::of(parameters);
                ranks.allgather_parts(*all.clip(own), |owner| all.clip(pieces.of(owner)), store)?;
                continue;
            }
            // Agents are sent the summed gradient instead, and repeat the update for their node.
            let share = |parameters: &mut [f32], owners: &[usize]| {
                let all = SpanMut::of(parameters);
                let held_by = |local: usize| all.clip(pieces.of_any(owners.get(local)));
                ranks.node.deliver(Flow::new(Fan::All, store), |_| *held_by(local), held_by)
            };
            share(parameters, ranks.cluster.neighbours())?;
            for Relay { owners, agent } in ranks.cluster.relays() {
                let (owner, served) = (owners.get(local), pieces.of_any(owners.get(local)));
                ranks.network.transfer(
                    agent.map(|agent| (agent, Span::of(own_sums).clip(0..own.len()))),
                    owner.map(|&owner| (owner, SpanMut::of(served_sums).clip(0..served.len()))),
                );
                // A step with no owners is one that only some ranks of this node take.
                if !owners.is_empty() {
                    update(parameters, served, served_sums);
                    share(parameters, owners)?;
                }
            }
        }
        Ok(count())
    }
}
