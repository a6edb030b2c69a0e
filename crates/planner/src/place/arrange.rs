//! The best layout that there is for ranks of one size.

use super::inventory::{Inventory, RankUnits, UnitSpan};
use super::{clean, straddle};

/// A clean layout; failing that the least straddling one; failing that one that shares units.
pub fn arrange(
    inventory: &Inventory,
    size: usize,
    ranks: usize,
    homes: &[UnitSpan],
) -> Vec<RankUnits> {
    if ranks * size <= inventory.free_count() {
        return clean::layout(inventory, size, ranks, homes)
            .unwrap_or_else(|| straddle::layout(inventory, size, ranks));
    }
    let mut places = arrange(inventory, size, clean::capacity(&inventory.tree(), size), &[]);
    places.sort();
    (0..ranks).map(|rank| places[rank * places.len() / ranks].clone()).collect()
}
