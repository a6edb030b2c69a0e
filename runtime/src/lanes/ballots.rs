//! How the nodes learn that one of them refuses a call, from the very reduction that it asks for.
//!
//! Ballots are a few more values after the data. Each node enters a value that the operation ignores,
//! or, if it refuses, one that shows in the result.

use crate::element::Element;
use crate::kernel::Op;

pub struct Ballots<T> {
    pub assent: T,
    dissent: T,
    /// So many nodes share a value, which their sum cannot overflow.
    sharers: usize,
    nodes: usize,
}

impl<T: Element> Ballots<T> {
    pub fn new(op: Op, nodes: usize) -> Self {
        let (assent, dissent) = match op {
            Op::Sum | Op::Max => (T::zeroed(), T::ONE),
            Op::Product | Op::Min => (T::ONE, T::zeroed()),
        };
        let sharers = (1 << (8 * size_of::<T>().min(4) - 1)) - 1;
        Self { assent, dissent, sharers, nodes }
    }

    pub fn count(&self) -> usize {
        if self.nodes <= self.sharers { 1 } else { self.nodes.div_ceil(self.sharers) }
    }

    pub fn cast(&self, ballots: &mut [T], node: usize, agrees: bool) {
        ballots.fill(self.assent);
        if !agrees {
            ballots[node / self.sharers] = self.dissent;
        }
    }

    pub fn are_unanimous(&self, ballots: &[T]) -> bool {
        ballots.iter().all(|it| bytemuck::bytes_of(it) == bytemuck::bytes_of(&self.assent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refusals_of_bytes_do_not_add_up_to_none() {
        let ballots = Ballots::<u8>::new(Op::Sum, 1000);
        for refusing in [0, 1, 256, 512, 1000] {
            let (mut sums, mut own) = (vec![0_u8; ballots.count()], vec![9; ballots.count()]);
            for node in 0..1000 {
                ballots.cast(&mut own, node, node >= refusing);
                sums.iter_mut().zip(&own).for_each(|(sum, it)| *sum = sum.wrapping_add(*it));
            }
            assert_eq!(ballots.are_unanimous(&sums), refusing == 0);
        }
    }
}
