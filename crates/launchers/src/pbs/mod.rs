//! PBS Pro, OpenPBS and Torque.

pub(crate) mod scheduler;
