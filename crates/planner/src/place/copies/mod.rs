//! Several copies of a job, which share its nodes. `docs/copies.md` has the rules.

mod deal;
mod on_node;
mod own_gpus;

use std::collections::HashMap;
use std::iter::repeat_n;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::hostlist::Host;
use rankplan_model::job::{Job, MAX_NODES, MAX_RANKS, MAX_RANKS_PER_NODE, RankSize};
use rankplan_model::plan::{Binding, Layout, Machine, Misfit, Plan, RankOrder};

use self::deal::{Dealer, Dealt};
use self::on_node::SharedNode;
use super::error::{PlaceError, RequestError};
use super::node_placer::NodePlacer;

/// One that the copies may use.
#[derive(Clone, Copy)]
struct Node<'a> {
    group: usize,
    host: Option<&'a Host>,
    /// The most ranks that it holds.
    room: u32,
    /// What it would get in a job that names no count.
    usual: u32,
}

/// The plan, and the hosts of its nodes if they are known. A node that holds no copy is left out.
pub fn place_copies(job: &Job, machines: &[Rc<Machine>]) -> Result<(Plan, Vec<Host>), PlaceError> {
    let placers =
        machines.iter().zip(&job.groups).map(|(it, group)| NodePlacer::new(it, &group.shape));
    let placers: Vec<_> = placers.try_collect()?;
    let per_node = stated_per_node(&placers)?;
    let mut nodes = nodes_of(job, &placers, per_node)?;
    let (copies, fills) = (job.options.copy_count(), job.options.node.nodes.is_some());
    let ranks = ranks_of_a_copy(job, &nodes, per_node);
    if ranks * u64::from(copies) > MAX_RANKS.into() {
        return Err(RequestError::TooLarge.into());
    }
    let spreads = fills || job.groups.iter().all(|group| group.shape.size.exact().is_none());
    let dealer = Dealer { copies, ranks: ranks as u32, per_node, spreads, fills };

    let least = per_node.unwrap_or(1);
    let shares_cores =
        placers.iter().all(|it| it.shape.oversubscribe && it.shape.rank_cpus.is_none());
    if nodes.iter().all(|node| node.room < least) {
        // Laying out one copy says what it lacks.
        placers[0].bindings(least as usize)?;
    }
    let is_open =
        matches!(job.groups.as_slice(), [it] if it.options.nodes.is_none() && it.hosts.is_empty());
    if is_open && !shares_cores && nodes[0].room >= least {
        let count = dealer.fewest_nodes(nodes[0].room);
        let count =
            Some(count).filter(|&it| it <= MAX_NODES.into()).ok_or(RequestError::TooLarge)?;
        nodes = vec![nodes[0]; count as usize];
    }
    let rooms = nodes.iter().map(|node| node.room).collect_vec();
    let crowded = || dealer.deal(&vec![MAX_RANKS_PER_NODE; rooms.len()]).filter(|_| shares_cores);
    let dealt = dealer.deal(&rooms).or_else(crowded).ok_or_else(|| misfit(dealer, &rooms))?;

    let mut counts = vec![Vec::new(); nodes.len()];
    dealt.iter().flatten().for_each(|part| counts[part.node].push(part.ranks));
    let used = counts.iter().positions(|counts| !counts.is_empty()).collect_vec();
    if fills && used.len() < nodes.len() {
        let (nodes, filled) = (nodes.len() as u32, used.len() as u32);
        return Err(RequestError::EmptyNodes { ranks: copies * dealer.ranks, nodes, filled }.into());
    }
    let kinds = used.iter().map(|&node| (nodes[node].group, counts[node].as_slice()));
    let layouts = layouts(&placers, kinds.clone().unique().collect())?;
    let runs = kinds.dedup_with_count().map(|(count, kind)| (count as u32, layouts[&kind].clone()));
    let plan = Plan::from_runs(machines.into(), runs, order(&dealt, &used));
    let hosts = used.iter().map(|&node| nodes[node].host.cloned()).collect::<Option<_>>();
    Ok((Plan { copies, ..plan }, hosts.unwrap_or_default()))
}

fn stated_per_node(placers: &[NodePlacer]) -> Result<Option<u32>, RequestError> {
    let stated: Vec<_> = placers.iter().map(NodePlacer::stated_ranks).try_collect()?;
    match stated.into_iter().flatten().all_equal_value() {
        Err(Some((one, other))) => Err(RequestError::UnlikeCopies(one, other)),
        same => Ok(same.ok()),
    }
}

/// As many as the job gives, or else one.
fn nodes_of<'a>(
    job: &'a Job,
    placers: &[NodePlacer],
    per_node: Option<u32>,
) -> Result<Vec<Node<'a>>, RequestError> {
    let mut nodes = Vec::new();
    for (group, (own, placer)) in job.groups.iter().zip(placers).enumerate() {
        let (capacity, each) = (placer.capacity(), per_node.unwrap_or(1));
        let room = match (&own.shape.map, &own.shape.rank_cpus) {
            (Some(map), _) => capacity.most.min(placer.times_held(map)?.saturating_mul(each)),
            (_, Some(_)) => each,
            _ => capacity.most,
        };
        let count = own.options.nodes.map_or(own.hosts.len().max(1), |nodes| nodes as usize);
        let hosts = own.hosts.iter().take(count).map(Some).pad_using(count, |_| None);
        nodes.extend(hosts.map(|entry| {
            let slots = entry.and_then(|it| it.slots).unwrap_or(u32::MAX).min(MAX_RANKS_PER_NODE);
            let limit = if job.hosts_are_allocated { MAX_RANKS_PER_NODE } else { slots };
            let (room, usual) = (room.min(limit), capacity.clean.min(slots));
            Node { group, host: entry.map(|it| &it.host), room, usual }
        }));
        if nodes.len() > MAX_NODES as usize {
            return Err(RequestError::TooLarge);
        }
    }
    Ok(nodes)
}

/// What the job states, or else the copy's share of the nodes.
fn ranks_of_a_copy(job: &Job, nodes: &[Node], per_node: Option<u32>) -> u64 {
    let (copies, count) = (u64::from(job.options.copy_count()), nodes.len() as u64);
    let held = |size: u32| nodes.iter().map(|node| u64::from(node.usual / size)).sum::<u64>();
    match (job.ranks, per_node) {
        (Some(ranks), _) => ranks.into(),
        (_, Some(each)) => {
            u64::from(each) * job.options.node.nodes.map_or((count / copies).max(1), u64::from)
        }
        _ if count > copies => (held(1) / copies).max(1),
        _ => {
            let sizes = (2..=nodes.iter().map(|node| node.usual).max().unwrap_or(0)).collect_vec();
            1 + sizes.partition_point(|&size| held(size) >= copies) as u64
        }
    }
}

fn misfit(dealer: Dealer, rooms: &[u32]) -> Misfit {
    let fits = |&copies: &u32| Dealer { copies, ..dealer }.deal(rooms).is_some();
    let fitting = (1..dealer.copies).collect_vec().partition_point(fits) as u32;
    Misfit::Copies {
        copies: dealer.copies,
        ranks: dealer.ranks,
        nodes: rooms.len() as u32,
        fitting,
    }
}

/// A node group, and the ranks of each copy on one of its nodes.
type Kind<'a> = (usize, &'a [u32]);

/// Ranks have one size on all nodes, so that the copies are alike.
fn layouts<'a>(
    placers: &[NodePlacer],
    kinds: Vec<Kind<'a>>,
) -> Result<HashMap<Kind<'a>, Layout>, PlaceError> {
    let nodes = kinds.iter().map(|&(group, counts)| SharedNode {
        machine: placers[group].machine,
        shape: placers[group].shape,
        counts,
    });
    let nodes = nodes.collect_vec();
    let rows = |size: fn(RankSize) -> RankSize| -> Result<Vec<_>, _> {
        nodes.iter().map(|node| node.in_a_row(size(node.shape.size))).try_collect()
    };
    let as_asked = rows(|size| size)?;
    let units = |ranks: &Vec<Binding>| ranks.iter().map(|rank| rank.threads).sum::<u32>();
    let fills_alike = nodes.iter().any(|node| node.shape.size == RankSize::Fill)
        && as_asked.iter().flatten().map(units).all_equal();
    let placed = if fills_alike {
        as_asked
    } else {
        let equal = rows(|size| size.exact().map_or(RankSize::Max, RankSize::Exactly))?;
        let size = equal.iter().flatten().flatten().map(|rank| rank.threads).min().unwrap_or(1);
        nodes
            .iter()
            .map(|node| node.compact(node.shape.size.exact().unwrap_or(size)))
            .try_collect()?
    };
    let each = itertools::izip!(kinds, &nodes, placed).map(|(kind @ (machine, _), node, ranks)| {
        let (units, ranks) = (&placers[machine].units, node.bindings(ranks));
        (kind, Layout { machine, reserved: units.reserved.clone(), unit: units.unit, ranks })
    });
    Ok(each.collect())
}

/// `used` has the nodes that are in the plan.
fn order(dealt: &Dealt, used: &[usize]) -> RankOrder {
    RankOrder::from_nodes(dealt.iter().flatten().flat_map(|part| {
        repeat_n(used.partition_point(|&node| node < part.node) as u32, part.ranks as usize)
    }))
}
