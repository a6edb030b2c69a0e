//! The one door from the crates to files, variables and programs.

mod interface;
mod memory;

pub use interface::{FileKind, HardwareError, HardwareXml, Output, System};
pub use memory::MemorySystem;
