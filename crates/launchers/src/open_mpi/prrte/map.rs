//! How Open MPI 5 deals ranks to nodes and objects.

use rankplan_model::level::Level;

use super::directives::Mapping;
use super::listed;
use super::mapper::{Mapper, Visit};
use super::policy::Policy;
use crate::open_mpi::seat::{check_size, even_shares};
use crate::open_mpi::stop::Reason;

/// Seats the ranks of one program.
pub fn map(mapper: &mut Mapper, program: usize, ranks: usize) -> Result<(), Reason> {
    let (targets, slots) = mapper.begin(program, ranks);
    if mapper.pool.candidates[program].is_empty() {
        return Err(Reason::NoHosts);
    }
    if targets.is_empty() || (slots < ranks && !mapper.policy.oversubscribe) {
        return Err(Reason::TooFewSlots { program, ranks, slots });
    }
    let level = mapper.policy.mapping.level();
    if targets.iter().all(|&node| mapper.pool.nodes[node].hardware.objects(level).is_empty()) {
        return Err(Reason::NoSuchObject { option: "map-by", level });
    }

    let mut failure = None;
    match &mapper.policy.mapping {
        Mapping::Slot | Mapping::Rankfile => by_slot(mapper, &targets, &mut failure),
        Mapping::Node => by_node(mapper, &targets, &mut failure),
        Mapping::Object(_) => by_object(mapper, targets.clone(), level)?,
        &Mapping::Pattern(each, _) => by_pattern(mapper, &targets, each, level)?,
        Mapping::CpuList(list) => listed::by_cpu_list(mapper, &targets, list)?,
    }
    let placed = ranks - mapper.left;
    let has_cpus = |&node: &usize| {
        let visit = mapper.visit(node);
        mapper.free_cpus(&visit, &visit.hardware.whole()).count() >= mapper.policy.cpus_per_rank
    };
    match failure {
        _ if mapper.left == 0 => Ok(()),
        Some(failure) => Err(failure),
        None if !targets.iter().any(|&node| mapper.has_slot(node)) => {
            Err(Reason::TooFewSlots { program, ranks, slots: placed })
        }
        None if level == Level::Node
            && targets.iter().any(|n| mapper.has_slot(*n) && has_cpus(n)) =>
        {
            Err(Reason::GivesUp { placed, ranks })
        }
        None => Err(mapper.out_of_cpus(level)),
    }
}

/// Fills the slots, and spreads the rest evenly.
fn by_slot(mapper: &mut Mapper, targets: &[usize], failure: &mut Option<Reason>) {
    for &node in targets {
        offer(mapper, node, mapper.offered[node], failure);
    }
    for (&node, share) in targets.iter().zip(even_shares(mapper.left, targets.len())) {
        offer(mapper, node, share, failure);
    }
}

/// Two rounds of equal shares. A node that takes less lowers the share of those after it.
fn by_node(mapper: &mut Mapper, targets: &[usize], failure: &mut Option<Reason>) {
    for _ in 0..2 {
        let share = (mapper.left / targets.len()).max(1);
        targets.iter().fold(share, |share, &node| offer(mapper, node, share, failure));
    }
}

/// Offers ranks to a node as a whole, and gives the number that it agreed to. One that cannot be
/// bound is left for the next node.
fn offer(mapper: &mut Mapper, node: usize, ranks: usize, failure: &mut Option<Reason>) -> usize {
    if mapper.left == 0 {
        return ranks;
    }
    let ranks = if mapper.policy.oversubscribe { ranks } else { ranks.min(mapper.offered[node]) };
    let mut visit = mapper.visit(node);
    mapper.expect(&mut visit, ranks);
    let Some(ranks) = mapper.admit(&visit, &visit.hardware.whole(), ranks) else { return ranks };
    if let Err(reason) = fill_node(mapper, &visit, ranks) {
        *failure = Some(reason);
    }
    ranks
}

fn fill_node(mapper: &mut Mapper, visit: &Visit, ranks: usize) -> Result<(), Reason> {
    for _ in 0..ranks.min(mapper.left) {
        mapper.place(visit, None)?;
        if mapper.is_full(visit.node) {
            break;
        }
    }
    Ok(())
}

/// Goes round a node's objects until its slots or one of them is used up; with `span`, once.
/// Oversubscribed and unbound, the first node never fills, and gets every rank.
fn by_object(mapper: &mut Mapper, mut targets: Vec<usize>, level: Level) -> Result<(), Reason> {
    let policy = mapper.policy;
    // PRRTE does not count a rank that fills its node as progress.
    let mut progress = true;
    while progress && mapper.left > 0 {
        progress = false;
        let mut still_open = Vec::new();
        for node in targets {
            let (visit, left_at_arrival) = (mapper.visit(node), mapper.left);
            let mut stays = true;
            while stays {
                let left_before = mapper.left;
                for object in visit.hardware.objects(level) {
                    if mapper.left == 0 || mapper.is_full(node) {
                        break;
                    }
                    let cpus = mapper.free_cpus(&visit, object).count();
                    if cpus < policy.cpus_per_rank && !policy.binding.overload {
                        stays = false;
                    } else if mapper.admit(&visit, object, 1).is_some() {
                        mapper.place(&visit, Some(object))?;
                        progress |= !mapper.is_full(node);
                    }
                }
                stays &= !policy.span && mapper.left < left_before;
            }
            still_open.extend((mapper.left < left_at_arrival).then_some(node));
        }
        targets = still_open;
    }
    Ok(())
}

/// An object takes all of its `each` ranks, or none if they do not fit.
fn by_pattern(
    mapper: &mut Mapper,
    targets: &[usize],
    each: usize,
    level: Level,
) -> Result<(), Reason> {
    let (ranks, mut lacked_cpus) = (mapper.ranks, false);
    for &node in targets {
        let mut visit = mapper.visit(node);
        let hardware = visit.hardware.clone();
        if mapper.left > 0 {
            mapper.expect(&mut visit, each * hardware.objects(level).len());
        }
        for object in hardware.objects(level) {
            if mapper.left == 0 {
                return Ok(());
            }
            if mapper.admit(&visit, object, each).is_none() {
                lacked_cpus |= mapper.has_slot(node);
            } else if level == Level::Node {
                fill_node(mapper, &visit, each)?;
            } else {
                // The object is filled even beyond -np.
                for _ in 0..each {
                    check_size(mapper.seats.len())?;
                    mapper.place(&visit, Some(object))?;
                    if mapper.is_full(node) {
                        break;
                    }
                }
            }
        }
    }
    let Policy { cpus_per_rank, unit, .. } = *mapper.policy;
    match mapper.left {
        0 => Ok(()),
        _ if lacked_cpus => Err(Reason::PatternTooWide { each, cpus_per_rank, unit, level }),
        left => Err(Reason::PatternTooShort { each, level, placed: ranks - left, ranks }),
    }
}
