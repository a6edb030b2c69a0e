//! Model checking: the real [`Rounds`] and [`Mail`], under every interleaving and every reordering that loom
//! knows, with slots that report a data race.

use std::rc::Rc;
use std::sync::Mutex;
use std::sync::atomic::Ordering;

use loom::cell::UnsafeCell;
use loom::sync::atomic::AtomicU32;
use loom::thread;

use super::mail::{Mail, Pigeonhole};
use super::rounds::{Flags, Rounds, Side};
use crate::options::Domain;

/// A way to break the protocol, which the checker must notice.
#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    RelaxedFlags,
    OneSlot,
    NoEndOfLoan,
    LoneSwap,
}

struct Model {
    flags: Vec<[AtomicU32; 2]>,
    /// What the rank sends, and the sum of what it and the ranks below it send.
    slots: Vec<[UnsafeCell<[u32; 2]>; 2]>,
    /// A shared buffer of each rank.
    buffers: Vec<UnsafeCell<u32>>,
    /// By owner and partner.
    cells: Vec<Vec<UnsafeCell<u32>>>,
    fault: Fault,
    /// Who waits for each rank. Loom would let two spinning ranks starve a third for ever. It does
    /// not see this lock, which therefore orders nothing.
    sleepers: Vec<Mutex<Vec<thread::Thread>>>,
}

impl Flags for Model {
    /// Always the latest value: an older one would only make the rank wait longer.
    fn load(&self, local: usize, side: Side, order: Ordering) -> u32 {
        self.flags[local][side.0].fetch_add(0, order)
    }

    fn store(&self, local: usize, side: Side, round: u32, order: Ordering) {
        let order = if self.fault == Fault::RelaxedFlags { Ordering::Relaxed } else { order };
        self.flags[local][side.0].swap(round, order);
        self.sleepers[local].lock().unwrap().drain(..).for_each(|sleeper| sleeper.unpark());
    }

    fn wait_for(&self, local: usize, is_ready: impl Fn() -> bool) {
        while !is_ready() {
            self.sleepers[local].lock().unwrap().push(thread::current());
            thread::park();
        }
    }
}

fn read<T: Copy>(cell: &UnsafeCell<T>) -> T {
    // SAFETY: loom runs one thread at a time, and panics before an access that would race.
    cell.with(|value| unsafe { *value })
}

fn write<T>(cell: &UnsafeCell<T>, new: T) {
    // SAFETY: as in `read`.
    cell.with_mut(|value| unsafe { *value = new });
}

impl Model {
    fn slot(&self, local: usize, side: Side) -> &UnsafeCell<[u32; 2]> {
        &self.slots[local][if self.fault == Fault::OneSlot { 0 } else { side.0 }]
    }

    /// Sums up the tree, and then reads every rank's slot, as late as the protocol allows.
    fn stage(&self, rounds: &Rounds, message: impl Fn(usize) -> u32) {
        let (side, own) = (rounds.filling(), message(rounds.local));
        let sum_of = |ranks: &[usize]| ranks.iter().map(|&it| read(self.slot(it, side))[1]).sum();
        write(self.slot(rounds.local, side), [own, own]);
        let add_children = || {
            let below: u32 = sum_of(&rounds.children);
            write(self.slot(rounds.local, side), [own, own + below]);
        };
        rounds.meet(self, add_children, || ());

        let ranks = 0..self.slots.len();
        assert_eq!(sum_of(&rounds.roots), ranks.clone().map(&message).sum());
        ranks.for_each(|it| assert_eq!(read(self.slot(it, rounds.reading()))[0], message(it)));
    }

    /// Three rounds, so that a slot is used again.
    fn stream(&self, rounds: &Rounds) {
        (1..=3).for_each(|window| self.stage(rounds, |local| window << (4 * local)));
    }

    /// Each rank writes its next message over the one that it has just read. The second round has no
    /// mail, as when the ranks disagree, and leaves the cells where they are.
    fn post(&self, rounds: &Rounds) {
        let (mail, own) = (Mail::default(), rounds.local);
        let others = || (0..self.cells.len()).filter(move |&other| other != own);
        let cell_for = |other| {
            let Pigeonhole { owner, partner } = mail.held(own, other);
            &self.cells[owner][partner]
        };
        let message = |from: usize, to: usize, round: u32| round << 8 | (from << 4 | to) as u32;
        for round in 1..=3 {
            others().for_each(|to| write(cell_for(to), message(own, to, round)));
            rounds.meet(self, || (), || ());
            if round != 2 || self.fault == Fault::LoneSwap && own == 0 {
                mail.swap();
            }
            if round != 2 {
                others().for_each(|it| assert_eq!(read(cell_for(it)), message(it, own, round)));
            }
        }
    }

    /// Each rank reads and writes the next one's buffer between two rounds, and its own outside them.
    fn lend(&self, rounds: &Rounds) {
        let (own, next) = (rounds.local, (rounds.local + 1) % self.buffers.len());
        write(&self.buffers[own], own as u32 + 1);
        rounds.meet(self, || (), || ());
        write(&self.buffers[next], 10 * read(&self.buffers[next]));
        if self.fault != Fault::NoEndOfLoan {
            rounds.meet(self, || (), || ());
        }
        assert_eq!(read(&self.buffers[own]), 10 * (own as u32 + 1), "the loan has not ended");
    }
}

/// `places` has each rank's NUMA node and L3. Past two ranks, a schedule has at most two preemptions.
fn check(places: &'static [(u32, u32)], fault: Fault, program: fn(&Model, &Rounds)) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound = (places.len() > 2).then_some(2);
    checker.check(move || {
        let ranks = 0..places.len();
        let model = Rc::new(Model {
            flags: ranks.clone().map(|_| Default::default()).collect(),
            slots: ranks.clone().map(|_| Default::default()).collect(),
            buffers: ranks.clone().map(|_| Default::default()).collect(),
            cells: ranks
                .clone()
                .map(|_| ranks.clone().map(|_| Default::default()).collect())
                .collect(),
            fault,
            sleepers: ranks.clone().map(|_| Default::default()).collect(),
        });
        let rank = |local| {
            let domains: Vec<_> = places.iter().map(|&(numa, l3)| Domain { numa, l3 }).collect();
            let model = model.clone();
            move || program(&model, &Rounds::new(local, &domains))
        };
        let others: Vec<_> = ranks.skip(1).map(|local| thread::spawn(rank(local))).collect();
        rank(0)();
        others.into_iter().for_each(|other| other.join().unwrap());
    });
}

const PAIR: &[(u32, u32)] = &[(0, 0); 2];
const FLAT: &[(u32, u32)] = &[(0, 0); 3];
/// Rank 0 speaks for rank 1.
const TREE: &[(u32, u32)] = &[(0, 0), (0, 0), (1, 0)];

#[test]
fn no_slot_is_read_early_or_written_again_too_soon() {
    for places in [PAIR, FLAT, TREE] {
        check(places, Fault::None, Model::stream);
    }
}

#[test]
fn a_lent_buffer_is_used_only_during_its_loan() {
    for places in [PAIR, FLAT, TREE] {
        check(places, Fault::None, Model::lend);
    }
}

#[test]
fn a_cell_has_one_user_at_a_time() {
    for places in [PAIR, FLAT, TREE] {
        check(places, Fault::None, Model::post);
    }
}

#[test]
#[should_panic = "Causality violation"]
fn the_checker_finds_a_rank_that_swaps_alone() {
    check(PAIR, Fault::LoneSwap, Model::post);
}

#[test]
#[should_panic = "Causality violation"]
fn the_checker_finds_flags_that_order_nothing() {
    check(PAIR, Fault::RelaxedFlags, Model::stream);
}

#[test]
#[should_panic = "Causality violation"]
fn the_checker_finds_that_one_slot_is_too_few() {
    check(PAIR, Fault::OneSlot, Model::stream);
}

#[test]
#[should_panic = "the loan has not ended"]
fn the_checker_finds_a_loan_that_does_not_end() {
    check(PAIR, Fault::NoEndOfLoan, Model::lend);
}
