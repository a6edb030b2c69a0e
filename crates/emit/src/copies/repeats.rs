//! What repeats in the deals of a plan's copies, so that loops can write them.

use rankplan_model::plan::Deal;

/// A longer pattern is written out each time.
const LONGEST_PERIOD: usize = 256;

/// Deals that come so many `times` on the same nodes, each time on the next bindings.
#[derive(Clone, PartialEq)]
pub struct Turns {
    pub deals: Vec<Deal>,
    pub times: u32,
}

/// Turns that come so many `times`, each time `step` nodes further on.
pub struct Repeat {
    pub turns: Vec<Turns>,
    pub times: u32,
    pub step: u32,
}

impl Repeat {
    pub fn all(deals: Vec<Deal>) -> Vec<Self> {
        let is_next_turn = |run: &[Deal], at: usize, period: usize| {
            let first_binding = run[at].first_binding + run[at].ranks_each as usize;
            Deal { first_binding, ..run[at] } == run[at + period]
        };
        let turns =
            runs(&deals, is_next_turn).map(|(deals, times)| Turns { deals: deals.into(), times });
        let turns: Vec<_> = turns.collect();
        let is_further_on = |run: &[Turns], at: usize, period: usize| {
            let step = run[period].first_node().saturating_sub(run[0].first_node());
            step > 0
                && run[at].deals.iter().all(|deal| deal.first_node >= run[0].first_node())
                && run[at].moved(step) == run[at + period]
        };
        let mut next = 0;
        let repeats = runs(&turns, is_further_on).map(|(own, times)| {
            let second = turns.get(next + own.len()).filter(|_| times > 1);
            next += own.len() * times as usize;
            let step = second.map_or(0, |it| it.first_node() - own[0].first_node());
            Self { turns: own.into(), times, step }
        });
        repeats.collect()
    }
}

impl Turns {
    fn first_node(&self) -> u32 {
        self.deals[0].first_node
    }

    fn moved(&self, nodes: u32) -> Self {
        let moved = |deal: &Deal| Deal { first_node: deal.first_node + nodes, ..*deal };
        Self { deals: self.deals.iter().map(moved).collect(), times: self.times }
    }
}

/// Cuts `items` into patterns, each with how often it comes. `follows` says whether, in some items,
/// the one at a position comes again after a period.
fn runs<T>(
    mut items: &[T],
    follows: impl Fn(&[T], usize, usize) -> bool,
) -> impl Iterator<Item = (&[T], u32)> {
    std::iter::from_fn(move || {
        items.first()?;
        let times = |period: usize| {
            1 + (0..items.len() - period).take_while(|&at| follows(items, at, period)).count()
                / period
        };
        // Of the periods that save most, the shortest.
        let periods = (1..=(items.len() / 2).clamp(1, LONGEST_PERIOD)).rev();
        let (period, times) =
            periods.map(|it| (it, times(it))).max_by_key(|(it, n)| it * (n - 1))?;
        let pattern = &items[..period];
        items = &items[period * times..];
        Some((pattern, times as u32))
    })
}
