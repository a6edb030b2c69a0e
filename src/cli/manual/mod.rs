//! Generates the man pages, completions, schemas and reference pages, and fails when the committed
//! ones are stale. None of this is in the binary.

mod completions;
mod findings;
mod keys;
mod man;
mod schemas;
mod shared;
