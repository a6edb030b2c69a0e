//! The memory of a call, if it suits the runtime. Only the rank that has it can tell.

use std::ops::Range;
use std::{ptr, slice};

use rankplan_runtime::{Collective, Element, Op};

use crate::abi::Result;
use crate::call::{Buffer, Call, Message};
use crate::datatype::Number;
use crate::{buffered, devices};

/// Addresses of ordinary memory that the program has lent for the call.
#[derive(Clone)]
pub struct Memory(Range<usize>);

/// What this rank reads and writes. With `MPI_IN_PLACE`, or where MPI ignores it, one is missing.
pub struct Buffers {
    pub input: Option<Memory>,
    pub output: Option<Memory>,
}

/// How many parts a buffer holds on this rank.
#[derive(Clone, Copy)]
enum Holds {
    Nothing,
    Parts(usize),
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

    pub fn read<'a, T: Element>(self) -> Option<&'a [T]> {
        let (first, len) = (self.first::<T>(), self.0.len() / size_of::<T>());
        // SAFETY: the program has lent the memory, no other buffer of the call overlaps it, and any
        // bytes are a number.
        first.is_aligned().then(|| unsafe { slice::from_raw_parts(first, len) })
    }

    pub fn write<'a, T: Element>(self) -> Option<&'a mut [T]> {
        let (first, len) = (self.first::<T>(), self.0.len() / size_of::<T>());
        // SAFETY: as above. Where MPI only reads such a buffer, so does the runtime.
        first.is_aligned().then(|| unsafe { slice::from_raw_parts_mut(first, len) })
    }
}

impl Buffers {
    #[inline(always)]
    pub fn of(call: &Call, part: Message, rank: usize, size: usize) -> Result<Option<Self>> {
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
        let buffers = Self { input, output };
        let is_unordered = match call.reduction(part.datatype) {
            _ if !are_hosts || alias || buffered::needs_mpi() => return Ok(None),
            Some((Number::F32, Op::Min | Op::Max)) => buffers.has_any(is_unordered_f32),
            Some((Number::F64, Op::Min | Op::Max)) => buffers.has_any(is_unordered_f64),
            _ => false,
        };
        Ok((!is_unordered).then_some(buffers))
    }

    /// Whether any of this rank's operands passes the test.
    #[inline(always)]
    fn has_any<T: Element>(&self, test: impl Fn(T) -> bool) -> bool {
        let operands = self.input.clone().or_else(|| self.output.clone()).and_then(Memory::read);
        // A loop that does not stop early becomes vector code.
        operands.is_some_and(|all| all.iter().fold(false, |found, &it| found | test(it)))
    }
}

/// With a NaN or zeros of both signs, a minimum or maximum depends on the order and the instructions
/// that MPI uses. Testing the bits raises no floating-point exception.
fn is_unordered_f32(bits: u32) -> bool {
    (bits << 1 > f32::INFINITY.to_bits() << 1) | (bits == (-0.0_f32).to_bits())
}

fn is_unordered_f64(bits: u64) -> bool {
    (bits << 1 > f64::INFINITY.to_bits() << 1) | (bits == (-0.0_f64).to_bits())
}
