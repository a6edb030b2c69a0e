//! How `tests/rigs/mixed-bcast.c` goes wrong when nothing protects it.

use crate::rig::Outcome;

const SYMPTOMS: [&str; 3] = ["MPI_ERR_TRUNCATE", "has a wrong value", "Alarm clock"];

/// The limit is for Open MPI's mpirun, which may never end when one rank aborts as others exit.
#[track_caller]
pub fn assert_goes_wrong(shell: impl FnOnce(&str) -> Outcome, job: &str, ints: u32) {
    let launch = format!("rankplan run {job} -- ./mixed-bcast {ints}");
    let outcome = shell(&format!("! timeout --kill-after=5 45 {launch} 2>&1")).exits(0);
    assert!(SYMPTOMS.iter().any(|symptom| outcome.stdout.contains(symptom)), "{outcome}");
}
