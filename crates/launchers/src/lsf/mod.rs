//! IBM Spectrum LSF.

pub(crate) mod scheduler;
