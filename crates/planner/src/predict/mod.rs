//! What follows from a plan and from what its program does. Judging it is left to `rules`.

pub mod batch;
pub mod memory;
pub mod messages;
pub mod parallel;
pub mod pipeline;
pub mod shards;
mod splits;
pub mod threads;

pub use splits::{Communicator, Correction, NoUnguidedSplit, NodeSplit, Stack, is_offered};
