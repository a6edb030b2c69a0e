//! Grid Engine.

pub(crate) mod scheduler;
