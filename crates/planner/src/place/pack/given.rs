//! Packs ranks onto nodes that are given, so that each of them has some.

use itertools::Itertools;

use super::{Demand, Mix, Size, node_count, within};

/// Nodes of one size that hold the same.
pub type Load = (Size, Mix);

/// `nodes` has sizes, and how many there are of each. Nothing if the ranks do not fit, or are too
/// few or too large to reach every node.
pub fn onto(demands: &[Demand], nodes: &[(Size, u32)]) -> Option<Vec<Load>> {
    let by_size = nodes.iter().copied().into_grouping_map().sum();
    let nodes = by_size.into_iter().filter(|&(_, count)| count > 0).sorted().collect_vec();
    let mut loads = match nodes[..] {
        [(size, count)] => {
            let mut mixes = within(demands, size, count)?;
            mixes.push(Mix { nodes: count - node_count(&mixes), counts: vec![0; demands.len()] });
            mixes.into_iter().map(|mix| (size, mix)).collect()
        }
        _ => onto_unequal(demands, &nodes)?,
    };
    loop {
        loads = joined(loads);
        let Some(empty) = loads.iter().position(|(_, mix)| mix.ranks() == 0) else {
            return Some(loads);
        };
        let chain = chain_of_donors(&loads, demands, empty, &mut vec![false; loads.len()])?;
        pass_along(&mut loads, demands, &chain);
    }
}

/// Makes the nodes equal: each is taken to be larger, and to hold a filler that leaves it its own
/// size. A filler takes more than half of a node, so no node has two.
fn onto_unequal(demands: &[Demand], nodes: &[(Size, u32)]) -> Option<Vec<Load>> {
    let most = |part: fn(&Size) -> usize| nodes.iter().map(|(size, _)| part(size)).max();
    let large = Size { units: 2 * most(|size| size.units)? + 1, gpus: most(|size| size.gpus)? };
    let fillers = nodes.iter().map(|&(size, ranks)| Demand { size: large.without(size, 1), ranks });
    let all = demands.iter().copied().chain(fillers).collect_vec();
    let load = |mut mix: Mix| {
        let filler = mix.counts.split_off(demands.len()).iter().position(|&count| count > 0)?;
        Some((nodes[filler].0, mix))
    };
    within(&all, large, nodes.iter().map(|(_, count)| count).sum())?.into_iter().map(load).collect()
}

/// Those with the first demand's ranks come first.
fn joined(loads: Vec<Load>) -> Vec<Load> {
    let used = loads.into_iter().filter(|(_, mix)| mix.nodes > 0);
    let alike = used.map(|(size, mix)| ((mix.counts, size), mix.nodes)).into_grouping_map().sum();
    let load = |((counts, size), nodes)| (size, Mix { nodes, counts });
    alike.into_iter().sorted().rev().map(load).collect()
}

/// A load with a rank to spare, then loads that can each take from the one before and give their
/// only rank to the next, and last `taker`.
fn chain_of_donors(
    loads: &[Load],
    demands: &[Demand],
    taker: usize,
    is_tried: &mut [bool],
) -> Option<Vec<usize>> {
    is_tried[taker] = true;
    let spared = |donor: usize| {
        let counts = half(&loads[donor].1, demands, loads[taker].0);
        counts.iter().zip(demands).map(|(&count, each)| count as usize * each.size.units).sum()
    };
    let donors = (0..loads.len()).map(|donor| (spared(donor), donor));
    let (rich, poor): (Vec<(usize, usize)>, _) =
        donors.filter(|&(units, _)| units > 0).partition(|&(_, donor)| loads[donor].1.ranks() > 1);
    let mut chain = match rich.into_iter().max() {
        Some((_, donor)) => vec![donor],
        None => poor.into_iter().find_map(|(_, donor)| {
            (!is_tried[donor]).then(|| chain_of_donors(loads, demands, donor, is_tried))?
        })?,
    };
    chain.push(taker);
    Some(chain)
}

/// Moves ranks down the chain, on as many nodes as its shortest link has.
fn pass_along(loads: &mut Vec<Load>, demands: &[Demand], chain: &[usize]) {
    let nodes = chain.iter().map(|&link| loads[link].1.nodes).min().unwrap_or(0);
    let mut changed = chain.iter().map(|&link| loads[link].clone()).collect_vec();
    for taker in (1..chain.len()).rev() {
        let given = half(&changed[taker - 1].1, demands, changed[taker].0);
        changed[taker - 1].1.counts.iter_mut().zip(&given).for_each(|(own, given)| *own -= given);
        changed[taker].1.counts = given;
    }
    chain.iter().for_each(|&link| loads[link].1.nodes -= nodes);
    loads.extend(changed.into_iter().map(|(size, mix)| (size, Mix { nodes, ..mix })));
}

/// Half of the mix's ranks, as far as `room` holds them. Odd ranks go and stay in turn, so one goes
/// if any fits, and one stays if there are two.
fn half(mix: &Mix, demands: &[Demand], mut room: Size) -> Vec<u32> {
    let mut takes_odd = true;
    let share = |(&count, demand): (&u32, &Demand)| {
        let most = room.holds(demand.size);
        let taken = most.min((count + u32::from(takes_odd)) / 2);
        takes_odd ^= most > 0 && count % 2 == 1;
        room = room.without(demand.size, taken);
        taken
    };
    mix.counts.iter().zip(demands).map(share).collect()
}
