//! The largest job whose ranks are put in order.

/// Ordering takes memory for each rank, which planning does not.
pub const MAX_ORDERED_RANKS: u32 = 1 << 22;
