//! Deals a job's ranks to its nodes.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::job::{Job, MAX_NODES, MAX_RANKS, MAX_RANKS_PER_NODE, NodeGroup};
use rankplan_model::plan::{Block, Layout, Machine, Misfit, NodeRun, Plan, RankOrder};

use super::error::{PlaceError, RequestError};
use super::node_placer::NodePlacer;
use super::programs;

/// Nodes in a row that belong to one group and are alike so far.
#[derive(Clone, Copy, Debug)]
struct Stretch {
    group: usize,
    nodes: u32,
    /// First the most that each can take, and in the end what each does take.
    ranks: u32,
}

/// What one node of a group can hold.
struct Room {
    stated: Option<u32>,
    most: u32,
    /// What it gets when the job names no count at all.
    usual: u32,
}

/// What placing a job has worked out about its nodes, which holds at any number of them.
#[derive(Default)]
pub struct LayoutCache {
    rooms: Vec<Room>,
    /// By node group and number of ranks.
    known: HashMap<(usize, u32), Layout>,
}

/// Plans `job`, whose groups have `machines` in the same order.
pub fn place(job: &Job, machines: &[Rc<Machine>]) -> Result<Plan, PlaceError> {
    place_reusing(job, machines, &mut LayoutCache::default())
}

/// `layouts` must come from the same job, at whatever node count.
pub fn place_reusing(
    job: &Job,
    machines: &[Rc<Machine>],
    layouts: &mut LayoutCache,
) -> Result<Plan, PlaceError> {
    let node = |group: usize| NodePlacer::new(&machines[group], &job.groups[group].shape);
    if !job.options.program.is_empty() {
        return programs::place(job, machines);
    }
    let LayoutCache { rooms, known } = layouts;
    if rooms.is_empty() {
        *rooms = (0..job.groups.len()).map(|group| Room::of(&node(group)?)).try_collect()?;
    }
    let stretches = deal(job, rooms)?;
    let total: u64 = stretches.iter().map(|s| u64::from(s.nodes) * u64::from(s.ranks)).sum();
    if total > MAX_RANKS.into() {
        return Err(RequestError::TooLarge.into());
    }

    let mut plan = Plan {
        machines: machines.into(),
        layouts: vec![],
        nodes: vec![],
        order: RankOrder::default(),
        copies: 1,
    };
    for (group, room) in rooms.iter().enumerate() {
        // A short node uses the first ranks of the one layout, since srun has one mask list for all.
        let dealt =
            stretches.iter().filter(|stretch| stretch.group == group).map(|s| s.ranks).max();
        let ranks = room.stated.or(dealt).unwrap_or(1);
        if ranks > MAX_RANKS_PER_NODE {
            return Err(RequestError::TooLarge.into());
        }
        let layout = match known.entry((group, ranks)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let node = node(group)?;
                let (ranks, unit) = (node.bindings(ranks as usize)?, node.units.unit);
                unknown.insert(Layout {
                    machine: group,
                    reserved: node.units.reserved,
                    unit,
                    ranks,
                })
            }
        };
        plan.layouts.push(layout.clone());
    }
    let (mut blocks, mut first_node) = (Vec::new(), 0);
    for Stretch { group, nodes, ranks } in stretches {
        blocks.push(Block { first_node, nodes, ranks_each: ranks, repeat: 1 });
        plan.push_nodes(NodeRun { count: nodes, layout: group, ranks });
        first_node += nodes;
    }
    Ok(Plan { order: RankOrder::from_blocks(blocks), ..plan })
}

impl Room {
    fn of(node: &NodePlacer) -> Result<Self, RequestError> {
        // Where not even one rank fits, laying out one says why.
        let capacity = node.capacity();
        Ok(Self {
            stated: node.stated_ranks()?,
            most: capacity.most.max(1),
            usual: capacity.clean.max(1),
        })
    }
}

/// The ranks of each node.
fn deal(job: &Job, rooms: &[Room]) -> Result<Vec<Stretch>, PlaceError> {
    let mut stretches = Vec::new();
    for (index, (group, room)) in job.groups.iter().zip(rooms).enumerate() {
        let nodes = node_count(job, group, room);
        if nodes > MAX_NODES {
            return Err(RequestError::TooLarge.into());
        }
        let listed = group.hosts.iter().take(nodes as usize).map(|host| host.slots);
        let unlisted = nodes.saturating_sub(group.hosts.len() as u32);
        let runs = listed.dedup_with_count().map(|(count, slots)| (count as u32, slots));
        for (nodes, slots) in runs.chain((unlisted > 0).then_some((unlisted, None))) {
            stretches.push(Stretch { group: index, nodes, ranks: limit(job, group, room, slots)? });
        }
    }
    let Some(ranks) = job.ranks else { return Ok(stretches) };

    let nodes = stretches.iter().map(|stretch| stretch.nodes).sum();
    let room = room_below(&stretches, u32::MAX);
    let dealt = if rooms.iter().all(|room| room.stated.is_some()) {
        if u64::from(ranks) > room {
            return Err(RequestError::TooManyRanks { ranks, nodes, room }.into());
        }
        fill_in_order(&stretches, ranks)
    } else {
        if u64::from(ranks) > room {
            lift_limits(job, rooms, &mut stretches, ranks)?;
        }
        spread(&stretches, ranks)
    };
    let dealt =
        dealt.into_iter().filter(|stretch| stretch.nodes > 0 && stretch.ranks > 0).collect_vec();
    match dealt.iter().map(|stretch| stretch.nodes).sum() {
        filled if filled < nodes => Err(RequestError::EmptyNodes { ranks, nodes, filled }.into()),
        _ => Ok(dealt),
    }
}

fn node_count(job: &Job, group: &NodeGroup, room: &Room) -> u32 {
    let hosts = group.hosts.len() as u32;
    let only_group_ranks = job.ranks.filter(|_| job.groups.len() == 1);
    let Some(ranks) = only_group_ranks.filter(|_| group.options.nodes.is_none()) else {
        return group.options.nodes.unwrap_or(hosts.max(1));
    };
    let fewest = match room.stated {
        Some(each) => ranks.div_ceil(each),
        None if group.shape.oversubscribe => 1,
        None => ranks.div_ceil(room.most),
    };
    // Like srun, a job with no count per node spreads over all the hosts it has.
    let wanted = if room.stated.is_some() { fewest } else { fewest.max(hosts.min(ranks)) };
    if hosts == 0 || job.hosts_are_allocated { wanted } else { wanted.min(hosts) }
}

/// The most ranks that a node may get, or all that it gets when the job has no total.
fn limit(job: &Job, group: &NodeGroup, room: &Room, slots: Option<u32>) -> Result<u32, Misfit> {
    let binding_slots = slots.filter(|_| !job.hosts_are_allocated && !group.shape.oversubscribe);
    Ok(match (room.stated, binding_slots) {
        (Some(ranks), Some(slots)) if ranks > slots => {
            return Err(Misfit::HostSlots {
                ranks: ranks.into(),
                slots: slots.into(),
                whose: "a host",
            });
        }
        (Some(ranks), _) => ranks,
        (None, _) if job.ranks.is_some() => binding_slots.unwrap_or(u32::MAX).min(room.most),
        (None, _) => slots.unwrap_or(u32::MAX).min(room.usual),
    })
}

/// For more ranks than there is room: the layout then shares cores, or says what it lacks.
fn lift_limits(
    job: &Job,
    rooms: &[Room],
    stretches: &mut [Stretch],
    ranks: u32,
) -> Result<(), Misfit> {
    let strict =
        job.groups.iter().filter(|group| !job.hosts_are_allocated && !group.shape.oversubscribe);
    let slots = strict.flat_map(|group| &group.hosts).map(|host| host.slots.map(u64::from));
    if let Some(slots) =
        slots.sum::<Option<u64>>().filter(|slots| (1..ranks.into()).contains(slots))
    {
        return Err(Misfit::HostSlots { ranks: ranks.into(), slots, whose: "hosts" });
    }
    let open = stretches.iter_mut().filter(|stretch| rooms[stretch.group].stated.is_none());
    open.for_each(|stretch| stretch.ranks = u32::MAX);
    Ok(())
}

/// The ranks that fit if no node takes more than `level`.
fn room_below(stretches: &[Stretch], level: u32) -> u64 {
    stretches.iter().map(|s| u64::from(s.nodes) * u64::from(s.ranks.min(level))).sum()
}

/// 35 ranks at 16 a node: 16/16/3.
fn fill_in_order(stretches: &[Stretch], mut left: u32) -> Vec<Stretch> {
    let dealt = stretches.iter().flat_map(|&stretch| {
        let full = stretch.nodes.min(left / stretch.ranks);
        left -= full * stretch.ranks;
        let short = if full < stretch.nodes { std::mem::take(&mut left) } else { 0 };
        [Stretch { nodes: full, ..stretch }, Stretch { nodes: 1, ranks: short, ..stretch }]
    });
    dealt.collect()
}

/// 34 ranks on 3 nodes: 12/11/11, as Slurm deals them, and no node past its limit.
fn spread(stretches: &[Stretch], ranks: u32) -> Vec<Stretch> {
    let (mut level, mut too_high) = (0, ranks + 1);
    while too_high - level > 1 {
        let middle = level.midpoint(too_high);
        *(if room_below(stretches, middle) <= ranks.into() { &mut level } else { &mut too_high }) =
            middle;
    }
    let mut left = ranks - room_below(stretches, level) as u32;
    let dealt = stretches.iter().flat_map(|&stretch| {
        let fuller = if stretch.ranks > level { stretch.nodes.min(left) } else { 0 };
        left -= fuller;
        let rest =
            Stretch { nodes: stretch.nodes - fuller, ranks: stretch.ranks.min(level), ..stretch };
        [Stretch { nodes: fuller, ranks: level + 1, ..stretch }, rest]
    });
    dealt.collect()
}
