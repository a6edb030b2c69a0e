//! The processor's own counter, which takes half as long to read as the system's clock.

use std::time::{Duration, Instant};

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { std::arch::x86_64::_rdtsc() }
}

#[cfg(target_arch = "aarch64")]
#[inline(always)]
pub fn ticks() -> u64 {
    let ticks;
    // SAFETY: Linux lets every process read the register.
    unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack)) };
    ticks
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub fn ticks() -> u64 {
    static FIRST: std::sync::LazyLock<Instant> = std::sync::LazyLock::new(Instant::now);
    FIRST.elapsed().as_nanos() as u64
}

/// A moment by both clocks. The length of a tick follows from two of them.
#[derive(Clone, Copy)]
pub struct Moment {
    instant: Instant,
    ticks: u64,
}

impl Moment {
    pub fn now() -> Self {
        Self { instant: Instant::now(), ticks: ticks() }
    }

    /// The time since then, and the seconds of one tick.
    pub fn elapsed(self) -> (Duration, f64) {
        let now = Self::now();
        let time = now.instant - self.instant;
        (time, time.as_secs_f64() / now.ticks.saturating_sub(self.ticks).max(1) as f64)
    }
}
