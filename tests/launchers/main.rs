//! rankplan against real launchers and MPI libraries, on the machines that `tests/rigs` fakes.
//!
//! `tests/real.sh` installs what these tests need, and runs them. A missing launcher is a failure.

#[macro_use]
mod mpi;
mod ranks;
mod rig;

mod bindings;
mod broadcast;
mod cgroup;
mod copies;
mod endings;
mod environment;
mod fixed_headers;
mod faulty_scripts;
mod fixed_scripts;
mod gpus;
mod grants;
mod inspecting;
mod kept_scripts;
mod mixed_bcast;
mod nodes;
mod output;
mod pbs_and_lsf;
mod plain_lines;
mod rank_order;
mod scripts;
mod slurm;
mod slurm_shares;
mod splits;
mod tuning;
