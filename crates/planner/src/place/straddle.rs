//! The layout with the fewest straddling ranks, for when none is clean.
//!
//! Straddling ranks can use any unit that a clean rank neither has nor needs to keep empty. So
//! the task is to make as many ranks clean as possible while wasting no more than the job can spare.

use std::ops::Add;

use itertools::Itertools;

use super::clean::{rank_from, sizes};
use super::cover::Covers;
use super::inventory::{Domain, Inventory, RankUnits};
use super::share::{Bin, share};

/// Needs `ranks * size` free units.
pub fn layout(inventory: &Inventory, size: usize, ranks: usize) -> Vec<RankUnits> {
    let tree = inventory.tree();
    let spare = tree.size() - ranks * size;
    let costs = costs(&tree, size);
    let clean = (0..costs.len().min(ranks + 1)).rfind(|&count| costs[count].waste <= spare);

    let mut placed = cheapest(inventory, &tree, size, clean.unwrap_or(0));
    let mut rest = inventory.clone();
    rest.take(&placed);
    pack(&rest.tree(), size, ranks - placed.len(), &mut placed);
    close_up(&tree, placed)
}

/// Less waste always wins; evenness breaks ties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    waste: usize,
    crowding: u64,
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { waste: self.waste + other.waste, crowding: self.crowding + other.crowding }
    }
}

/// The least cost of 0, 1, 2... clean ranks in a domain.
fn costs(domain: &Domain, size: usize) -> Vec<Cost> {
    part_costs(domain, size).iter().fold(vec![Cost::default()], |all, part| combine(&all, part))
}

/// The costs of each large part, and last those of the small parts together.
fn part_costs(domain: &Domain, size: usize) -> Vec<Vec<Cost>> {
    let (large, small) = domain.large_and_small_parts(size);
    let small = sizes(&small);
    let totals = Covers::of(&small, size).totals().into_iter().enumerate();
    let grouped = totals.map(|(ranks, total)| Cost { waste: total - ranks * size, crowding: 0 });

    let parts = large.iter().map(|part| (costs(part, size), part.size()));
    let parts = parts.chain([(grouped.collect(), small.iter().sum())]);
    // The sum of ranks squared over size is least when ranks follow size.
    let crowded = |(costs, units): (Vec<Cost>, usize)| {
        let weight = (1 << 24) / units.max(1) as u64;
        let counted = costs.into_iter().zip(0..);
        counted
            .map(|(cost, ranks)| cost + Cost { waste: 0, crowding: ranks * ranks * weight })
            .collect()
    };
    parts.map(crowded).collect()
}

fn combine(first: &[Cost], second: &[Cost]) -> Vec<Cost> {
    (0..first.len() + second.len() - 1).map(|ranks| best_split(first, second, ranks).0).collect()
}

/// The least cost of `ranks` in two places, and how many the first then takes: the most, on a tie.
fn best_split(first: &[Cost], second: &[Cost], ranks: usize) -> (Cost, usize) {
    let possible = (ranks + 1).saturating_sub(second.len())..first.len().min(ranks + 1);
    let priced = possible.rev().map(|share| (first[share] + second[ranks - share], share));
    priced.min_by_key(|&(cost, _)| cost).unwrap_or_default()
}

/// The clean ranks whose cost [`costs`] gave.
fn cheapest(
    inventory: &Inventory,
    domain: &Domain,
    size: usize,
    mut ranks: usize,
) -> Vec<RankUnits> {
    let (large, small) = domain.large_and_small_parts(size);
    let parts = part_costs(domain, size);
    let mut of_the_rest = vec![vec![Cost::default()]];
    for part in parts[1..].iter().rev() {
        of_the_rest.push(combine(part, &of_the_rest[of_the_rest.len() - 1]));
    }

    let mut placed = Vec::new();
    for ((part, own), rest) in large.iter().zip(&parts).zip(of_the_rest.iter().rev()) {
        let (_, share) = best_split(own, rest, ranks);
        placed.extend(cheapest(inventory, part, size, share));
        ranks -= share;
    }
    let groups = Covers::of(&sizes(&small), size).cheapest(ranks);
    placed.extend(
        groups.iter().map(|group| rank_from(inventory, group.iter().map(|&i| small[i]), size)),
    );
    placed
}

/// Adds `ranks` with no regard for edges, each as deep in the tree as it can be. Returns the
/// units left over.
fn pack(domain: &Domain, size: usize, ranks: usize, placed: &mut Vec<RankUnits>) -> Vec<usize> {
    if ranks == 0 {
        return domain.units.clone();
    }
    let bin = |part: &Domain| Bin { size: part.size(), least: 0, most: part.size() / size };
    let shares = share(ranks, &domain.parts.iter().map(bin).collect_vec());
    let parts = domain.parts.iter().zip(&shares);
    let mut left = parts.flat_map(|(part, &share)| pack(part, size, share, placed)).collect_vec();
    let crossing = ranks - shares.iter().sum::<usize>();
    placed.extend(left.drain(..crossing * size).chunks(size).into_iter().map(Iterator::collect));
    left
}

/// Reorders each domain so that a rank which crosses its edge lies at that edge.
fn close_up(tree: &Domain, ranks: Vec<RankUnits>) -> Vec<RankUnits> {
    let mut owners = vec![None; tree.span.end];
    for (index, rank) in ranks.iter().enumerate() {
        rank.iter().for_each(|&unit| owners[unit] = Some(index));
    }
    let mut moved = vec![Vec::new(); ranks.len()];
    for domain in tree.domains() {
        let place = |owner: Option<usize>| match owner.map(|index| ranks[index].as_slice()) {
            Some([first, ..]) if *first < domain.span.start => (0, *first),
            Some([first, .., last]) if *last >= domain.span.end => (3, *first),
            Some([first, ..]) => (1, *first),
            _ => (2, 0),
        };
        let units = domain.loose_units();
        let in_order = units.iter().map(|&unit| owners[unit]).sorted_by_key(|&owner| place(owner));
        for (owner, &unit) in in_order.zip(&units) {
            owner.into_iter().for_each(|index| moved[index].push(unit));
        }
    }
    moved.iter_mut().for_each(|rank| rank.sort_unstable());
    moved
}
