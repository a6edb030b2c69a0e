//! How Open MPI 5 deals ranks to nodes and objects.

use rankplan_model::level::Level;

use super::board::{Board, Visit};
use super::directives::Mapping;
use super::listed;
use super::policy::Policy;
use crate::open_mpi::{Stop, check_size, even_shares};

/// Seats the ranks of one program.
pub fn map(board: &mut Board, program: usize, ranks: usize) -> Result<(), Stop> {
    let (targets, slots) = board.begin(program, ranks);
    if board.pool.candidates[program].is_empty() {
        return Err(Stop::NoHosts);
    }
    if targets.is_empty() || (slots < ranks && !board.policy.oversubscribe) {
        return Err(Stop::TooFewSlots { ranks, slots });
    }
    let level = board.policy.mapping.level();
    if targets.iter().all(|&node| board.pool.nodes[node].hardware.objects(level).is_empty()) {
        return Err(Stop::NoSuchObject(level));
    }

    let mut failure = None;
    match &board.policy.mapping {
        Mapping::Slot | Mapping::Rankfile => by_slot(board, &targets, &mut failure),
        Mapping::Node => by_node(board, &targets, &mut failure),
        Mapping::Object(_) => by_object(board, targets.clone(), level)?,
        &Mapping::Pattern(each, _) => by_pattern(board, &targets, each, level)?,
        Mapping::CpuList(list) => listed::by_cpu_list(board, &targets, list)?,
    }
    let placed = ranks - board.left;
    let has_cpus = |&node: &usize| {
        let visit = board.visit(node);
        board.free_cpus(&visit, &visit.hardware.whole()).count() >= board.policy.cpus_per_rank
    };
    match failure {
        _ if board.left == 0 => Ok(()),
        Some(failure) => Err(failure),
        None if !targets.iter().any(|&node| board.has_slot(node)) => {
            Err(Stop::TooFewSlots { ranks, slots: placed })
        }
        None if level == Level::Node
            && targets.iter().any(|n| board.has_slot(*n) && has_cpus(n)) =>
        {
            Err(Stop::GivesUp { placed, ranks })
        }
        None => Err(board.out_of_cpus(level)),
    }
}

/// Fills the slots, and spreads the rest evenly.
fn by_slot(board: &mut Board, targets: &[usize], failure: &mut Option<Stop>) {
    for &node in targets {
        offer(board, node, board.offered[node], failure);
    }
    for (&node, share) in targets.iter().zip(even_shares(board.left, targets.len())) {
        offer(board, node, share, failure);
    }
}

/// Two rounds of equal shares. A node that takes less lowers the share of those after it.
fn by_node(board: &mut Board, targets: &[usize], failure: &mut Option<Stop>) {
    for _ in 0..2 {
        let share = (board.left / targets.len()).max(1);
        targets.iter().fold(share, |share, &node| offer(board, node, share, failure));
    }
}

/// Offers ranks to a node as a whole, and gives the number that it agreed to. One that cannot be
/// bound is left for the next node.
fn offer(board: &mut Board, node: usize, ranks: usize, failure: &mut Option<Stop>) -> usize {
    if board.left == 0 {
        return ranks;
    }
    let ranks = if board.policy.oversubscribe { ranks } else { ranks.min(board.offered[node]) };
    let mut visit = board.visit(node);
    board.expect(&mut visit, ranks);
    let Some(ranks) = board.admit(&visit, &visit.hardware.whole(), ranks) else { return ranks };
    if let Err(stop) = fill_node(board, &visit, ranks) {
        *failure = Some(stop);
    }
    ranks
}

fn fill_node(board: &mut Board, visit: &Visit, ranks: usize) -> Result<(), Stop> {
    for _ in 0..ranks.min(board.left) {
        board.place(visit, None)?;
        if board.is_full(visit.node) {
            break;
        }
    }
    Ok(())
}

/// Goes round a node's objects until its slots or one of them is used up; with `span`, once.
/// Oversubscribed and unbound, the first node never fills, and gets every rank.
fn by_object(board: &mut Board, mut targets: Vec<usize>, level: Level) -> Result<(), Stop> {
    let policy = board.policy;
    // PRRTE does not count a rank that fills its node as progress.
    let mut progress = true;
    while progress && board.left > 0 {
        progress = false;
        let mut still_open = Vec::new();
        for node in targets {
            let (visit, left_at_arrival) = (board.visit(node), board.left);
            let mut stays = true;
            while stays {
                let left_before = board.left;
                for object in visit.hardware.objects(level) {
                    if board.left == 0 || board.is_full(node) {
                        break;
                    }
                    let cpus = board.free_cpus(&visit, object).count();
                    if cpus < policy.cpus_per_rank && !policy.binding.overload {
                        stays = false;
                    } else if board.admit(&visit, object, 1).is_some() {
                        board.place(&visit, Some(object))?;
                        progress |= !board.is_full(node);
                    }
                }
                stays &= !policy.span && board.left < left_before;
            }
            still_open.extend((board.left < left_at_arrival).then_some(node));
        }
        targets = still_open;
    }
    Ok(())
}

/// An object takes all of its `each` ranks, or none if they do not fit.
fn by_pattern(board: &mut Board, targets: &[usize], each: usize, level: Level) -> Result<(), Stop> {
    let (ranks, mut lacked_cpus) = (board.ranks, false);
    for &node in targets {
        let mut visit = board.visit(node);
        let hardware = visit.hardware.clone();
        if board.left > 0 {
            board.expect(&mut visit, each * hardware.objects(level).len());
        }
        for object in hardware.objects(level) {
            if board.left == 0 {
                return Ok(());
            }
            if board.admit(&visit, object, each).is_none() {
                lacked_cpus |= board.has_slot(node);
            } else if level == Level::Node {
                fill_node(board, &visit, each)?;
            } else {
                // The object is filled even beyond -np.
                for _ in 0..each {
                    check_size(board.seats.len())?;
                    board.place(&visit, Some(object))?;
                    if board.is_full(node) {
                        break;
                    }
                }
            }
        }
    }
    let Policy { cpus_per_rank, unit, .. } = *board.policy;
    match board.left {
        0 => Ok(()),
        _ if lacked_cpus => Err(Stop::PatternTooWide { each, cpus_per_rank, unit, level }),
        left => Err(Stop::PatternTooShort { each, level, placed: ranks - left, ranks }),
    }
}
