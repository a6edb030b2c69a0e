//! IBM Spectrum LSF.

pub(crate) mod allocator;
mod request;
pub(crate) mod scheduler;
