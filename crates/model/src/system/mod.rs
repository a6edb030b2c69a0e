//! The one door from the crates to files, variables and programs.

mod interface;
mod memory;

pub use interface::{
    Access, Binary, FileKind, HardwareError, HardwareXml, Output, System, Variables,
};
pub use memory::MemorySystem;
