//! Looks on this host for the programs, libraries, modules and files that a script needs.
//!
//! The script is followed once more, with this host's variables. The shell lists what each command
//! needs, and `review` weighs each lack by what becomes of the script.

mod answers;
mod binaries;
mod examiner;
mod fault;
mod files;
mod following;
mod header;
mod launch;
mod launch_line;
mod module_command;
mod module_system;
mod mpi;
mod names;
mod operands;
mod programs;
mod review;
mod search_path;
mod setup;
mod sight;
mod standing;
mod weighing;

pub use answers::Preflight;
