//! The real host: what the crates may ask of it, and what only the command does to it.

mod binding;
mod cache;
mod hardware;
mod inputs;
mod program;
mod real;
mod write;

pub use binding::{affinity, affinity_of, set_affinity, set_memory_policy};
pub use program::write_program;
pub use real::{RealSystem, host_name, is_this_host};
pub use write::{WriteError, is_standard_output, rewrite_file, write_file};
