//! Groups small domains so that each group can hold one rank. This is bin covering.

use std::collections::BTreeMap;

use itertools::Itertools;

/// Positions in the list of sizes.
pub type Group = Vec<usize>;

/// The search has one state for each multiset of sizes. Real nodes have two or three sizes and
/// a few hundred states; past this limit, neighbours are grouped and the result may fall short.
const MAX_STATES: usize = 1 << 20;

/// Groups of neighbours, each just large enough.
pub fn in_order(sizes: &[usize], target: usize) -> Vec<Group> {
    replay(0..sizes.len(), sizes, target)
}

/// At least `wanted` groups of `target` or more, or else as many as there can be. Neighbours
/// are grouped whenever that is enough.
pub fn groups(sizes: &[usize], target: usize, wanted: usize) -> Vec<Group> {
    let neighbours = in_order(sizes, target);
    let upper_bound = sizes.iter().sum::<usize>() / target;
    if neighbours.len() >= wanted.min(upper_bound) || sizes.iter().all_equal() {
        return neighbours;
    }
    let covers = Covers::of(sizes, target);
    covers.cheapest(wanted.min(covers.totals().len() - 1))
}

fn replay(order: impl Iterator<Item = usize>, sizes: &[usize], target: usize) -> Vec<Group> {
    let (mut groups, mut open, mut held) = (Vec::new(), Vec::new(), 0);
    for item in order {
        open.push(item);
        held += sizes[item];
        if held >= target {
            groups.push(std::mem::take(&mut open));
            held = 0;
        }
    }
    groups
}

/// For each number of groups, the way to form them that ties up the least.
pub struct Covers<'a> {
    sizes: &'a [usize],
    target: usize,
    search: Option<Search>,
}

/// A state is a multiset of items, written as a number whose digits count each size.
struct Search {
    /// The items of each size, and the value of that digit.
    kinds: Vec<(Vec<usize>, usize)>,
    /// For each state, the kind that is best added last.
    last: Vec<u8>,
    /// For each number of groups, the least total and the state that has it.
    cheapest: Vec<(usize, usize)>,
}

impl<'a> Covers<'a> {
    pub fn of(sizes: &'a [usize], target: usize) -> Self {
        Self { sizes, target, search: Search::run(sizes, target) }
    }

    /// The least total size of 0, 1, 2... groups.
    pub fn totals(&self) -> Vec<usize> {
        if let Some(search) = &self.search {
            return search.cheapest.iter().map(|&(total, _)| total).collect();
        }
        let groups = in_order(self.sizes, self.target);
        let running = groups.iter().scan(0, |total, group| {
            *total += group.iter().map(|&item| self.sizes[item]).sum::<usize>();
            Some(*total)
        });
        [0].into_iter().chain(running).collect()
    }

    pub fn cheapest(&self, count: usize) -> Vec<Group> {
        let mut groups = match &self.search {
            Some(search) => replay(search.order(count).into_iter(), self.sizes, self.target),
            None => in_order(self.sizes, self.target),
        };
        groups.truncate(count);
        groups.iter_mut().for_each(|group| group.sort_unstable());
        groups
    }
}

impl Search {
    fn run(sizes: &[usize], target: usize) -> Option<Self> {
        let mut by_size: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        sizes
            .iter()
            .enumerate()
            .for_each(|(item, &size)| by_size.entry(size).or_default().push(item));
        let (mut kinds, mut states) = (Vec::new(), 1_usize);
        for items in by_size.into_values() {
            let digit = states;
            states = states.checked_mul(items.len() + 1).filter(|&states| states <= MAX_STATES)?;
            kinds.push((items, digit));
        }

        // More finished groups always beat a fuller open one, so each state keeps one best.
        let mut best = vec![(0, 0); states];
        let mut search = Self { kinds, last: vec![0; states], cheapest: vec![(0, 0)] };
        for state in 1..states {
            let mut total = 0;
            for (kind, (items, digit)) in search.kinds.iter().enumerate() {
                let (size, taken) = (sizes[items[0]], state / digit % (items.len() + 1));
                total += size * taken;
                if taken > 0 {
                    let (done, open) = best[state - digit];
                    let next =
                        if open + size >= target { (done + 1, 0) } else { (done, open + size) };
                    if next > best[state] {
                        (best[state], search.last[state]) = (next, kind as u8);
                    }
                }
            }
            match search.cheapest.get_mut(best[state].0) {
                Some(known) => *known = (total, state).min(*known),
                None => search.cheapest.push((total, state)),
            }
        }
        Some(search)
    }

    /// The items of the cheapest `count` groups, one group after another.
    fn order(&self, count: usize) -> Vec<usize> {
        let mut state = self.cheapest[count].1;
        let mut order = Vec::new();
        while state > 0 {
            let (items, digit) = &self.kinds[usize::from(self.last[state])];
            order.push(items[state / digit % (items.len() + 1) - 1]);
            state -= digit;
        }
        order.reverse();
        order
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_and_small_domains_pair_up_when_neighbours_would_waste_too_much() {
        let sizes = [8, 8, 4, 4];
        assert_eq!(groups(&sizes, 12, 1), [[0, 1]]);
        assert_eq!(groups(&sizes, 12, 2), [[0, 2], [1, 3]]);
    }
}
