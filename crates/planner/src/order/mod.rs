//! Numbers the ranks so that those which talk to each other are side by side.
//!
//! Only the plan's order changes. Every node keeps its layout, and so every domain its count of ranks.

mod comparison;
mod domains;
mod orderer;
mod spread;

pub use comparison::{Comparison, JobTraffic};
pub(crate) use orderer::Orderer;
pub use spread::{Portion, Spread};
