//! Which cores of a node a job gets, and which of those a step gets.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;
use rankplan_model::level::Level;

use super::fit::Fit;
use super::node_shape::{NodeGpu, NodeShape};
use super::values::OverSockets;

/// The cores for `cpus` CPUs of a shared, idle node on which the job also gets `gpus` GPUs.
pub fn for_job(fit: &Fit, cpus: usize, gpus: usize) -> Vec<usize> {
    let (request, node, threads) = (fit.request, fit.node, fit.usable_threads());
    let wanted = cpus.div_ceil(threads);
    let all = (0..node.cores.len()).collect_vec();
    // Under CR_CPU no distribution over sockets is made.
    if fit.partition.grants == Some(Level::Hwthread)
        && gpus == 0
        && request.tasks_per_socket.is_none()
    {
        return all.into_iter().take(wanted).collect();
    }
    let mut sockets = node.by_socket(&all);
    if let Some(most) = fit.cores_per_socket() {
        sockets.iter_mut().for_each(|cores| *cores = &cores[..most.min(cores.len())]);
    }
    if gpus > 0 {
        let is_one_node = request.nodes.is_some_and(|nodes| nodes.most == Some(1));
        let counts_tasks = request.tasks_per_node.is_some()
            || request.tasks.is_some() && is_one_node
            || request.gpus.per_task.is_some() && request.release.spreads_cores_for_task_gpus;
        keep_beside_gpus(node, &mut sockets, gpus, wanted, counts_tasks);
    } else if request.release.offers_only_first_cores {
        // Only the first cores, for as many tasks as the node may get, are there to choose from.
        let tasks = request.tasks_per_node.unwrap_or(all.len() * threads / fit.cpus_charged());
        let mut left = (tasks * fit.cpus_charged()).div_ceil(threads).max(wanted);
        for cores in &mut sockets {
            *cores = &cores[..left.min(cores.len())];
            left -= cores.len();
        }
    }

    let mut order = Vec::new();
    if request.distribution.fills_sockets_in_order() {
        // The tightest socket that suffices, else the largest first.
        sockets.sort_by_key(|cores| match cores.len() {
            size if size >= wanted => Ok(size),
            size => Err(Reverse(size)),
        });
        order = sockets.concat();
    } else {
        if request.tasks_per_socket.is_some() {
            // Sockets that the job can do without are dropped from the front.
            let mut spare =
                sockets.iter().map(|cores| cores.len()).sum::<usize>().saturating_sub(wanted);
            sockets
                .retain(|cores| spare.checked_sub(cores.len()).map(|rest| spare = rest).is_none());
        } else if request.cpus_each() > 1 {
            // Whole tasks fill each socket before any is split.
            for cores in &mut sockets {
                let cpus = cores.len() * threads;
                let (filled, rest) =
                    cores.split_at((cpus - cpus % request.cpus_each()).div_ceil(threads));
                order.extend(filled);
                *cores = rest;
            }
        }
        order.extend(in_turns(&sockets, 1));
    }
    order.into_iter().take(wanted).sorted().collect()
}

/// Leaves the first sockets that have `gpus` GPUs, and others only for the cores that those lack.
/// With `evenly`, leaves just the cores wanted, and the odd ones on the last of those sockets.
fn keep_beside_gpus(
    node: &NodeShape,
    sockets: &mut [&[usize]],
    gpus: usize,
    wanted: usize,
    evenly: bool,
) {
    let mut reached = HashSet::new();
    let (near, far): (Vec<_>, Vec<_>) = (0..sockets.len()).partition(|&socket| {
        let own = node.all_gpus().iter().filter(|gpu| node.is_on_socket(gpu, socket)).collect_vec();
        let is_needed = !own.is_empty() && reached.len() < gpus;
        let is_known = own.iter().any(|gpu| reached.contains(&gpu.id));
        reached.extend(own.iter().filter(|_| is_needed).map(|gpu| gpu.id));
        is_needed || is_known || node.all_gpus().is_empty()
    });
    let mut spare = sockets.iter().map(|cores| cores.len()).sum::<usize>().saturating_sub(wanted);
    for socket in far {
        let dropped = spare.min(sockets[socket].len());
        sockets[socket] = &sockets[socket][..sockets[socket].len() - dropped];
        spare -= dropped;
    }
    for _ in 0..if evenly { spare } else { 0 } {
        if let Some(&fullest) = near.iter().min_by_key(|&&socket| Reverse(sockets[socket].len())) {
            sockets[fullest].split_off_last();
        }
    }
}

/// What a step wants of its job's share of a node.
pub struct Demand<'a> {
    pub cores: usize,
    /// How many come from one socket before the next has its turn; 0 for no turns.
    pub per_turn: usize,
    pub order: OverSockets,
    pub gpus: &'a [NodeGpu],
    /// A core counts again in each wider ring, so that the step gets fewer than it wants.
    pub counts_twice: bool,
}

/// Cores are taken from three rings: near all the step's GPUs, near any, and anywhere.
pub fn for_step(node: &NodeShape, share: &[usize], demand: &Demand) -> Vec<usize> {
    let gpus_near = |core: usize| demand.gpus.iter().filter(|gpu| node.is_near(core, gpu)).count();
    let ring = |least| share.iter().copied().filter(|&core| gpus_near(core) >= least).collect_vec();
    let rings = [demand.gpus.len(), demand.gpus.len().min(1), 0].map(ring);
    let (mut taken, mut left) = (BTreeSet::new(), demand.cores);
    for mut cores in rings.into_iter().dedup() {
        cores.retain(|core| demand.counts_twice || !taken.contains(core));
        let sockets = node.by_socket(&cores);
        let order = match demand.order {
            OverSockets::Cyclic if demand.per_turn > 0 => in_turns(&sockets, demand.per_turn),
            OverSockets::Cyclic | OverSockets::Block => cores,
            OverSockets::FullCyclic => {
                let places = sockets.iter().zip(&node.sockets).flat_map(|(cores, socket)| {
                    cores.iter().map(|&core| (core - socket.start, core))
                });
                places.sorted().map(|(_, core)| core).collect()
            }
        };
        taken.extend(order.iter().take(left));
        left = left.saturating_sub(order.len());
    }
    taken.into_iter().collect()
}

/// `per_turn` cores from each socket in turn. A turn that empties a socket goes on in the next.
fn in_turns(sockets: &[&[usize]], per_turn: usize) -> Vec<usize> {
    let mut open = sockets.to_vec();
    let mut order = Vec::new();
    while !open.is_empty() {
        open.retain_mut(|cores| {
            let (taken, rest) = cores.split_at(cores.len().min(per_turn - order.len() % per_turn));
            order.extend(taken);
            *cores = rest;
            !rest.is_empty()
        });
    }
    order
}
