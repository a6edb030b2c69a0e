//! The plan: which CPUs and devices each rank gets. It is all that placement and import hand on.
//!
//! Nodes that are alike share one [`Layout`], so a million ranks cost about what one node costs.

mod copies;
mod layout;
mod lookup;
mod misfit;
mod model;
mod order;
mod saved;
mod seats;
#[cfg(test)]
mod tests;
mod usage;

pub use copies::{COPY_PLACEHOLDER, COPY_VARIABLE, CopyPlan, copies_named};
pub use layout::{Binding, Layout, Machine};
pub use lookup::{BindingLookup, PackedNumbers};
pub use misfit::Misfit;
pub use model::{NodeKind, NodeRun, Plan};
pub use order::{Axis, Block, Grid, OrderError, Position, RankOrder, Turn};
pub use saved::{SavedPlan, SavedPlanError};
pub use seats::{Deal, Seat};
