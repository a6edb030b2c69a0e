//! PBS Pro, OpenPBS and Torque.

pub(crate) mod allocator;
mod directive_edits;
pub(crate) mod header;
mod refusals;
mod resources;
mod respelling;
pub(crate) mod scheduler;
