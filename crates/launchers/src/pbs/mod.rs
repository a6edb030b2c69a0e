//! PBS Pro, OpenPBS and Torque.

pub(crate) mod allocator;
pub(crate) mod header;
pub(crate) mod scheduler;
