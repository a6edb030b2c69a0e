//! Which copy is where.

use rankplan_model::cpuset::RankSet;
use rankplan_model::plan::{NodeKind, Plan};

use crate::text::brief;

/// `copy 3`, or `copies 0-3`.
pub fn named(copies: &RankSet) -> String {
    format!("{} {}", if copies.len() == 1 { "copy" } else { "copies" }, brief(copies))
}

/// The copy of each of the plan's `ranks`.
pub fn of_ranks(plan: &Plan, ranks: &[u32]) -> Vec<u32> {
    let size = plan.ranks_per_copy();
    ranks.iter().map(|rank| rank / size).collect()
}

/// `copies 0-11, 4 on each node`: those that have ranks on nodes of this kind.
pub fn on(plan: &Plan, kind: &NodeKind) -> String {
    let here = (0..).zip(plan.parts_by_copy());
    let here = here.filter(|(_, parts)| parts.iter().any(|part| kind.nodes.contains(part.node)));
    let copies = named(&here.map(|(copy, _)| copy).collect());
    match kind.ranks.last().filter(|_| kind.nodes.len() > 1) {
        Some(last) => format!("{copies}, {} on each node", last.local_copy + 1),
        None => copies,
    }
}
