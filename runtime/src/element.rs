//! The numbers that reductions work on.

use bytemuck::Pod;
use half::{bf16, f16};

use crate::kernel::{Op, Reduction};

/// A number that can be reduced: the integers of 8 to 64 bits, `f32`, `f64`, [`f16`](struct@f16)
/// and [`bf16`]. The last two are accumulated in `f32`, and rounded once.
pub trait Element: Pod + Send + Sync + Reducible {}

/// Seals [`Element`]. Its kernels are compiled here once, and not in every caller.
pub trait Reducible {
    const ONE: Self;

    fn reduction(op: Op) -> Reduction;
}

macro_rules! elements {
    ($one:expr; $($T:ty = $code:literal),+) => {$(
        impl Element for $T {}

        impl Reducible for $T {
            const ONE: Self = $one;

            #[inline(never)]
            fn reduction(op: Op) -> Reduction {
                Reduction::new::<$T>($code, op)
            }
        }
    )+};
}

elements!(1; u8 = 1, i8 = 2, u16 = 3, i16 = 4, u32 = 5, i32 = 6, u64 = 7, i64 = 8);
elements!(Self::from_f32_const(1.0); f16 = 9, bf16 = 10);
elements!(1.0; f32 = 11, f64 = 12);
