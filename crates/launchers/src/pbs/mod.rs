//! PBS Pro, OpenPBS and Torque.

pub(crate) mod allocator;
pub(crate) mod header;
mod refusals;
mod resources;
pub(crate) mod scheduler;
