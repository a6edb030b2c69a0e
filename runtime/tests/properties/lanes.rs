//! The collectives by lanes, with a stand-in for the MPI between the nodes.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, Mutex};

use proptest::prelude::*;
use rankplan_runtime::{Communicator, Error, Lane, LaneSeat, Op, Operands, Pod};

use crate::machine::{Machine, assert_same, config, machines, noise};
use crate::reductions::{Number, OPS};

/// Where the ranks of one lane meet.
struct Table {
    barrier: Barrier,
    /// By node.
    given: Mutex<Vec<Vec<u8>>>,
    calls: AtomicUsize,
}

struct Seated<'a>(Option<(&'a Table, usize)>);

fn tables(machine: &Machine) -> Vec<Table> {
    let nodes = machine.run(|ranks| ranks.nodes())[0];
    let table = |_| Table {
        barrier: Barrier::new(nodes),
        given: vec![Vec::new(); nodes].into(),
        calls: AtomicUsize::new(0),
    };
    (0..machine.ranks()).map(table).collect()
}

impl<'a> Seated<'a> {
    fn at(tables: &'a [Table], ranks: &Communicator) -> Self {
        Self(ranks.lane_seat().map(|LaneSeat { lane, node }| (&tables[lane], node)))
    }

    /// This rank's node, and the values of every node.
    fn collect<T: Pod>(&self, values: &[T]) -> (usize, Vec<Vec<T>>) {
        let (table, node) = self.0.expect("only ranks in a lane call it");
        table.calls.fetch_add(usize::from(node == 0), Relaxed);
        table.given.lock().unwrap()[node] = bytemuck::cast_slice(values).to_vec();
        table.barrier.wait();
        let read = |bytes: &Vec<u8>| {
            assert_eq!(bytes.len(), size_of_val(values));
            bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
        };
        let all = table.given.lock().unwrap().iter().map(read).collect();
        table.barrier.wait();
        (node, all)
    }
}

fn reduce_into<T: Number>(values: &mut [T], all: &[Vec<T>], op: Op) {
    for (at, value) in values.iter_mut().enumerate() {
        *value = T::reduced(all.iter().map(|own| own[at]), op);
    }
}

impl<T: Number> Lane<T> for Seated<'_> {
    fn allreduce(&self, values: &mut [T], op: Op) {
        reduce_into(values, &self.collect(values).1, op);
    }

    fn reduce(&self, values: &mut [T], op: Op, root: usize) {
        let (node, all) = self.collect(values);
        if node == root {
            reduce_into(values, &all, op);
        }
    }

    fn broadcast(&self, values: &mut [T], root: usize) {
        values.copy_from_slice(&self.collect(values).1[root]);
    }
}

/// Each call is first refused by one rank, and then made by all.
fn check<T: Number>(machine: &Machine, op: Op, len: usize) {
    let (size, tables) = (machine.ranks(), tables(machine));
    let (root, refuser) = (machine.pick("root", size), machine.pick("refuser", size));
    let of_rank = |rank| Vec::from_iter((0..len).map(|at| T::sample(noise((rank, at)), op)));
    let all: Vec<Vec<T>> = (0..size).map(of_rank).collect();
    let mut expected = all[0].clone();
    reduce_into(&mut expected, &all, op);

    machine.run(|ranks| {
        let (lane, rank) = (Seated::at(&tables, ranks), ranks.rank());
        let own = &all[rank];
        let (input, mut data) = (machine.buffer(ranks, own), machine.buffer(ranks, own));
        for is_refused in [true, false] {
            let refuses = is_refused && rank == refuser;
            assert_eq!(ranks.barrier_by(&lane, refuses).is_err(), is_refused);
            for (is_in_place, is_rooted) in
                [false, true].into_iter().flat_map(|a| [(a, false), (a, true)])
            {
                let operands = match is_in_place {
                    _ if refuses => Operands::Refusal(len),
                    true => Operands::InPlace(&mut data),
                    false => Operands::Apart(&input, &mut data),
                };
                let done = match is_rooted {
                    true => ranks.reduce_by(&lane, operands, op, root),
                    false => ranks.allreduce_by(&lane, operands, op),
                };
                assert_eq!(done.is_err(), is_refused);
                let changes = !is_refused && (!is_rooted || rank == root);
                assert_same(&data, if changes { &expected } else { own });
                data.copy_from_slice(own);
            }
            let given = (!refuses).then(|| bytemuck::cast_slice_mut(&mut data));
            assert_eq!(ranks.broadcast_by(&lane, given, root).is_err(), is_refused);
            assert_same(&data, if is_refused { own } else { &all[root] });
        }
        assert_same(&input, own);
    });
}

const CHECKS: [fn(&Machine, Op, usize); 4] =
    [check::<u8>, check::<i16>, check::<i64>, check::<f64>];

proptest! {
    #![proptest_config(config(80))]

    #[test]
    fn calls_are_exact_or_change_nothing(machine in machines(), element in 0..CHECKS.len(), op in 0..OPS.len()) {
        CHECKS[element](&machine, OPS[op], machine.len("vector", 20_000));
    }
}

#[test]
fn several_lanes_carry_several_blocks() {
    let machine = Machine { chunk_limit: 1000, ..Machine::with_nodes(&[4, 3, 5]) };
    check::<u8>(&machine, Op::Sum, 100_003);
    check::<f64>(&machine, Op::Min, 20_001);
}

#[test]
fn an_allreduce_takes_one_call_on_each_lane_that_it_uses() {
    let machine = Machine::with_nodes(&[4, 3]);
    for (len, expected) in [(1, [1, 0, 0, 0]), (1000, [1, 0, 0, 0]), (100_000, [1, 1, 1, 0])] {
        let tables = tables(&machine);
        machine.run(|ranks| {
            let (lane, mut data) = (Seated::at(&tables, ranks), vec![1.0_f64; len]);
            ranks.allreduce_by(&lane, Operands::InPlace(&mut data), Op::Sum).unwrap();
            assert_same(&data, &vec![7.0; len]);
        });
        assert_eq!([0, 1, 2, 3].map(|lane| tables[lane].calls.load(Relaxed)), expected);
    }
}

#[test]
fn every_rank_learns_that_the_lengths_of_a_broadcast_differ() {
    let machine = Machine::with_nodes(&[2, 2]);
    let tables = tables(&machine);
    let errors = machine.run(|ranks| {
        let (lane, len) = (Seated::at(&tables, ranks), if ranks.rank() < 2 { 10 } else { 100_000 });
        ranks.broadcast_by(&lane, Some(&mut vec![0; len]), 0)
    });
    assert_eq!(errors, vec![Err(Error::SizesDiffer); 4]);
}
