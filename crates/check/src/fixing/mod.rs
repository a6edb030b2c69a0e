//! Every stage offers edits. Here each is tried on a copy of the input, and the best are kept.

mod batch;
mod copy;
mod faults;
mod hidden;
mod keeping;
mod trials;

pub use batch::Batch;
pub use faults::Faults;
pub use trials::keep_fixes_that_work;
