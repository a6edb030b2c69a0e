//! Combines any number of inputs into any number of outputs, in one pass over each.

use std::ops::Range;

use multiversion::multiversion;
use multiversion::target::match_target;
use smallvec::SmallVec;

use super::arithmetic::{Accumulator, Op, Stored};
use super::store::{LINE, Store};
use super::vectors::Vectors;
use crate::span::{Span, SpanMut};

/// So many accumulators stay in registers while the inputs are visited.
const TILE: usize = 32;
const SMALL_TILE: usize = 8;

type Kernel = unsafe fn(&[*const u8], &[*mut u8], usize, Store);

/// One operation, from inputs of one type to outputs of another.
#[derive(Clone, Copy)]
pub struct Fold {
    kernel: Kernel,
    /// The sizes of the two types.
    from: u8,
    to: u8,
}

/// An operation on an element type, with the type erased. Partial results are *wide*: they have the
/// type of the accumulator.
#[derive(Clone, Copy)]
pub struct Reduction {
    /// Names the type and the operation to other ranks.
    pub code: u8,
    pub plain: Fold,
    pub widening: Fold,
    pub wide: Fold,
    pub narrowing: Fold,
}

impl Reduction {
    pub fn new<T: Stored>(element: u8, op: Op) -> Self {
        match op {
            Op::Sum => Self::with::<T, { Op::Sum as u8 }>(element),
            Op::Product => Self::with::<T, { Op::Product as u8 }>(element),
            Op::Min => Self::with::<T, { Op::Min as u8 }>(element),
            Op::Max => Self::with::<T, { Op::Max as u8 }>(element),
        }
    }

    fn with<T: Stored, const OP: u8>(element: u8) -> Self {
        Self {
            code: element << 2 | OP,
            plain: Fold::new::<T, T, OP>(),
            widening: Fold::new::<T, T::Wide, OP>(),
            wide: Fold::new::<T::Wide, T::Wide, OP>(),
            narrowing: Fold::new::<T::Wide, T, OP>(),
        }
    }
}

impl Fold {
    fn new<I: Stored, O: Stored<Wide = I::Wide>, const OP: u8>() -> Self {
        Self { kernel: fold::<I, O, OP>, from: size_of::<I>() as u8, to: size_of::<O>() as u8 }
    }

    /// The bytes of output that so many bytes of input give.
    pub fn output_len(self, input: usize) -> usize {
        (input >> self.from.trailing_zeros()).saturating_mul(self.to.into())
    }

    pub fn output_range(self, input: &Range<usize>) -> Range<usize> {
        self.output_len(input.start)..self.output_len(input.end)
    }

    /// Combines the inputs from left to right. An output may be one of them.
    #[inline]
    pub fn apply<'a, 'b>(
        self,
        inputs: impl IntoIterator<Item = Span<'a>>,
        outputs: impl IntoIterator<Item = SpanMut<'b>>,
        store: Store,
    ) {
        let mut outputs = outputs.into_iter().peekable();
        let len = outputs.peek().map_or(0, |output| output.len());
        if len == 0 {
            return;
        }
        let (mut from, mut to) = (SmallVec::<[_; 16]>::new(), SmallVec::<[_; 16]>::new());
        for input in inputs {
            assert_eq!(self.output_len(input.len()), len);
            from.push(input.address().cast_const());
        }
        for output in outputs {
            assert_eq!(output.len(), len);
            to.push(output.address());
        }
        // SAFETY: each address is that of a view with this many elements.
        unsafe { (self.kernel)(&from, &to, len >> self.to.trailing_zeros(), store) }
    }
}

/// NEON is part of every AArch64 target, so the portable version is the NEON one there.
///
/// # Safety
///
/// `count` elements must be readable at each input and writable at each output.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2+f16c"))]
unsafe fn fold<I: Stored, O: Stored<Wide = I::Wide>, const OP: u8>(
    inputs: &[*const u8],
    outputs: &[*mut u8],
    count: usize,
    store: Store,
) {
    let bytes = match_target! {
        "x86_64+avx512f" => 64,
        "x86_64+avx2+f16c" => 32,
        _ => 16,
    };
    // SAFETY: this version of the function runs only on a processor that has those features.
    let vectors = unsafe { Vectors::of(bytes) };
    let width = vectors.store_width::<[O; TILE]>();
    let to_line = outputs[0].addr().wrapping_neg() % LINE / size_of::<O>();
    let is_aligned =
        |output: &*mut u8| (output.addr() + to_line * size_of::<O>()).is_multiple_of(width);
    let streams = store != Store::Cached && to_line <= count && outputs.iter().all(is_aligned);
    let head = if streams { to_line } else { 0 };
    let tail = count - (count - head) % TILE;

    // SAFETY: the tiles and the single elements make up `0..count`. Streaming stores are aligned,
    // as checked above, and are followed by their fence.
    unsafe {
        // With their numbers known, the loops over inputs and outputs go, which halves the time.
        match (inputs, outputs) {
            (&[first, second], &[output]) => {
                tiles::<I, O, OP>(vectors, &[first, second], &[output], head..tail, streams)
            }
            _ => tiles::<I, O, OP>(vectors, inputs, outputs, head..tail, streams),
        }
        store.fence();
        let singles = count - (count - tail) % SMALL_TILE;
        remainder::<I, O, OP, SMALL_TILE>(vectors, inputs, outputs, tail..singles);
        for range in [0..head, singles..count] {
            remainder::<I, O, OP, 1>(vectors, inputs, outputs, range);
        }
    }
}

/// # Safety
///
/// `range` must be whole tiles that are readable at each input and writable at each output. If it
/// `streams`, they must be as [`Vectors::stream`] asks.
#[inline(always)]
unsafe fn tiles<I: Stored, O: Stored<Wide = I::Wide>, const OP: u8>(
    vectors: Vectors,
    inputs: &[*const u8],
    outputs: &[*mut u8],
    range: Range<usize>,
    streams: bool,
) {
    for at in range.step_by(TILE) {
        // SAFETY: the caller vouches for the tile.
        unsafe {
            let tile = O::narrow(vectors, combine::<I, OP, TILE>(vectors, inputs, at));
            for output in outputs {
                let to = output.cast::<O>().add(at).cast::<[O; TILE]>();
                if streams { vectors.stream(to, tile) } else { to.write_unaligned(tile) }
            }
        }
    }
}

/// # Safety
///
/// `range` must be whole groups of `N` that are readable at each input and writable at each output.
#[inline(always)]
unsafe fn remainder<I: Stored, O: Stored<Wide = I::Wide>, const OP: u8, const N: usize>(
    vectors: Vectors,
    inputs: &[*const u8],
    outputs: &[*mut u8],
    range: Range<usize>,
) {
    for at in range.step_by(N) {
        // SAFETY: the caller vouches for the group.
        unsafe {
            let values = O::narrow(vectors, combine::<I, OP, N>(vectors, inputs, at));
            for output in outputs {
                output.cast::<O>().add(at).cast::<[O; N]>().write_unaligned(values);
            }
        }
    }
}

/// # Safety
///
/// Elements `at..at + N` must be readable at each input.
#[inline(always)]
unsafe fn combine<I: Stored, const OP: u8, const N: usize>(
    vectors: Vectors,
    inputs: &[*const u8],
    at: usize,
) -> [I::Wide; N] {
    // SAFETY: the caller vouches for the memory, and any bytes are an `I`.
    let load =
        |input: *const u8| unsafe { input.cast::<I>().add(at).cast::<[I; N]>().read_unaligned() };
    let mut totals = I::widen(vectors, load(inputs[0]));
    for &input in &inputs[1..] {
        let values = I::widen(vectors, load(input));
        // An iterator here is inlined only in some builds.
        let mut lane = 0;
        while lane < N {
            let (total, value) = (totals[lane], values[lane]);
            totals[lane] = match OP {
                _ if OP == Op::Sum as u8 => total.sum(value),
                _ if OP == Op::Product as u8 => total.product(value),
                _ if OP == Op::Min as u8 => total.least(value),
                _ => total.greatest(value),
            };
            lane += 1;
        }
    }
    totals
}
