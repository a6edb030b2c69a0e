//! Cray MPICH's own numbering of a launcher's tasks.

use rankplan_model::source::Environment;

pub const REORDER_METHOD: &str = "MPICH_RANK_REORDER_METHOD";

/// Method 1 keeps the launcher's order.
pub fn is_renumbered(environment: &Environment) -> bool {
    environment.get(REORDER_METHOD).is_some_and(|method| method.known().ok() != Some("1"))
}
