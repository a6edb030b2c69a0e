//! Contents that any rank can work out, and write or compare as fast as memory allows.

use rankplan_model::job::Element;
use rankplan_runtime::Op;

/// A prime, so that data misplaced by whole chunks or by 4 GiB does not look right.
pub const PERIOD: usize = 4099;
/// So few ranks have a say in each sum or product that it is exact in every type.
const VOTERS: usize = 6;

/// Evaluates `$body` with `$T` as the element's type.
macro_rules! with_type {
    ($element:expr, $T:ident => $body:expr) => {
        with_type!($element, $T => $body; U8 u8, I8 i8, U16 u16, I16 i16, U32 u32, I32 i32,
            U64 u64, I64 i64, F16 half::f16, Bf16 half::bf16, F32 f32, F64 f64)
    };
    ($element:expr, $T:ident => $body:expr; $($name:ident $type:ty),+) => {
        match $element {
            $(Element::$name => {
                type $T = $type;
                $body
            })+
        }
    };
}
pub(super) use with_type;

/// Values that repeat without end.
pub struct Pattern {
    /// Two periods, so that one can start anywhere.
    bytes: Vec<u8>,
    width: usize,
}

fn noise(first: usize, second: usize) -> usize {
    let stir = |value: u64| (value ^ value >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (stir(stir(stir(first as u64 + 1) ^ second as u64)) >> 32) as usize
}

fn contribution(op: Op, rank: usize, ranks: usize, at: usize) -> u8 {
    let (noise, votes) = (noise(rank, at), (rank + at) % ranks < VOTERS);
    (match op {
        Op::Sum => usize::from(votes) * (noise % 21),
        Op::Product => 1 + usize::from(votes) * (noise % 2),
        Op::Min | Op::Max => noise % 127,
    }) as u8
}

impl Pattern {
    pub fn of<T: bytemuck::Pod>(period: impl IntoIterator<Item = T>) -> Self {
        let period = Vec::from_iter(period);
        Self { bytes: bytemuck::cast_slice(&period).repeat(2), width: size_of::<T>() }
    }

    /// The bytes that one rank sends another.
    pub fn message(from: usize, to: usize) -> Self {
        Self::of((0..PERIOD).map(|at| noise(noise(from, to), at) as u8))
    }

    /// One rank's input to a reduction.
    pub fn contribution(element: Element, op: Op, rank: usize, ranks: usize) -> Self {
        Self::numbers(element, (0..PERIOD).map(|at| contribution(op, rank, ranks, at)))
    }

    /// The result of that reduction.
    pub fn total(element: Element, op: Op, ranks: usize) -> Self {
        let total = |at| {
            let each = (0..ranks).map(|rank| contribution(op, rank, ranks, at));
            match op {
                Op::Sum => each.sum(),
                Op::Product => each.product(),
                Op::Min => each.fold(u8::MAX, u8::min),
                Op::Max => each.fold(0, u8::max),
            }
        };
        Self::numbers(element, (0..PERIOD).map(total))
    }

    #[allow(clippy::unnecessary_fallible_conversions, reason = "it can fail for i8")]
    fn numbers(element: Element, values: impl Iterator<Item = u8>) -> Self {
        with_type!(element, T => Self::of(values.filter_map(|it| T::try_from(it).ok())))
    }

    /// One period, from the value at `start` on.
    pub fn period(&self, start: usize) -> &[u8] {
        &self.bytes[start % PERIOD * self.width..][..PERIOD * self.width]
    }

    pub fn write(&self, start: usize, memory: &mut [u8]) {
        let period = self.period(start);
        for chunk in memory.chunks_mut(period.len()) {
            chunk.copy_from_slice(&period[..chunk.len()]);
        }
    }

    /// The number of values in `memory` that are not what [`Self::write`] would put there.
    pub fn wrong(&self, start: usize, memory: &[u8]) -> u64 {
        let period = self.period(start);
        let spoilt = memory.chunks(period.len()).filter(|chunk| !period.starts_with(chunk));
        let pairs = spoilt.flat_map(|it| it.chunks(self.width).zip(period.chunks(self.width)));
        pairs.filter(|(found, expected)| found != expected).count() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_stale_or_foreign_value_is_wrong() {
        let (pattern, mut memory) = (Pattern::message(0, 1), vec![0; 3 * PERIOD + 5]);
        pattern.write(7, &mut memory);
        assert_eq!(pattern.wrong(7, &memory), 0);
        for wrong in [pattern.wrong(8, &memory), Pattern::message(1, 0).wrong(7, &memory)] {
            assert!(wrong > 2 * PERIOD as u64);
        }
        memory[3 * PERIOD + 4] ^= 1;
        assert_eq!(pattern.wrong(7, &memory), 1);
    }
}
