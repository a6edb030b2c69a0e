//! `-c fill`: hands the other units of each domain to the ranks that are in it.

use itertools::Itertools;

use super::inventory::{Inventory, RankUnits};

/// Grows clean ranks without moving them between domains, so they stay clean.
pub fn fill(inventory: &Inventory, ranks: &[RankUnits]) -> Vec<RankUnits> {
    let tree = inventory.tree();
    let mut owners = vec![None; tree.span.end];
    for (index, rank) in ranks.iter().enumerate() {
        let claimed = inventory.claims(rank).into_iter().filter(|&unit| inventory.is_free(unit));
        claimed.chain(rank.iter().copied()).for_each(|unit| owners[unit] = Some(index));
    }

    let mut filled = vec![Vec::new(); ranks.len()];
    for domain in tree.domains() {
        let units = domain.loose_units();
        // Ranks grow within their own speed, unless that would leave a whole class idle.
        let by_class = units.iter().copied().into_group_map_by(|&unit| inventory.class(unit));
        let is_used = |pool: &Vec<usize>| pool.iter().any(|&unit| owners[unit].is_some());
        let pools = if by_class.values().all(is_used) {
            by_class.into_values().collect()
        } else {
            vec![units]
        };
        for pool in pools {
            let held = pool.iter().filter_map(|&unit| owners[unit]).counts();
            let idle = pool.len() - held.values().sum::<usize>();
            let mut units = pool.iter();
            for (turn, owner) in pool.iter().filter_map(|&unit| owners[unit]).unique().enumerate() {
                let extra = idle / held.len() + usize::from(turn < idle % held.len());
                filled[owner].extend(units.by_ref().take(held[&owner] + extra));
            }
        }
    }
    filled.iter_mut().for_each(|rank| rank.sort_unstable());
    filled
}
