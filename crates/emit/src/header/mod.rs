//! What to ask of a scheduler, whichever it is.

mod batch;
mod kind;
mod limits;
mod memory;
mod partition;
mod policy;

pub use batch::{Header, HeaderError, HeaderOptions, allocation_command};
