//! What follows from a plan and from what its program does. Judging it is left to `check`.

pub mod batch;
pub mod memory;
pub mod messages;
pub mod parallel;
pub mod shards;
mod splits;

pub use splits::{Communicator, Mend, NoUnguidedSplit, NodeSplit, Stack, is_offered};
