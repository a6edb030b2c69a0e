//! Views of bytes that may alias, and may have gaps.
//!
//! A collective reads and writes one buffer when it works in place, and other processes use the
//! same memory between rounds, so Rust's references would promise too much. These views behave as
//! `&[Cell<u8>]` does: they are `Copy`, stay on one thread, and check every bound.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::ptr::NonNull;

use bytemuck::Pod;

use crate::kernel::{self, Store};

/// Bytes that can be read.
#[derive(Clone, Copy, Debug)]
pub struct Span<'a> {
    base: *mut u8,
    /// Like `len`, this does not count gaps.
    start: usize,
    len: usize,
    /// `block` bytes are used of every `stride`. Both are 0 if there are no gaps.
    block: usize,
    stride: usize,
    memory: PhantomData<&'a [Cell<u8>]>,
}

/// Bytes that can be read and written.
#[derive(Clone, Copy, Debug)]
pub struct SpanMut<'a>(Span<'a>);

impl<'a> Span<'a> {
    pub const EMPTY: Self = SpanMut::EMPTY.0;

    pub fn of<T: Pod>(values: &'a [T]) -> Self {
        Self { base: values.as_ptr().cast_mut().cast(), len: size_of_val(values), ..Self::EMPTY }
    }

    /// Every whole block that starts at a multiple of `stride`.
    pub fn strided(self, block: usize, stride: usize) -> Self {
        assert!(self.is_contiguous() && (1..=stride).contains(&block));
        let blocks = self.len.checked_sub(block).map_or(0, |rest| rest / stride + 1);
        let len = blocks * block;
        if block == stride || blocks <= 1 {
            return Self { len, ..self };
        }
        Self { base: self.address(), start: 0, len, block, stride, ..self }
    }

    pub fn len(self) -> usize {
        self.len
    }

    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    pub fn is_contiguous(self) -> bool {
        self.block == 0
    }

    /// As much of `range` as there is.
    pub fn clip(self, range: Range<usize>) -> Self {
        let end = range.end.min(self.len);
        let start = range.start.min(end);
        Self { start: self.start + start, len: end - start, ..self }
    }

    /// The address of the first byte, from which `len` bytes can be read.
    pub fn address(self) -> *mut u8 {
        assert!(self.is_contiguous());
        self.base.wrapping_add(self.start)
    }

    pub fn read<T: Pod>(self) -> T {
        assert!(size_of::<T>() <= self.len);
        // SAFETY: that many bytes can be read, and any bytes are a `T`.
        unsafe { self.address().cast::<T>().read_unaligned() }
    }

    /// The address of the byte at `offset`, and the number of bytes from there to a gap or the end.
    fn run_at(self, offset: usize) -> (*mut u8, usize) {
        let (position, rest) = (self.start + offset, self.len - offset);
        if self.is_contiguous() {
            return (self.base.wrapping_add(position), rest);
        }
        let (block, inside) = (position / self.block, position % self.block);
        (self.base.wrapping_add(block * self.stride + inside), rest.min(self.block - inside))
    }
}

impl<'a> SpanMut<'a> {
    // SAFETY: no byte is ever accessed.
    pub const EMPTY: Self = unsafe { Self::from_raw(NonNull::dangling().as_ptr(), 0) };

    pub fn of<T: Pod>(values: &'a mut [T]) -> Self {
        // SAFETY: the borrow is exclusive, and any bytes are a `T`.
        unsafe { Self::from_raw(values.as_mut_ptr().cast(), size_of_val(values)) }
    }

    /// # Safety
    ///
    /// The bytes must stay mapped and writable for `'a`. Whenever the view is used, no other thread
    /// or process may write the bytes that it reads, nor use those that it writes.
    pub const unsafe fn from_raw(base: *mut u8, len: usize) -> Self {
        Self(Span { base, start: 0, len, block: 0, stride: 0, memory: PhantomData })
    }

    pub fn strided(self, block: usize, stride: usize) -> Self {
        Self(self.0.strided(block, stride))
    }

    pub fn clip(self, range: Range<usize>) -> Self {
        Self(self.0.clip(range))
    }

    pub fn write<T: Pod>(self, value: T) {
        assert!(size_of::<T>() <= self.len);
        // SAFETY: that many bytes can be written.
        unsafe { self.address().cast::<T>().write_unaligned(value) }
    }

    /// The source is as long, and is either these very bytes or has none of them.
    #[inline]
    pub fn copy_from(self, source: Span, store: Store) {
        assert_eq!(self.len, source.len);
        let mut done = 0;
        while done < self.len {
            let ((to, room), (from, ready)) = (self.run_at(done), source.run_at(done));
            let len = room.min(ready);
            if to != from {
                // SAFETY: each run lies inside its view.
                unsafe { kernel::copy(from, to, len, store) };
            }
            done += len;
        }
    }

    /// For a short piece of a long source, of which the next piece will follow. Neither has gaps.
    pub fn copy_piece_from(self, source: Span) {
        assert!(source.len <= self.len);
        // SAFETY: both views have that many bytes.
        unsafe { kernel::copy_lines(source.address(), self.address(), source.len, Store::Cached) };
    }
}

impl<'a> Deref for SpanMut<'a> {
    type Target = Span<'a>;

    fn deref(&self) -> &Span<'a> {
        &self.0
    }
}

/// `0..len` in steps of `step`. There is always a first window, so that ranks with nothing to send
/// still meet those that disagree.
pub fn windows(len: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    let from = move |start: usize| start..len.min(start.saturating_add(step));
    std::iter::successors(Some(from(0)), move |last| (last.end < len).then(|| from(last.end)))
}
