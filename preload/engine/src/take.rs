//! Gives a collective to the runtime.
//!
//! A rank whose buffers do not suit makes another, empty call instead. The runtime then tells all
//! ranks that they disagree, before it has changed any input, and all go another way together.

use rankplan_runtime::{Collective, Communicator, Element, Error, Op, Source, Target};

use crate::abi::Result;
use crate::buffered;
use crate::call::{Call, Message};
use crate::datatype::with_number;
use crate::operands::{Buffers, Memory};

/// It is the same on all ranks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Done,
    Declined,
    /// The standard forbids that, so only MPI knows what it makes of the call.
    SizesDiffer,
}

impl Answer {
    #[inline(always)]
    pub fn of(done: rankplan_runtime::Result<()>) -> Self {
        match done {
            Ok(()) => Self::Done,
            Err(Error::SizesDiffer) => Self::SizesDiffer,
            Err(_) => Self::Declined,
        }
    }
}

#[inline(always)]
pub fn attempt(runtime: &mut Communicator, call: &Call, part: Message) -> Result<Answer> {
    if call.collective == Collective::Barrier {
        let waits = !buffered::needs_mpi();
        return Ok(if waits { Answer::of(runtime.barrier()) } else { decline(runtime, call) });
    }
    let Some(buffers) = Buffers::of(call, part, runtime.rank(), runtime.size())? else {
        return Ok(decline(runtime, call));
    };
    let outcome = match call.reduction(part.datatype) {
        None => buffers.transfer(runtime, call),
        Some((number, op)) => with_number!(number, T => buffers.reduce::<T>(runtime, call, op)),
    };
    Ok(outcome.unwrap_or_else(|| decline(runtime, call)))
}

#[cold]
fn decline(runtime: &mut Communicator, call: &Call) -> Answer {
    _ = match call.collective {
        Collective::Barrier => runtime.broadcast(Target::none(), 0),
        _ => runtime.barrier(),
    };
    Answer::Declined
}

/// Nothing if this rank has not made the call.
type Outcome = Option<Answer>;

impl Buffers {
    #[inline(always)]
    fn transfer(self, runtime: &mut Communicator, call: &Call) -> Outcome {
        let (root, is_root) = (call.root as usize, call.root as usize == runtime.rank());
        let (read, write) = (Memory::read::<u8>, Memory::write::<u8>);
        let done = match (call.collective, self.input, self.output) {
            (Collective::Broadcast, _, data) => runtime.broadcast(write(data?)?, root),
            (Collective::Gather, None, whole) => runtime.gather_in_place(write(whole?)?, root),
            (Collective::Gather, part, None) => runtime.gather(read(part?)?, Target::none(), root),
            (Collective::Gather, part, whole) => runtime.gather(read(part?)?, write(whole?)?, root),
            (Collective::Scatter, _, part) if !is_root => {
                runtime.scatter(Source::none(), write(part?)?, root)
            }
            (Collective::Scatter, whole, None) => runtime.scatter_in_place(write(whole?)?, root),
            (Collective::Scatter, whole, part) => {
                runtime.scatter(read(whole?)?, write(part?)?, root)
            }
            (Collective::Allgather, None, whole) => runtime.allgather_in_place(write(whole?)?),
            (Collective::Allgather, part, whole) => runtime.allgather(read(part?)?, write(whole?)?),
            (Collective::Alltoall, None, data) => runtime.alltoall_in_place(write(data?)?),
            (Collective::Alltoall, from, to) => runtime.alltoall(read(from?)?, write(to?)?),
            _ => return None,
        };
        Some(Answer::of(done))
    }

    #[inline(always)]
    fn reduce<T: Element>(self, runtime: &mut Communicator, call: &Call, op: Op) -> Outcome {
        let (root, read, write) = (call.root as usize, Memory::read::<T>, Memory::write::<T>);
        let done = match (call.collective, self.input, self.output) {
            (Collective::Allreduce, None, data) => runtime.allreduce_in_place(write(data?)?, op),
            (Collective::Allreduce, from, to) => runtime.allreduce(read(from?)?, write(to?)?, op),
            (Collective::Reduce, None, data) => runtime.reduce_in_place(write(data?)?, op, root),
            (Collective::Reduce, from, None) => runtime.reduce(read(from?)?, &mut [], op, root),
            (Collective::Reduce, from, to) => runtime.reduce(read(from?)?, write(to?)?, op, root),
            (Collective::ReduceScatter, None, data) => {
                runtime.reduce_scatter_to_front(write(data?)?, op)
            }
            (Collective::ReduceScatter, from, to) => {
                runtime.reduce_scatter_block(read(from?)?, write(to?)?, op)
            }
            _ => return None,
        };
        Some(Answer::of(done))
    }
}
