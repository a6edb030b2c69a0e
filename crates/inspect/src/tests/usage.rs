//! Which threads are busy.

use std::time::Duration;

use super::listing::{SECOND, process};
use crate::{Activity, Counters, ended_ranks, ranks_among};

/// Of a thread that had done nothing, after a second with these milliseconds and sleeps.
fn activity(ran: u64, waited: u64, sleeps: u64, is_runnable: bool) -> Activity {
    let [ran, waited] = [ran, waited].map(Duration::from_millis);
    let before = Counters { age: 99 * SECOND, sleeps: Some(0), is_runnable, ..Counters::default() };
    let after = Counters { ran, waited: Some(waited), sleeps: Some(sleeps), ..before };
    after.since(Some(&before), SECOND).2
}

#[test]
fn a_thread_is_busy_if_it_wants_a_cpu_however_little_it_gets() {
    assert_eq!(activity(990, 0, 0, true), Activity::Busy);
    // One of 32 that sleep at each barrier, and one that polls and always yields.
    assert_eq!(activity(31, 480, 200, false), Activity::Busy);
    assert_eq!(activity(0, 0, 0, true), Activity::Busy);
}

#[test]
fn a_helper_that_wakes_often_is_not_busy_even_on_a_crowded_cpu() {
    assert_eq!(activity(3, 700, 300, true), Activity::Asleep);
    assert_eq!(activity(80, 10, 300, false), Activity::Light);
    assert_eq!(activity(0, 0, 0, false), Activity::Asleep);
}

#[test]
fn a_thread_that_usually_computes_or_waits_for_a_disk_is_not_asleep() {
    let resting = Counters { age: 100 * SECOND, ran: 60 * SECOND, ..Counters::default() };
    let reading = Counters { age: 100 * SECOND, awaits_io: true, ..Counters::default() };
    assert_eq!([resting, reading].map(|it| it.since(Some(&it), SECOND).2), [Activity::Light; 2]);
}

#[test]
fn the_work_of_ended_threads_and_children_is_the_ranks() {
    let before = [process(5, 1, "bash", "PMI_RANK=0", "0-3")];
    let mut after = before.clone();
    after[0].ran += 3 * SECOND;
    let [(rank, _)] = &ranks_among(&before, &after, SECOND)[..] else { panic!("one rank") };
    assert_eq!((rank.cpu_use(), rank.is_busy()), (3.0, true));
}

#[test]
fn a_child_that_ends_counts_only_with_its_work_in_the_interval() {
    let rank = |pid, parent, threads| process(pid, parent, "app", "PMI_RANK=0", threads);
    let before = [rank(5, 1, "0"), rank(6, 5, "0*"), rank(7, 6, "0*")];
    let mut after = [before[0].clone()];
    after[0].ran += before[1].ran + before[2].ran + SECOND / 2;
    assert_eq!(ranks_among(&before, &after, SECOND)[0].0.cpu_use(), 0.5);
    assert_eq!([ended_ranks(&before, &after), ended_ranks(&before, &[])], [0, 1]);
}

#[test]
fn the_kernels_rounding_is_no_work() {
    let before = [process(5, 1, "app", "PMI_RANK=0", "0")];
    let mut after = before.clone();
    after[0].ran += Duration::from_millis(10);
    assert_eq!(ranks_among(&before, &after, SECOND / 10)[0].0.cpu_use(), 0.0);
}
