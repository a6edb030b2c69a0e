//! What `check` says of a program, against what the real one does. `tests/real.sh` runs these.

mod containers;
mod open_mp;
mod preflight;
mod simulation_applications;
mod worker_applications;
