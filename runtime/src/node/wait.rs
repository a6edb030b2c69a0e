//! Waiting for a neighbour: spin, then yield, and notice if it has died.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use std::{hint, thread};

use super::intranode::Intranode;
use super::rounds::{Flags, Side};

const HEALTH_CHECKS: Duration = Duration::from_millis(200);

impl Flags for Intranode {
    #[inline]
    fn load(&self, local: usize, side: Side, order: Ordering) -> u32 {
        let slot = self.slots.slot(local, side);
        slot.expect();
        slot.flag.load(order)
    }

    #[inline]
    fn store(&self, local: usize, side: Side, round: u32, order: Ordering) {
        self.slots.slot(local, side).flag.store(round, order);
    }

    #[inline]
    fn wait_for(&self, local: usize, is_ready: impl Fn() -> bool) {
        for _ in 0..self.spins {
            if is_ready() {
                return;
            }
            hint::spin_loop();
        }
        self.yield_until(local, &is_ready);
    }
}

impl Intranode {
    #[cold]
    fn yield_until(&self, local: usize, is_ready: &dyn Fn() -> bool) {
        const YIELDS_PER_PROGRESS: u32 = 4;
        let mut checked = None;
        loop {
            for _ in 0..YIELDS_PER_PROGRESS {
                thread::yield_now();
                if is_ready() {
                    return;
                }
            }
            // The neighbour may be in a send that only this rank's MPI can complete.
            self.transport.progress();
            if checked.get_or_insert_with(Instant::now).elapsed() > HEALTH_CHECKS {
                checked = None;
                let neighbour = self.neighbours[local];
                if neighbour.process.is_dead() && !is_ready() {
                    let rank = neighbour.rank;
                    self.transport.abort(&format!("rank {rank} died during a collective"));
                }
            }
        }
    }
}
