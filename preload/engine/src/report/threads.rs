//! Each thread counts for itself, so that a call takes no lock.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::clock;
use super::tally::Tally;
use crate::fault::guarded;
use crate::traffic::Traffic;

/// From the end of `MPI_Init` to the report.
static IS_COUNTING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static OWN: Cell<Option<&'static Counter>> = const { Cell::new(None) };
    static ENDING: Ending = const { Ending };
}

#[derive(Default)]
pub struct Counts {
    pub tally: Tally,
    pub traffic: Traffic,
}

#[derive(Default)]
struct Counter {
    /// MPI and the engine call MPI's functions too, and only the program's call counts.
    is_in_call: Cell<bool>,
    counts: RefCell<Counts>,
}

// SAFETY: one thread has it at a time. Another reads it only in `MPI_Finalize`, which the program
// may call only when all its other calls are over.
unsafe impl Sync for Counter {}

struct Counters {
    all: Vec<&'static Counter>,
    /// Those of threads that have ended. A program may start a thread for every message.
    unused: Vec<&'static Counter>,
}

fn counters() -> MutexGuard<'static, Counters> {
    static COUNTERS: Mutex<Counters> = Mutex::new(Counters { all: Vec::new(), unused: Vec::new() });
    COUNTERS.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Ending;

impl Drop for Ending {
    fn drop(&mut self) {
        counters().unused.extend(OWN.take());
    }
}

#[cold]
fn adopt() -> &'static Counter {
    let mut counters = counters();
    let counter = counters.unused.pop().unwrap_or_else(|| {
        let new = &*Box::leak(Box::default());
        counters.all.push(new);
        new
    });
    OWN.set(Some(counter));
    // A thread that calls MPI while it ends keeps the counter.
    _ = ENDING.try_with(|_| ());
    counter
}

pub fn start_counting() {
    IS_COUNTING.store(true, Relaxed);
}

#[inline(always)]
pub fn is_counting() -> bool {
    IS_COUNTING.load(Relaxed)
}

/// Gives `visit` the counts of each thread.
pub fn stop_counting(mut visit: impl FnMut(&Counts)) {
    IS_COUNTING.store(false, Relaxed);
    counters().all.iter().for_each(|counter| visit(&counter.counts.borrow()));
}

/// A call of the program's that has not returned. Dropping it counts nothing.
pub struct Timer {
    counter: &'static Counter,
    start: u64,
}

impl Timer {
    /// Nothing inside another call.
    #[inline(always)]
    pub fn start() -> Option<Self> {
        let counter = is_counting().then(|| OWN.get().unwrap_or_else(|| guarded(adopt)))?;
        (!counter.is_in_call.replace(true)).then(|| Self { counter, start: clock::ticks() })
    }

    /// Gives `record` the call's ticks.
    #[inline(always)]
    pub fn stop(self, record: impl FnOnce(&mut Counts, u64)) {
        let ticks = clock::ticks().saturating_sub(self.start);
        if is_counting() {
            guarded(|| record(&mut self.counter.counts.borrow_mut(), ticks));
        }
    }
}

impl Drop for Timer {
    #[inline(always)]
    fn drop(&mut self) {
        self.counter.is_in_call.set(false);
    }
}
