//! Gives a collective on several nodes to the runtime, with MPI's own between the nodes.
//!
//! A rank whose buffers do not suit refuses the call. All ranks learn that with the data.

use rankplan_runtime::{Collective, Communicator, Element, Op, Operands};

use crate::abi::Result;
use crate::buffered;
use crate::call::{Call, Message};
use crate::datatype::with_number;
use crate::lanes::{MpiLane, Typed};
use crate::operands::Buffers;
use crate::take::{self, Answer};

pub fn can_do(collective: Collective) -> bool {
    use Collective::{Allreduce, Barrier, Broadcast, Reduce};
    matches!(collective, Barrier | Allreduce | Reduce | Broadcast)
}

pub fn attempt(
    runtime: &mut Communicator,
    lane: &MpiLane,
    call: &Call,
    part: Message,
) -> Result<Answer> {
    // For these, the runtime sends the messages between the nodes itself.
    if tips_the_algorithm(call, part, runtime.nodes()) || may_saturate(call, part) {
        return take::attempt(runtime, call, part);
    }
    let done = if call.collective == Collective::Barrier {
        runtime.barrier_by(lane, buffered::needs_mpi())
    } else {
        let buffers = Buffers::of(call, part, runtime.rank(), runtime.size())?;
        match call.reduction(part.datatype) {
            Some((number, op)) => {
                with_number!(number, T => reduce::<T>(runtime, lane, call, op, buffers, part.bytes))
            }
            None => {
                let data = buffers.and_then(|it| it.output?.write());
                runtime.broadcast_by(lane, data, call.root as usize)
            }
        }
    };
    Ok(Answer::of(done))
}

/// MPICH changes to an algorithm with twice the steps when a message has more than 8 bytes, and about
/// as many values as there are ranks. The one more value that carries a refusal can bring that about.
fn tips_the_algorithm(call: &Call, part: Message, nodes: usize) -> bool {
    let is_slow = |values: usize, bytes: usize| bytes > 8 && values >= 1 << nodes.ilog2();
    let halves = if part.datatype.is_complex() { 2 } else { 1 };
    !cfg!(open_mpi)
        && call.collective == Collective::Allreduce
        && !is_slow(part.count, part.bytes)
        && is_slow(part.count * halves + 1, part.bytes + part.datatype.size / halves)
}

/// Open MPI's vector code stops a sum of narrow integers at the limit, and its other code wraps around.
fn may_saturate(call: &Call, part: Message) -> bool {
    cfg!(open_mpi) && part.datatype.size <= 2 && call.operation() == Some(Op::Sum)
}

fn reduce<T: Element + Typed>(
    runtime: &mut Communicator,
    lane: &MpiLane,
    call: &Call,
    op: Op,
    buffers: Option<Buffers>,
    bytes: usize,
) -> rankplan_runtime::Result<()> {
    let operands = buffers.and_then(|Buffers { input, output }| {
        Some(match (input, output) {
            (None, data) => Operands::InPlace(data?.write::<T>()?),
            (Some(from), None) => Operands::Apart(from.read()?, &mut []),
            (Some(from), Some(to)) => Operands::Apart(from.read()?, to.write()?),
        })
    });
    let operands = operands.unwrap_or(Operands::Refusal(bytes / size_of::<T>()));
    match call.collective {
        Collective::Reduce => runtime.reduce_by(lane, operands, op, call.root as usize),
        _ => runtime.allreduce_by(lane, operands, op),
    }
}
