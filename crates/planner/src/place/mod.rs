//! Our placement: exact, clean, near, largest, even and in order. `docs/placement.md` has the rules.
//!
//! The inner modules see a node as an [`inventory::Inventory`]: units numbered in logical order, and
//! domains as ranges of those numbers. They know nothing of levels, so cores, hardware threads
//! and GPUs are all placed by the same code.

mod arrange;
mod clean;
mod copies;
mod cover;
mod devices;
mod distribution;
mod error;
mod fill;
mod in_order;
mod inventory;
mod node_placer;
mod pack;
mod programs;
mod share;
mod straddle;
#[cfg(test)]
mod tests;
mod units;

pub use copies::place_copies;
pub use devices::{attach_devices, gpu_count};
pub use distribution::{LayoutCache, place, place_reusing};
pub use error::{PlaceError, RequestError};
pub use node_placer::{Capacities, reserved_cpus, size_of_ranks, stated_ranks};
