//! Unmodified programs under `--preload`, on real MPI libraries.
//!
//! `tests/real.sh` installs what these tests need, and runs them. A missing MPI is a failure.

#[macro_use]
#[path = "../launchers/mpi.rs"]
#[allow(dead_code, reason = "the launchers' tests use the rest")]
mod mpi;
#[path = "../runtime/cargo.rs"]
mod cargo;
#[path = "../launchers/mixed_bcast.rs"]
mod mixed_bcast;
#[path = "../launchers/rig.rs"]
#[allow(dead_code, reason = "the launchers' tests use the rest")]
mod rig;
mod site;

mod across;
mod corrections;
mod intrusions;
mod languages;
mod large;
mod loading;
mod profile;
mod safety;
