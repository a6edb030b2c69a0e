//! IBM Spectrum LSF.

pub(crate) mod allocator;
pub(crate) mod scheduler;
