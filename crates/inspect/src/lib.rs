//! From the processes of a running job to its plans and findings.
//!
//! On each node, two listings of the job's processes give the `usage` of each thread, and their
//! `tree` gives the ranks. Only the resulting [`Node`] leaves it. The nodes' ranks are sorted into
//! `worlds`, each world is a [`Launch`] with a plan, and the `rules` judge all that.

// Tests compare with real tools and recorded runs.
#![cfg_attr(
    test,
    allow(clippy::disallowed_methods, clippy::disallowed_types, clippy::disallowed_macros)
)]

mod inspection;
mod launch;
mod memory;
mod node;
mod process;
mod ranks;
mod rules;
mod scene;
#[cfg(test)]
mod tests;
mod tree;
mod usage;
mod variables;
mod worlds;

pub use inspection::Inspection;
pub use launch::{Launch, SeatedRank};
pub use memory::Memory;
pub use node::{Node, Rank};
pub use process::{Process, Task};
pub use ranks::{ended_ranks, ranks_among};
pub use scene::{Scene, Survey};
pub use tree::{JobMarks, Target};
pub use usage::{Activity, Counters, Thread};
pub use variables::{PLANNED_CPUS, Variables};
