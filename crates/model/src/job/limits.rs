//! The largest job that rankplan plans.

/// Ten times the ranks of the largest jobs.
pub const MAX_RANKS: u32 = 100_000_000;
/// Open MPI numbers the ranks of a node with 16 bits.
pub const MAX_RANKS_PER_NODE: u32 = 65_535;
/// Far more than the slices of any node's GPUs.
pub const MAX_NODE_GPUS: u32 = 1024;
pub const MAX_NODES: u32 = 4_000_000;
/// Each copy has a launcher of its own, and all of those run on one host.
pub const MAX_COPIES: u32 = 10_000;
