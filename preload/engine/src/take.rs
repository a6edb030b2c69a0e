//! Gives a collective to the runtime.
//!
//! Whether a buffer suits it is known only to the rank that has the buffer. A rank whose buffers do
//! not suit makes another, empty call instead. The runtime then tells all ranks that they disagree,
//! before it has changed any input, and all go another way together.

use std::ops::Range;
use std::{ptr, slice};

use rankplan_runtime::{Collective, Communicator, Element, Error, Op, Source, Target};

use crate::abi::Result;
use crate::call::{Buffer, Call, Message};
use crate::datatype::Number;
use crate::{buffered, devices};

/// Addresses of ordinary memory that the program has lent for the call.
#[derive(Clone)]
struct Memory(Range<usize>);

/// What this rank reads and writes. With `MPI_IN_PLACE`, or where MPI ignores it, one is missing.
struct Buffers {
    input: Option<Memory>,
    output: Option<Memory>,
}

/// How many parts a buffer holds on this rank.
#[derive(Clone, Copy)]
enum Holds {
    Nothing,
    Parts(usize),
}

/// It is the same on all ranks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Done,
    Declined,
    /// The standard forbids that, so only MPI knows what it makes of the call.
    SizesDiffer,
}

impl Answer {
    fn of(done: rankplan_runtime::Result<()>) -> Self {
        match done {
            Ok(()) => Self::Done,
            Err(Error::SizesDiffer) => Self::SizesDiffer,
            Err(_) => Self::Declined,
        }
    }
}

#[inline(always)]
pub fn attempt(runtime: &mut Communicator, call: &Call, part: Message) -> Result<Answer> {
    if buffered::is_attached() {
        return Ok(decline(runtime, call));
    }
    if call.collective == Collective::Barrier {
        return Ok(Answer::of(runtime.barrier()));
    }
    let Some(buffers) = Buffers::of(call, part, runtime.rank(), runtime.size())? else {
        return Ok(decline(runtime, call));
    };
    let outcome = match call.reduction(part.datatype) {
        None => buffers.transfer(runtime, call),
        Some((Number::U8, op)) => buffers.reduce::<u8>(runtime, call, op),
        Some((Number::I8, op)) => buffers.reduce::<i8>(runtime, call, op),
        Some((Number::U16, op)) => buffers.reduce::<u16>(runtime, call, op),
        Some((Number::I16, op)) => buffers.reduce::<i16>(runtime, call, op),
        Some((Number::U32, op)) => buffers.reduce::<u32>(runtime, call, op),
        Some((Number::I32, op)) => buffers.reduce::<i32>(runtime, call, op),
        Some((Number::U64, op)) => buffers.reduce::<u64>(runtime, call, op),
        Some((Number::I64, op)) => buffers.reduce::<i64>(runtime, call, op),
        Some((Number::F32, Op::Min | Op::Max)) if buffers.has_any(is_unordered_f32) => None,
        Some((Number::F64, Op::Min | Op::Max)) if buffers.has_any(is_unordered_f64) => None,
        Some((Number::F32, op)) => buffers.reduce::<f32>(runtime, call, op),
        Some((Number::F64, op)) => buffers.reduce::<f64>(runtime, call, op),
    };
    Ok(outcome.unwrap_or_else(|| decline(runtime, call)))
}

/// With a NaN or zeros of both signs, a minimum or maximum depends on the order and the instructions
/// that MPI uses. Testing the bits raises no floating-point exception.
fn is_unordered_f32(bits: u32) -> bool {
    (bits << 1 > f32::INFINITY.to_bits() << 1) | (bits == (-0.0_f32).to_bits())
}

fn is_unordered_f64(bits: u64) -> bool {
    (bits << 1 > f64::INFINITY.to_bits() << 1) | (bits == (-0.0_f64).to_bits())
}

#[cold]
fn decline(runtime: &mut Communicator, call: &Call) -> Answer {
    _ = match call.collective {
        Collective::Barrier => runtime.broadcast(Target::none(), 0),
        _ => runtime.barrier(),
    };
    Answer::Declined
}

impl Memory {
    /// Nothing unless the buffer's parts are each as long as `part`, without gaps.
    #[inline(always)]
    fn of(buffer: Buffer, parts: usize, part: Message, call: &Call) -> Result<Option<Self>> {
        let is_alike = (buffer.count, buffer.datatype) == (part.count as i64, part.datatype.handle);
        let message = if is_alike { Some(part) } else { buffer.message() };
        let Some(message) = message.filter(|it| it.bytes == part.bytes) else { return Ok(None) };
        let start = buffer.address.expose_provenance();
        let end = part.bytes.checked_mul(parts).and_then(|len| start.checked_add(len));
        let suits = start != 0 && !buffer.is_in_place() && message.datatype.is_dense(call.comm)?;
        Ok(end.filter(|_| suits).map(|end| Self(start..end)))
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.0.start < other.0.end && other.0.start < self.0.end
    }

    fn first<T>(&self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.0.start)
    }

    fn read<'a, T: Element>(self) -> Option<&'a [T]> {
        let (first, len) = (self.first::<T>(), self.0.len() / size_of::<T>());
        // SAFETY: the program has lent the memory, no other buffer of the call overlaps it, and any
        // bytes are a number.
        first.is_aligned().then(|| unsafe { slice::from_raw_parts(first, len) })
    }

    fn write<'a, T: Element>(self) -> Option<&'a mut [T]> {
        let (first, len) = (self.first::<T>(), self.0.len() / size_of::<T>());
        // SAFETY: as above. Where MPI only reads such a buffer, so does the runtime.
        first.is_aligned().then(|| unsafe { slice::from_raw_parts_mut(first, len) })
    }
}

/// Nothing if this rank has not made the call.
type Outcome = Option<Answer>;

impl Buffers {
    #[inline(always)]
    fn of(call: &Call, part: Message, rank: usize, size: usize) -> Result<Option<Self>> {
        use Holds::{Nothing, Parts};
        let (is_root, is_in_place) = (rank == call.root as usize, call.send.is_in_place());
        let (one, all) = (Parts(1), Parts(size));
        let unless_in_place = |holds| if is_in_place { Nothing } else { holds };
        let (reads, writes) = match call.collective {
            Collective::Reduce | Collective::Gather if !is_root => (one, Nothing),
            Collective::Scatter if !is_root => (Nothing, one),
            Collective::Scatter if call.receive.is_in_place() => (all, Nothing),
            Collective::Scatter => (all, one),
            Collective::Broadcast | Collective::Barrier => (Nothing, one),
            Collective::Reduce | Collective::Allreduce => (unless_in_place(one), one),
            Collective::Gather | Collective::Allgather => (unless_in_place(one), all),
            Collective::Alltoall => (unless_in_place(all), all),
            Collective::ReduceScatter if is_in_place => (Nothing, all),
            Collective::ReduceScatter => (all, one),
        };
        let (mut input, mut output) = (None, None);
        if let Parts(parts) = reads {
            let Some(memory) = Memory::of(call.send, parts, part, call)? else { return Ok(None) };
            input = Some(memory);
        }
        if let Parts(parts) = writes {
            let Some(memory) = Memory::of(call.receive, parts, part, call)? else {
                return Ok(None);
            };
            output = Some(memory);
        }
        let alias = input.as_ref().zip(output.as_ref()).is_some_and(|(a, b)| a.overlaps(b));
        let are_hosts = devices::are_absent()
            || input.iter().chain(&output).all(|it| devices::is_host(it.0.start));
        Ok((are_hosts && !alias).then_some(Self { input, output }))
    }

    /// Whether any of this rank's operands passes the test.
    #[inline(always)]
    fn has_any<T: Element>(&self, test: impl Fn(T) -> bool) -> bool {
        let operands = self.input.clone().or_else(|| self.output.clone()).and_then(Memory::read);
        // A loop that does not stop early becomes vector code.
        operands.is_some_and(|all| all.iter().fold(false, |found, &it| found | test(it)))
    }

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
