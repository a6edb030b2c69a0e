//! What well-known programs demand of their ranks, read from their command lines and input files.
//!
//! Each application has a file with a `read` function, which `registry` lists.

mod files;
mod origins;
mod program;
mod reading;
mod registry;
mod simulation;
mod training;

pub use files::{Files, HostFiles, NoFiles};
pub use origins::{Change, Spelling, Training};
pub use program::Program;
pub use reading::{ProgramThreads, Programs, Ranks, Reading, ThreadCount, Threading};
pub use registry::{is_known, read};
