//! The instructions that the compiler does not choose by itself.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64 as x86;

use half::f16;
use half::slice::HalfFloatSliceExt;

/// Proof of the vectors that the processor has. It is a constant in each version of a kernel, so
/// asking it costs nothing.
#[derive(Clone, Copy)]
pub struct Vectors {
    bytes: usize,
}

impl Vectors {
    pub const PORTABLE: Self = Self { bytes: 16 };

    /// # Safety
    ///
    /// For 32 bytes the processor must have AVX2 and F16C, and for 64 also AVX-512F.
    pub const unsafe fn of(bytes: usize) -> Self {
        Self { bytes }
    }

    /// The size and alignment of the stores with which [`Self::stream`] writes a `T`.
    #[inline(always)]
    pub fn store_width<T>(self) -> usize {
        self.bytes.min(size_of::<T>())
    }

    /// Writes past the caches, where the processor has a way to. The stores are as wide as the
    /// kernel's other vectors, since Intel's processors are slow to mix SSE with AVX.
    ///
    /// # Safety
    ///
    /// `to` must be writable and aligned to [`Self::store_width`], and the size of `T` a power of
    /// two from 16. [`finish_streaming`] must come before any other use of the memory.
    #[inline(always)]
    pub unsafe fn stream<T: Copy>(self, to: *mut T, value: T) {
        #[cfg(target_arch = "x86_64")]
        for index in 0..size_of::<T>() / self.store_width::<T>() {
            macro_rules! store {
                ($store:ident, $Vector:ident) => {{
                    let from = (&raw const value).cast::<x86::$Vector>();
                    x86::$store(
                        to.cast::<x86::$Vector>().add(index),
                        from.add(index).read_unaligned(),
                    )
                }};
            }
            // SAFETY: the vector lies inside both values, `self` proves that the processor has the
            // instruction, and the caller vouches for the alignment.
            unsafe {
                match self.store_width::<T>() {
                    64 => store!(_mm512_stream_si512, __m512i),
                    32 => store!(_mm256_stream_si256, __m256i),
                    _ => store!(_mm_stream_si128, __m128i),
                }
            }
        }
        #[cfg(not(target_arch = "x86_64"))]
        // SAFETY: the caller vouches for the memory.
        unsafe {
            to.write_unaligned(value)
        }
    }

    /// The `half` crate makes a call for every eight values, which costs ten times the sum itself.
    #[inline(always)]
    pub fn widen<const N: usize>(self, values: [f16; N]) -> [f32; N] {
        let mut wide = [0.0; N];
        #[cfg(target_arch = "x86_64")]
        if self.bytes >= 32 && N.is_multiple_of(8) {
            for (from, to) in values.as_chunks::<8>().0.iter().zip(wide.as_chunks_mut::<8>().0) {
                // SAFETY: `self` proves that the processor has F16C.
                *to = bytemuck::cast(unsafe { x86::_mm256_cvtph_ps(bytemuck::cast(*from)) });
            }
            return wide;
        }
        values.convert_to_f32_slice(&mut wide);
        wide
    }

    /// The reverse of [`Self::widen`], rounding to the nearest.
    #[inline(always)]
    pub fn narrow<const N: usize>(self, values: [f32; N]) -> [f16; N] {
        let mut narrow = [f16::ZERO; N];
        #[cfg(target_arch = "x86_64")]
        if self.bytes >= 32 && N.is_multiple_of(8) {
            const NEAREST: i32 = x86::_MM_FROUND_TO_NEAREST_INT;
            for (from, to) in values.as_chunks::<8>().0.iter().zip(narrow.as_chunks_mut::<8>().0) {
                // SAFETY: `self` proves that the processor has F16C.
                *to = bytemuck::cast(unsafe {
                    x86::_mm256_cvtps_ph::<NEAREST>(bytemuck::cast(*from))
                });
            }
            return narrow;
        }
        narrow.convert_from_f32_slice(&values);
        narrow
    }
}

/// Streaming stores are not ordered by a releasing store, so they need a fence of their own.
#[inline(always)]
pub fn finish_streaming() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE.
    unsafe {
        x86::_mm_sfence()
    }
}

#[inline(always)]
pub fn prefetch_to_read(_line: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch touches no memory.
    unsafe {
        x86::_mm_prefetch::<{ x86::_MM_HINT_T0 }>(_line.cast())
    }
}

/// Takes a cache line away from those who have read it, so that a later write need not wait for that.
#[inline(always)]
pub fn prefetch_to_write(_line: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch touches no memory, and processors without this one ignore it.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) _line, options(readonly, nostack, preserves_flags));
    }
}
