//! Each rank's threads: how many there are, and where they run.

mod crowd;
mod team;

pub use crowd::{Crowd, Seats};
pub use team::{Cause, RankThreads, Team};
