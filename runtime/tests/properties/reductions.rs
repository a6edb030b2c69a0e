//! Reductions of every type, against arithmetic done one value at a time.

use std::fmt::Debug;

use proptest::prelude::*;
use rankplan_runtime::{Element, Op, bf16, f16};

use crate::machine::{Machine, Memory, assert_same, config, machines, noise};

pub trait Number: Element + PartialEq + Debug {
    /// Floats are such that no order of operations in the accumulator's type rounds.
    fn sample(noise: u64, op: Op) -> Self;
    fn reduced(values: impl Iterator<Item = Self>, op: Op) -> Self;
}

macro_rules! integers {
    ($($T:ty),+) => {$(
        impl Number for $T {
            fn sample(noise: u64, _: Op) -> Self {
                noise as $T
            }

            fn reduced(values: impl Iterator<Item = Self>, op: Op) -> Self {
                let each = [Self::wrapping_add, Self::wrapping_mul, Self::min, Self::max];
                values.reduce(each[op as usize]).unwrap()
            }
        }
    )+};
}

macro_rules! floats {
    ($($T:ty: $from_f64:expr),+) => {$(
        impl Number for $T {
            fn sample(noise: u64, op: Op) -> Self {
                let factor = [-1.0, 0.5, 1.5, 2.0, 1.0][noise as usize % 5];
                let term = ((noise % 256) << (noise >> 8) % 4) as f64 - 256.0;
                $from_f64(if op == Op::Product { factor } else { term })
            }

            fn reduced(values: impl Iterator<Item = Self>, op: Op) -> Self {
                let each = [|a, b| a + b, |a, b| a * b, f64::min, f64::max];
                $from_f64(values.map(f64::from).reduce(each[op as usize]).unwrap())
            }
        }
    )+};
}

integers!(u8, i8, u16, i16, u32, i32, u64, i64);
floats!(f16: f16::from_f64, bf16: bf16::from_f64, f32: |it| it as f32, f64: f64::from);

fn check<T: Number>(machine: &Machine, op: Op, len: usize) {
    let size = machine.ranks();
    // A prime period keeps long vectors cheap to make, and still shows a misplaced value.
    let period = |rank| (0..len.min(1009)).map(move |at| T::sample(noise((rank, at)), op));
    let periods: Vec<Vec<T>> = (0..size).map(|rank| period(rank).collect()).collect();
    let repeated = |period: &[T]| period.iter().copied().cycle().take(len).collect::<Vec<T>>();
    let reduced = |at| T::reduced(periods.iter().map(|period| period[at]), op);
    let expected = repeated(&(0..len.min(1009)).map(reduced).collect::<Vec<_>>());

    let root = machine.pick("root", size);
    let mut edges: Vec<usize> = (1..size).map(|it| machine.pick(it / 2, len + 1)).collect();
    edges.extend([0, len]);
    edges.sort();
    let counts: Vec<usize> = edges.windows(2).map(|pair| pair[1] - pair[0]).collect();

    machine.run(|ranks| {
        let (own, is_root) = (repeated(&periods[ranks.rank()]), ranks.rank() == root);
        let part = edges[ranks.rank()]..edges[ranks.rank() + 1];
        let (input, mut data) = (machine.buffer(ranks, &own), machine.buffer(ranks, &own));
        let expect = |data: &mut [T], range: std::ops::Range<usize>| {
            let mut all = own.clone();
            all[range.clone()].copy_from_slice(&expected[range]);
            assert_same(data, &all);
            data.copy_from_slice(&own);
        };
        let at_root = if is_root { 0..len } else { 0..0 };

        ranks.allreduce(&input, &mut data, op).unwrap();
        expect(&mut data, 0..len);
        ranks.allreduce_in_place(&mut data, op).unwrap();
        expect(&mut data, 0..len);
        ranks.reduce(&input, &mut data, op, root).unwrap();
        expect(&mut data, at_root.clone());
        ranks.reduce_in_place(&mut data, op, root).unwrap();
        expect(&mut data, at_root);
        ranks.reduce_scatter(&input, &mut data[part.clone()], &counts, op).unwrap();
        expect(&mut data, part.clone());
        ranks.reduce_scatter_in_place(&mut data, &counts, op).unwrap();
        expect(&mut data, part);
        assert_same(&input, &own);

        let block = len / size;
        ranks.reduce_scatter_block(&input[..block * size], &mut data[..block], op).unwrap();
        assert_same(&data[..block], &expected[ranks.rank() * block..][..block]);
        data.copy_from_slice(&own);
        ranks.reduce_scatter_to_front(&mut data[..block * size], op).unwrap();
        assert_same(&data[..block], &expected[ranks.rank() * block..][..block]);
        assert_same(&data[block..], &own[block..]);
    });
}

const CHECKS: [fn(&Machine, Op, usize); 12] = [
    check::<u8>,
    check::<i8>,
    check::<u16>,
    check::<i16>,
    check::<u32>,
    check::<i32>,
    check::<u64>,
    check::<i64>,
    check::<f16>,
    check::<bf16>,
    check::<f32>,
    check::<f64>,
];
pub const OPS: [Op; 4] = [Op::Sum, Op::Product, Op::Min, Op::Max];

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn reductions_are_exact(machine in machines(), element in 0..CHECKS.len(), op in 0..OPS.len()) {
        CHECKS[element](&machine, OPS[op], machine.len("vector", 40_000));
    }

    #[test]
    fn sums_that_round_have_the_same_bits_on_every_rank_in_every_run(machine in machines()) {
        let len = machine.len("vector", 20_000);
        let run = |memory| {
            let machine = Machine { memory, ..machine.clone() };
            machine.run(|ranks| {
                let own: Vec<f32> = (1..=len).map(|at| ((at * (ranks.rank() + 1)) as f32).tan()).collect();
                let mut data = machine.buffer(ranks, &own);
                ranks.allreduce_in_place(&mut data, Op::Sum).unwrap();
                data.iter().map(|sum| sum.to_bits()).collect::<Vec<_>>()
            })
        };
        let results = [run(Memory::Ordinary), run(machine.memory)].concat();
        results.iter().for_each(|bits| assert_same(bits, &results[0]));
    }
}

#[test]
fn every_kernel_is_exact() {
    for (check, op) in CHECKS.iter().flat_map(|check| OPS.map(|op| (check, op))) {
        check(&Machine::with_nodes(&[2]), op, 101);
        check(&Machine::with_nodes(&[2, 1]), op, 101);
    }
}

#[test]
fn vectors_longer_than_the_caches_are_exact() {
    for (nodes, memory) in
        [(&[2][..], Memory::Ordinary), (&[3], Memory::Shared), (&[2, 1], Memory::Mixed)]
    {
        check::<f64>(&Machine { memory, ..Machine::with_nodes(nodes) }, Op::Sum, 1_100_003);
    }
}

#[test]
fn half_precision_is_rounded_once() {
    // In bf16, 256 + 1 is 256, however often it is done.
    for len in [1, 100_000] {
        let sums = Machine::with_nodes(&[2, 1, 1, 1]).run(|ranks| {
            let mut data = vec![bf16::from_f32(if ranks.rank() == 0 { 256.0 } else { 1.0 }); len];
            ranks.allreduce_in_place(&mut data, Op::Sum).unwrap();
            data[len - 1].to_f32()
        });
        assert_eq!(sums, [260.0; 5]);
    }
}

#[test]
fn half_precision_rounds_as_the_half_crate_does() {
    fn check<T: Element + Debug>(narrow: fn(f32) -> T, widen: fn(T) -> f32, tiny: f32) {
        let values = || (0..=u16::MAX).map(bytemuck::cast::<u16, T>);
        for factor in [1.5, 1.0078125, tiny].map(narrow) {
            Machine::with_nodes(&[2]).run(|ranks| {
                let mut data: Vec<_> = values().map(|it| [it, factor][ranks.rank()]).collect();
                ranks.allreduce_in_place(&mut data, Op::Product).unwrap();
                for (found, value) in data.into_iter().map(widen).zip(values()) {
                    let expected = widen(narrow(widen(value) * widen(factor)));
                    let are_nan = found.is_nan() && expected.is_nan();
                    assert!(found.to_bits() == expected.to_bits() || are_nan, "{value:?}");
                }
            });
        }
    }
    check(bf16::from_f32, bf16::to_f32, -3.0e-39);
    check(f16::from_f32, f16::to_f32, -3.0e-6);
}

#[test]
fn a_nan_on_any_rank_is_the_least_and_the_greatest() {
    for op in [Op::Min, Op::Max] {
        Machine::with_nodes(&[3]).run(|ranks| {
            let mut data: Vec<f32> =
                (0..99).map(|at| if at % 3 == ranks.rank() { f32::NAN } else { 1.0 }).collect();
            ranks.allreduce_in_place(&mut data, op).unwrap();
            assert!(data.iter().all(|value| value.is_nan()));
        });
    }
}
