//! IBM Spectrum LSF.

pub(crate) mod allocator;
mod directive_edits;
mod isolation;
mod request;
pub(crate) mod header;
pub(crate) mod scheduler;
