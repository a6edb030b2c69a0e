//! Jobs of several programs that share their nodes.

use std::cmp::Reverse;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::job::{Job, MAX_NODES, MAX_RANKS, MAX_RANKS_PER_NODE, NodeGroup};
use rankplan_model::plan::{Binding, Block, Layout, Machine, Misfit, NodeRun, Plan, RankOrder};

use super::arrange::arrange;
use super::clean;
use super::devices::{GpuShares, attach_nics, gpu_count};
use super::error::{PlaceError, RequestError};
use super::in_order::InOrder;
use super::inventory::RankUnits;
use super::node_placer::NodePlacer;
use super::pack::{self, Demand, Mix, Size};

/// Ranks are numbered program by program.
pub fn place(job: &Job, machines: &[Rc<Machine>]) -> Result<Plan, PlaceError> {
    let ranks: u64 = job.options.program.iter().map(|program| u64::from(program.ranks)).sum();
    if ranks > MAX_RANKS.into() {
        return Err(RequestError::TooLarge.into());
    }
    let (ranks, programs) = (ranks as u32, demands(job));
    let kinds: Vec<NodePlacer> = machines
        .iter()
        .zip(&job.groups)
        .map(|(machine, group)| NodePlacer::new(machine, &group.shape))
        .try_collect()?;
    let rooms = kinds.iter().map(|node| room(node, &programs)).collect_vec();
    let fewest = || pack::fewest_nodes(&programs, rooms[0]);
    let fits = |node: &NodePlacer, mixes: &[Mix]| {
        mixes.iter().all(|mix| shortage(node, &programs, &mix.counts).is_none())
    };
    let dealing = InOrder::of(job);
    let fewest_dealt = || dealing?.fewest_nodes(&programs, rooms[0], fewest()?);
    let groups = node_counts(job, ranks, || fewest_dealt().or_else(fewest));
    let nodes = groups.iter().copied().fold(0, u32::saturating_add);
    if nodes > ranks {
        return Err(RequestError::EmptyNodes { ranks, nodes, filled: ranks }.into());
    }
    if nodes > MAX_NODES || ranks.div_ceil(nodes) > MAX_RANKS_PER_NODE {
        return Err(RequestError::TooLarge.into());
    }

    let by_group =
        |mut all: Vec<Mix>| groups.iter().map(|&nodes| take(&mut all, nodes)).collect_vec();
    let all_fit =
        |mixes: &Vec<Vec<Mix>>| kinds.iter().zip(mixes).all(|(node, own)| fits(node, own));
    let dealt = dealing.into_iter().flat_map(|dealing| dealing.onto(&programs, nodes));
    let even = by_group(spread_evenly(&programs, nodes));
    let packed = || {
        let given = rooms.iter().copied().zip(groups.iter().copied()).collect_vec();
        let mut by_room = pack::onto(&programs, &given)?.into_iter().into_group_map();
        let own = |&(room, nodes): &(Size, u32)| take(by_room.entry(room).or_default(), nodes);
        Some(given.iter().map(own).collect())
    };
    let found = dealt.map(by_group).chain([even.clone()]).find(all_fit).or_else(packed);
    let is_held = |program: &Demand| rooms.iter().any(|room| room.holds(program.size) > 0);
    // On one node, or for a rank that no node holds, the even spread says what is lacking.
    if found.is_none() && nodes > 1 && programs.iter().all(is_held) {
        let needed = rooms.iter().all_equal().then(|| fewest_dealt().or_else(fewest)).flatten();
        return Err(Misfit::Nodes { needed, given: nodes }.into());
    }
    let mixes = found.unwrap_or(even);

    let mut plan = Plan {
        machines: machines.into(),
        layouts: vec![],
        nodes: vec![],
        order: RankOrder::default(),
        copies: 1,
    };
    for (machine, (node, mixes)) in kinds.iter().zip(&mixes).enumerate() {
        for mix in mixes {
            let ranks = bindings(node, &programs, &mix.counts)?;
            let run =
                NodeRun { count: mix.nodes, layout: plan.layouts.len(), ranks: ranks.len() as u32 };
            let (reserved, unit) = (node.units.reserved.clone(), node.units.unit);
            plan.layouts.push(Layout { machine, reserved, unit, ranks });
            plan.push_nodes(run);
        }
    }
    let mut blocks = Vec::new();
    for program in 0..programs.len() {
        let mut first_node = 0;
        for Mix { nodes, counts } in mixes.iter().flatten() {
            let block = Block { first_node, nodes: *nodes, ranks_each: counts[program], repeat: 1 };
            blocks.extend((block.ranks_each > 0).then_some(block));
            first_node += nodes;
        }
    }
    Ok(Plan { order: RankOrder::from_blocks(blocks), ..plan })
}

/// The nodes of each group: as many as it states, else its hosts while there are ranks for them.
fn node_counts(job: &Job, ranks: u32, fewest: impl Fn() -> Option<u32>) -> Vec<u32> {
    let mut left = ranks;
    let count = |group: &NodeGroup| {
        let nodes = group.options.nodes.unwrap_or_else(|| match group.hosts.len() {
            0 if job.groups.len() > 1 => 1,
            // With a node to each rank, only a rank that no node can hold is short of anything.
            0 => fewest().unwrap_or(ranks.min(MAX_NODES)),
            hosts => left.min(hosts as u32),
        });
        left = left.saturating_sub(nodes);
        nodes
    };
    job.groups.iter().map(count).collect()
}

/// Removes the first `nodes` nodes from `mixes`.
fn take(mixes: &mut [Mix], mut nodes: u32) -> Vec<Mix> {
    let part = |mix: &mut Mix| {
        let taken = nodes.min(mix.nodes);
        (nodes, mix.nodes) = (nodes - taken, mix.nodes - taken);
        (taken > 0).then(|| Mix { nodes: taken, counts: mix.counts.clone() })
    };
    mixes.iter_mut().filter_map(part).collect()
}

fn demands(job: &Job) -> Vec<Demand> {
    let asked = job.options.program.iter().map(|program| {
        let gpus = program.gpus_per_rank.unwrap_or(0) as usize;
        Demand { size: Size { units: program.cores_per_rank as usize, gpus }, ranks: program.ranks }
    });
    asked.collect()
}

/// Without the GPUs if nobody wants any, which makes packing cheaper.
fn room(node: &NodePlacer, programs: &[Demand]) -> Size {
    let has_users = programs.iter().any(|program| program.size.gpus > 0);
    let gpus = if has_users { gpu_count(node.units.topology, node.shape.gpu_tiles) } else { 0 };
    Size { units: node.units.len(), gpus }
}

/// Deals each program's ranks round the nodes, from where the last one's ended. The largest ranks
/// go first, so the small ones fill the gaps.
fn spread_evenly(programs: &[Demand], nodes: u32) -> Vec<Mix> {
    let (mut starts, mut end) = (vec![0; programs.len()], 0);
    for index in (0..programs.len()).sorted_by_key(|&index| Reverse(programs[index].size.units)) {
        (starts[index], end) = (end, (end + programs[index].ranks) % nodes);
    }
    let counts = |node: u32| {
        let on_node = |(Demand { ranks, .. }, start): (&Demand, &u32)| {
            ranks / nodes + u32::from((node + nodes - start) % nodes < ranks % nodes)
        };
        programs.iter().zip(&starts).map(on_node).collect()
    };
    let borders = starts.iter().copied().chain([end, nodes]).sorted().dedup();
    let mix = |(first, end)| Mix { nodes: end - first, counts: counts(first) };
    borders.tuple_windows().map(mix).collect()
}

fn shortage(node: &NodePlacer, programs: &[Demand], counts: &[u32]) -> Option<Misfit> {
    let total = |each: fn(Size) -> usize| -> u64 {
        programs
            .iter()
            .zip(counts)
            .map(|(program, &ranks)| each(program.size) as u64 * u64::from(ranks))
            .sum()
    };
    let room = room(node, programs);
    let (asked, available) = (total(|size| size.units), room.units as u64);
    if asked > available {
        return Some(Misfit::Programs { asked, unit: node.units.unit, available });
    }
    let (asked, available) = (total(|size| size.gpus), room.gpus as u64);
    (asked > available).then_some(Misfit::Gpus { asked, available })
}

fn bindings(
    node: &NodePlacer,
    programs: &[Demand],
    counts: &[u32],
) -> Result<Vec<Binding>, Misfit> {
    if let Some(misfit) = shortage(node, programs, counts) {
        return Err(misfit);
    }
    // Large ranks are the harder to fit, and ranks with GPUs have places to be.
    let by_need = (0..programs.len())
        .sorted_by_key(|&p| Reverse((programs[p].size.gpus > 0, programs[p].size.units)));
    let by_need = by_need.filter(|&program| counts[program] > 0).collect_vec();
    let attempts = [Packing::Spread, Packing::Tight]
        .map(|packing| attempt(node, programs, counts, &by_need, packing));
    let best = attempts.into_iter().min_by_key(|(unclean, _)| *unclean);
    let mut ranks = best.map(|(_, ranks)| ranks).unwrap_or_default();
    ranks.sort_by_key(|rank| rank.program);
    attach_nics(node.units.topology, &mut ranks);
    Ok(ranks)
}

#[derive(Clone, Copy, PartialEq)]
enum Packing {
    Spread,
    /// Each program takes the first domains that hold it, which leaves the next one whole domains.
    Tight,
}

/// Places the programs one after another, and counts the ranks that may not be clean.
fn attempt(
    node: &NodePlacer,
    programs: &[Demand],
    counts: &[u32],
    turns: &[usize],
    packing: Packing,
) -> (usize, Vec<Binding>) {
    let mut inventory = node.units.inventory(None);
    let mut unclaimed = inventory.clone();
    let (mut unclean, mut all) = (0, Vec::<Binding>::new());
    for &index in turns {
        let (Size { units: size, gpus }, count) = (programs[index].size, counts[index] as usize);
        let taken = all.iter().flat_map(|rank| rank.gpus.iter().copied()).collect_vec();
        let offer = (gpus > 0).then(|| {
            GpuShares::unshared(
                node.units.topology,
                &node.units.reserved,
                node.shape.gpu_tiles,
                gpus,
                count,
                &taken,
            )
        });
        let homes = offer.as_ref().map(|offer| offer.homes(&node.units)).unwrap_or_default();

        let first_units = |end: usize| inventory.only(|unit| unit < end);
        let ends = (0..node.units.len()).collect_vec();
        let end = match packing {
            Packing::Tight if homes.is_empty() => {
                ends.partition_point(|&end| clean::capacity(&first_units(end).tree(), size) < count)
            }
            _ => node.units.len(),
        };
        let mut ranks: Vec<RankUnits> = clean::layout(&first_units(end), size, count, &homes)
            .unwrap_or_else(|| {
                unclean += count;
                arrange(&unclaimed, size, count, &homes)
            });
        ranks.sort();
        inventory.take(&ranks);
        unclaimed.take_units(&ranks);

        let mut placed = ranks
            .iter()
            .map(|rank| Binding { program: index, ..node.units.binding(rank) })
            .collect_vec();
        offer.iter().for_each(|offer| offer.attach(&mut placed));
        all.extend(placed);
    }
    (unclean, all)
}
