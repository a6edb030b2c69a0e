//! How a rank describes the memory that it sends from and receives into.

use std::ops::Range;

use bytemuck::Pod;

use crate::claim::digest;
use crate::error::{Error, Result};
use crate::shared::SharedBuffer;
use crate::span::{Span, SpanMut};

/// Memory that a collective reads: any slice, array or vector of plain values, or blocks of one.
///
/// A message is its bytes, in order. Its two ends may have different element types and layouts.
#[derive(Debug)]
pub struct Source<'a> {
    pub(crate) span: Span<'a>,
    pub(crate) division: Division<'a>,
}

/// Memory that a collective writes. See [`Source`].
#[derive(Debug)]
pub struct Target<'a> {
    pub(crate) span: SpanMut<'a>,
    pub(crate) division: Division<'a>,
}

macro_rules! describe {
    ($Buffer:ident, $Span:ident, $($mut:tt)?) => {
        impl<'a> $Buffer<'a> {
            /// No memory, for an argument that only the root uses.
            pub fn none() -> Self {
                Self { span: $Span::EMPTY, division: Division::of::<u8>() }
            }

            /// The first `block` values of every `stride`, as far as whole blocks fit. A column of
            /// a row-major matrix is `strided(&matrix[column..], 1, width)`.
            pub fn strided<T: Pod>(
                values: &'a $($mut)? [T],
                block: usize,
                stride: usize,
            ) -> Result<Self> {
                let bytes = |count: usize| count.saturating_mul(size_of::<T>());
                if bytes(block) == 0 || stride < block {
                    return Err(Error::Stride { block, stride });
                }
                let span = $Span::of(values).strided(bytes(block), bytes(stride));
                Ok(Self { span, division: Division::of::<T>() })
            }

            /// Where a buffer has a part for each rank, gives the number of values in each, in
            /// rank order. Otherwise the parts are equal.
            #[must_use]
            pub fn in_parts(mut self, counts: &'a [usize]) -> Self {
                self.division.counts = Some(counts);
                self
            }
        }

        impl<'a, T: Pod> From<&'a $($mut)? [T]> for $Buffer<'a> {
            fn from(values: &'a $($mut)? [T]) -> Self {
                Self { span: $Span::of(values), division: Division::of::<T>() }
            }
        }

        impl<'a, T: Pod, const N: usize> From<&'a $($mut)? [T; N]> for $Buffer<'a> {
            fn from(values: &'a $($mut)? [T; N]) -> Self {
                Self::from(&$($mut)? values[..])
            }
        }

        impl<'a, T: Pod> From<&'a $($mut)? Vec<T>> for $Buffer<'a> {
            fn from(values: &'a $($mut)? Vec<T>) -> Self {
                Self::from(&$($mut)? values[..])
            }
        }

        impl<'a, T: Pod> From<&'a $($mut)? SharedBuffer<T>> for $Buffer<'a> {
            fn from(values: &'a $($mut)? SharedBuffer<T>) -> Self {
                Self::from(&$($mut)? values[..])
            }
        }
    };
}

describe!(Source, Span,);
describe!(Target, SpanMut, mut);

impl<'a> Target<'a> {
    /// The same memory, for a call that works in place.
    pub(crate) fn as_source(&self) -> Source<'a> {
        Source { span: *self.span, division: self.division }
    }
}

/// How the caller says that a buffer divides among the ranks.
#[derive(Clone, Copy, Debug)]
pub struct Division<'a> {
    pub element: usize,
    pub counts: Option<&'a [usize]>,
}

/// Where each rank's part of a buffer is, in bytes.
pub enum Parts {
    Equal(usize),
    /// Each part's start, and the last one's end.
    Edges(Vec<usize>),
}

impl Division<'_> {
    pub fn of<T>() -> Self {
        Self { element: size_of::<T>(), counts: None }
    }

    pub fn parts(self, bytes: usize, ranks: usize) -> Result<Parts> {
        let parts = match self.counts {
            None => bytes.is_multiple_of(ranks).then_some(Parts::Equal(bytes / ranks)),
            Some(counts) => {
                let ends = counts.iter().scan(0_usize, |end, count| {
                    *end = end.saturating_add(count.saturating_mul(self.element));
                    Some(*end)
                });
                let edges: Vec<usize> = std::iter::once(0).chain(ends).collect();
                (counts.len() == ranks && edges[ranks] == bytes).then_some(Parts::Edges(edges))
            }
        };
        parts.ok_or(Error::Parts { bytes, ranks })
    }
}

impl Parts {
    /// For a rank that has no such buffer.
    pub const NONE: Self = Self::Equal(0);

    pub fn of(&self, rank: usize) -> Range<usize> {
        match self {
            Self::Equal(len) => rank * len..(rank + 1) * len,
            Self::Edges(edges) => edges[rank]..edges[rank + 1],
        }
    }

    /// One number for all the lengths, however they were described.
    pub fn digest(&self) -> usize {
        match self {
            Self::Equal(len) => *len,
            Self::Edges(edges) => {
                let lengths = || edges.windows(2).map(|part| part[1] - part[0]);
                if lengths().all(|len| len == edges[1]) { edges[1] } else { digest(lengths()) }
            }
        }
    }

    pub fn are_equal(&self) -> bool {
        matches!(self, Self::Equal(_))
    }
}
