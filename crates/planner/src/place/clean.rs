//! Clean layouts: each rank lies inside one domain, or has every domain it touches to itself.
//!
//! A clean rank belongs to the smallest domain that holds it, and owns the parts of that domain
//! which it touches. So a domain holds the ranks of its large parts, and one more for each group
//! of small parts that together are large enough.

use std::cmp::Reverse;

use itertools::Itertools;

use super::cover;
use super::inventory::{Domain, Inventory, RankUnits, UnitSpan};
use super::share::{Bin, share};

/// The most ranks of `size` units that have a clean layout.
pub fn capacity(domain: &Domain, size: usize) -> usize {
    if size == 1 || domain.size() < size {
        return domain.size() / size;
    }
    let (large, small) = domain.large_and_small_parts(size);
    let inside: usize = large.iter().map(|part| capacity(part, size)).sum();
    inside + cover::groups(&sizes(&small), size, usize::MAX).len()
}

/// The largest size at which `ranks` have a clean layout with a rank inside each of `homes`.
pub fn largest_size(tree: &Domain, ranks: usize, homes: &[UnitSpan]) -> usize {
    let wanted = tree.domains().into_iter().map(|domain| (domain, domain.holds(homes)));
    // A domain with fewer units than guests cannot keep them at any size.
    let wanted = wanted.filter(|&(domain, guests)| (1..=domain.size()).contains(&guests));
    let wanted = wanted.chain([(tree, ranks)]).collect_vec();
    // Taking a unit from every rank keeps a layout clean, so the sizes that work are 1 to some limit.
    let sizes = (2..=tree.size() / ranks).collect_vec();
    1 + sizes.partition_point(|&size| wanted.iter().all(|&(domain, n)| capacity(domain, size) >= n))
}

/// A clean layout, if there is one. As many ranks as can lie inside `homes` do.
pub fn layout(
    inventory: &Inventory,
    size: usize,
    ranks: usize,
    homes: &[UnitSpan],
) -> Option<Vec<RankUnits>> {
    let spreader = Spreader { inventory, size, homes };
    let tree = inventory.tree();
    let is_drawn_somewhere = homes.iter().any(|home| *home != tree.span);
    let by_speed = (inventory.class_count() > 1 && !is_drawn_somewhere)
        .then(|| fast_first(inventory, size, ranks));
    by_speed
        .flatten()
        .or_else(|| (capacity(&tree, size) >= ranks).then(|| spreader.spread(&tree, ranks)))
}

/// Fills each speed class in turn, and then mixes what is left. Fails where that loses a rank.
fn fast_first(inventory: &Inventory, size: usize, ranks: usize) -> Option<Vec<RankUnits>> {
    let mut inventory = inventory.clone();
    let mut placed = Vec::new();
    for class in (0..inventory.class_count()).map(Some).chain([None]) {
        let tree =
            inventory.only(|unit| class.is_none_or(|class| inventory.class(unit) == class)).tree();
        let count = capacity(&tree, size).min(ranks - placed.len());
        let more = Spreader { inventory: &inventory, size, homes: &[] }.spread(&tree, count);
        inventory.take(&more);
        placed.extend(more);
    }
    (placed.len() == ranks).then_some(placed)
}

pub fn sizes(parts: &[&Domain]) -> Vec<usize> {
    parts.iter().map(|part| part.size()).collect()
}

/// One rank out of parts that it has to itself: their fastest units, in order.
pub fn rank_from<'a>(
    inventory: &Inventory,
    parts: impl Iterator<Item = &'a Domain>,
    size: usize,
) -> RankUnits {
    let units = parts.flat_map(|part| part.units.iter().copied());
    units
        .sorted_by_key(|&unit| (inventory.class(unit), unit))
        .take(size)
        .sorted_unstable()
        .collect()
}

struct Spreader<'a> {
    inventory: &'a Inventory,
    size: usize,
    homes: &'a [UnitSpan],
}

impl Spreader<'_> {
    /// Spreads `ranks`, which must fit, from the top down.
    fn spread(&self, domain: &Domain, ranks: usize) -> Vec<RankUnits> {
        if ranks == 0 {
            return Vec::new();
        }
        if domain.is_unit() {
            return vec![domain.units.clone()];
        }
        if domain.parts.iter().all(Domain::is_unit) {
            let fastest_first =
                domain.units.iter().sorted_by_key(|&&unit| self.inventory.class(unit));
            let units = fastest_first.copied().collect_vec();
            return units
                .chunks(self.size)
                .take(ranks)
                .map(|rank| rank.iter().copied().sorted().collect())
                .collect();
        }
        let (large, small) = domain.large_and_small_parts(self.size);
        let bin = |parts: &[&Domain], most: usize| Bin {
            size: sizes(parts).iter().sum(),
            least: most.min(self.guests(parts.iter().copied())),
            most,
        };
        let mut bins =
            large.iter().map(|&part| bin(&[part], capacity(part, self.size))).collect_vec();
        bins.push(bin(&small, cover::groups(&sizes(&small), self.size, usize::MAX).len()));

        let shares = share(ranks, &bins);
        let inside = large.iter().zip(&shares).flat_map(|(part, &share)| self.spread(part, share));
        inside.chain(self.spanning(&small, shares[large.len()])).collect()
    }

    /// Ranks that each own a group of small parts.
    fn spanning(&self, small: &[&Domain], ranks: usize) -> Vec<RankUnits> {
        let groups = cover::groups(&sizes(small), self.size, ranks);
        let members = groups.iter().map(|group| group.iter().map(|&member| small[member]));
        let wanted_first = members.sorted_by_key(|parts| Reverse(self.guests(parts.clone())));
        wanted_first.take(ranks).map(|parts| rank_from(self.inventory, parts, self.size)).collect()
    }

    fn guests<'d>(&self, parts: impl Iterator<Item = &'d Domain>) -> usize {
        parts.map(|part| part.holds(self.homes)).sum()
    }
}
