//! Packs ranks of several sizes onto the fewest nodes, which is the cutting-stock problem.
//!
//! The fractional optimum says what nearly all nodes hold, and how few can do. A search packs the
//! few ranks that are left, so a million ranks cost what a hundred do.

mod demand;
mod fractional;
mod given;
mod search;

use std::cmp::Reverse;

use fractional::Optimum;
use itertools::Itertools;
use search::Search;

pub use demand::{Demand, Mix, Size};
pub use given::onto;

/// How many nodes of each fractional mix the search may pack anew, in the order tried.
const REPACKED_NODES: [u32; 5] = [0, 1, 2, 4, 8];

fn node_count(mixes: &[Mix]) -> u32 {
    mixes.iter().map(|mix| mix.nodes).sum()
}

/// Nothing if a rank is larger than a node.
pub fn fewest_nodes(demands: &[Demand], node: Size) -> Option<u32> {
    Some(node_count(&within(demands, node, u32::MAX)?))
}

/// The ranks on the fewest nodes, unless those are more than `limit`.
fn within(demands: &[Demand], node: Size, limit: u32) -> Option<Vec<Mix>> {
    if demands.iter().any(|demand| node.holds(demand.size) == 0) {
        return None;
    }
    let by_size = demands.iter().map(|demand| (demand.size, demand.ranks)).into_grouping_map();
    let merged = by_size.sum().into_iter().map(|(size, ranks)| Demand { size, ranks });
    let merged = merged.sorted_by_key(|demand| Reverse(demand.size)).collect_vec();
    let mixes = hand_out(pack(&merged, node, limit), &merged, demands);
    (node_count(&mixes) <= limit).then_some(mixes)
}

/// The mixes may have places to spare. No search is made for more nodes than `limit`.
fn pack(demands: &[Demand], node: Size, limit: u32) -> Vec<Mix> {
    let optimum = Optimum::of(demands, node);
    let rounded = |round: &dyn Fn(f64) -> u32| {
        let mixes = optimum.mixes.iter();
        mixes
            .map(|(nodes, counts)| Mix { nodes: round(*nodes), counts: counts.clone() })
            .collect_vec()
    };
    let complete = |mut mixes: Vec<Mix>, most: u32| {
        let rest = Search::new(demands, node, &optimum.prices)
            .pack(unplaced(demands, &mixes), most.checked_sub(node_count(&mixes))?)?;
        mixes.extend(rest.into_iter().map(|counts| Mix { nodes: 1, counts }));
        Some(mixes)
    };
    let mut generous = rounded(&|nodes| nodes.ceil() as u32);
    // Rounding errors must not lose a rank.
    for (index, left) in unplaced(demands, &generous).into_iter().enumerate() {
        let mut counts = vec![0; demands.len()];
        counts[index] = node.holds(demands[index].size);
        generous.push(Mix { nodes: left.div_ceil(counts[index]), counts });
    }
    let counts = (optimum.least_nodes..node_count(&generous)).take_while(|&nodes| nodes <= limit);
    let mut attempts = counts.cartesian_product(REPACKED_NODES);
    let tighter = attempts.find_map(|(most, repacked)| {
        complete(rounded(&|nodes| (nodes as u32).saturating_sub(repacked)), most)
    });
    tighter.unwrap_or(generous)
}

fn unplaced(demands: &[Demand], mixes: &[Mix]) -> Vec<u32> {
    let left = |(index, demand): (usize, &Demand)| {
        let places = mixes.iter().map(|mix| mix.nodes.saturating_mul(mix.counts[index]));
        places.fold(demand.ranks, u32::saturating_sub)
    };
    demands.iter().enumerate().map(left).collect()
}

/// Gives each of `demands` its ranks from the places that `mixes` have for the `merged` sizes.
fn hand_out(mixes: Vec<Mix>, merged: &[Demand], demands: &[Demand]) -> Vec<Mix> {
    let mut groups = mixes.into_iter().map(|places| (places, Vec::new())).collect_vec();
    for demand in demands {
        let size = merged.iter().take_while(|other| other.size != demand.size).count();
        let mut left = demand.ranks;
        let divide = |(places, taken): (Mix, Vec<u32>)| {
            let each = places.counts[size];
            let full = left.checked_div(each).unwrap_or(u32::MAX).min(places.nodes);
            left -= full * each;
            let short = u32::from(full < places.nodes && left > 0);
            let last = if short == 1 { std::mem::take(&mut left) } else { 0 };
            [(full, each), (short, last), (places.nodes - full - short, 0)].map(|(nodes, ranks)| {
                let mut counts = places.counts.clone();
                counts[size] -= ranks;
                (Mix { nodes, counts }, [&taken[..], &[ranks]].concat())
            })
        };
        groups = groups.into_iter().flat_map(divide).filter(|(mix, _)| mix.nodes > 0).collect();
    }
    let mixes = groups.into_iter().map(|(places, counts)| Mix { nodes: places.nodes, counts });
    mixes.filter(|mix| mix.ranks() > 0).collect()
}
