//! What to ask of a scheduler, whichever it is.

mod batch;
mod memory;
mod partition;

pub use batch::{Header, HeaderError, HeaderOptions, allocation_command};
