//! What each operation does to each type of number.

use bytemuck::Pod;
use half::{bf16, f16};

use super::vectors::Vectors;

/// How a reduction combines values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Integers wrap around.
    Sum,
    /// Integers wrap around.
    Product,
    /// The result is NaN if any value is.
    Min,
    /// The result is NaN if any value is.
    Max,
}

/// A type in which results are accumulated.
pub trait Accumulator: Stored<Wide = Self> {
    fn sum(self, other: Self) -> Self;
    fn product(self, other: Self) -> Self;
    fn least(self, other: Self) -> Self;
    fn greatest(self, other: Self) -> Self;
}

/// A type in which values are kept in memory.
pub trait Stored: Pod {
    type Wide: Accumulator;
    fn widen<const N: usize>(_: Vectors, values: [Self; N]) -> [Self::Wide; N];
    fn narrow<const N: usize>(_: Vectors, values: [Self::Wide; N]) -> [Self; N];
}

macro_rules! accumulators {
    ($($T:ty),+: |$a:ident, $b:ident| $sum:expr, $product:expr, $is_nan:expr) => {$(
        impl Accumulator for $T {
            #[inline(always)]
            fn sum(self, $b: Self) -> Self { let $a = self; $sum }
            #[inline(always)]
            fn product(self, $b: Self) -> Self { let $a = self; $product }
            #[inline(always)]
            fn least(self, $b: Self) -> Self { if ($b < self) | $is_nan { $b } else { self } }
            #[inline(always)]
            fn greatest(self, $b: Self) -> Self { if ($b > self) | $is_nan { $b } else { self } }
        }

        impl Stored for $T {
            type Wide = Self;
            #[inline(always)]
            fn widen<const N: usize>(_: Vectors, values: [Self; N]) -> [Self; N] { values }
            #[inline(always)]
            fn narrow<const N: usize>(_: Vectors, values: [Self; N]) -> [Self; N] { values }
        }
    )+};
}

accumulators!(u8, i8, u16, i16, u32, i32, u64, i64: |a, b| a.wrapping_add(b), a.wrapping_mul(b), false);
accumulators!(f32, f64: |a, b| a + b, a * b, b.is_nan());

impl Stored for f16 {
    type Wide = f32;

    #[inline(always)]
    fn widen<const N: usize>(vectors: Vectors, values: [Self; N]) -> [f32; N] {
        vectors.widen(values)
    }

    #[inline(always)]
    fn narrow<const N: usize>(vectors: Vectors, values: [f32; N]) -> [Self; N] {
        vectors.narrow(values)
    }
}

/// A `bf16` is the upper half of an `f32`. Unlike `half`'s conversions, these have no branches, so
/// they become vector code, which with iterators they do only in some builds.
impl Stored for bf16 {
    type Wide = f32;

    #[inline(always)]
    fn widen<const N: usize>(_: Vectors, values: [Self; N]) -> [f32; N] {
        let mut wide = [0.0; N];
        for at in 0..N {
            wide[at] = f32::from_bits(u32::from(values[at].to_bits()) << 16);
        }
        wide
    }

    #[inline(always)]
    fn narrow<const N: usize>(_: Vectors, values: [f32; N]) -> [Self; N] {
        const QUIET: u32 = 1 << 22;
        let mut narrow = [Self::ZERO; N];
        for at in 0..N {
            let bits = values[at].to_bits();
            let to_nearest_even = bits.wrapping_add(0x7fff + (bits >> 16 & 1));
            let rounded = if values[at].is_nan() { bits | QUIET } else { to_nearest_even };
            narrow[at] = Self::from_bits((rounded >> 16) as u16);
        }
        narrow
    }
}
