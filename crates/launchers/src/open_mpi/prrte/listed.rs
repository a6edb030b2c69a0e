//! Ranks that a rankfile or a CPU list places, in Open MPI 5.

use itertools::Itertools;
use rankplan_model::finding::Finding;
use rankplan_model::level::Level;

use super::board::Board;
use crate::open_mpi::rankfile::{Rankfile, Usable};
use crate::open_mpi::slot_list::{Dialect, existing_threads};
use crate::open_mpi::stop::ListFault;
use crate::open_mpi::{Runtime, Stop, even_shares, leading_number, pieces};

pub fn by_rankfile(
    board: &mut Board,
    file: &Rankfile,
    program: usize,
    ranks: usize,
    remarks: &mut Vec<Finding>,
) -> Result<(), Stop> {
    let policy = board.policy;
    if policy.ordered {
        return Err(Stop::conflict("ordered", "a rankfile"));
    }
    board.begin(program, ranks);
    let usable: Usable = board.pool.candidates[program].iter().map(|c| c.node).collect();
    let dialect = Dialect { runtime: Runtime::Prrte, unit: policy.unit, physical: false };
    for rank in board.seats.len()..board.seats.len() + ranks {
        let entry = file.entry(rank)?;
        let visit = board.visit(file.node(entry, &board.pool, &usable)?);
        if !board.has_slot(visit.node) {
            return Err(board.pool.nodes[visit.node].full());
        }
        let threads = match entry.slots.is_some() && (visit.binds || policy.binding.overload) {
            true => file.threads(entry, dialect, &visit.hardware, remarks)?,
            false => Vec::new(),
        };
        let taken = visit.hardware.cpus(threads.iter().copied().filter(|&t| !visit.window[t]));
        if !taken.is_empty() && !policy.binding.overload {
            return Err(file.fault(entry, ListFault::Taken { rank, cpus: taken }));
        }
        let whole = visit.hardware.whole();
        board.admit(&visit, &whole, 1).ok_or_else(|| board.out_of_cpus(Level::Node))?;
        threads.iter().for_each(|&thread| board.free[visit.node][thread] = false);
        board.seat(&visit, whole, threads);
    }
    Ok(())
}

/// A node takes a rank for each item of the list, so `0-3` is one rank. Each is bound to the whole
/// list, or with `ordered`, to the first CPU of its item.
pub fn by_cpu_list(board: &mut Board, targets: &[usize], list: &str) -> Result<(), Stop> {
    let policy = board.policy;
    let items = pieces(list, ',').map(leading_number).collect_vec();
    for &node in targets {
        let by_slots = policy.binding.overload && !policy.ordered;
        let ranks = if by_slots { board.offered[node] } else { items.len() };
        offer(board, node, ranks, list, &items)?;
    }
    if policy.oversubscribe {
        for (&node, share) in targets.iter().zip(even_shares(board.left, targets.len())) {
            offer(board, node, share, list, &items)?;
        }
    }
    if board.left == 0 { Ok(()) } else { Err(too_short(board)) }
}

fn offer(
    board: &mut Board,
    node: usize,
    ranks: usize,
    list: &str,
    items: &[usize],
) -> Result<(), Stop> {
    if board.left == 0 {
        return Ok(());
    }
    let policy = board.policy;
    let ranks = if policy.oversubscribe { ranks } else { ranks.min(board.offered[node]) };
    let mut visit = board.visit(node);
    let hardware = visit.hardware.clone();
    let units = hardware.objects(policy.unit);
    let mut listed = existing_threads(list, units);
    visit.window.fill(false);
    listed.iter().for_each(|&thread| visit.window[thread] = true);
    board.expect(&mut visit, ranks);
    let Some(ranks) = board.admit(&visit, &hardware.whole(), ranks) else { return Ok(()) };
    listed.retain(|&thread| !visit.binds || board.free[node][thread]);

    for turn in 0..ranks.min(board.left) {
        let threads = match items.get(turn) {
            None if visit.binds => return Err(too_short(board)),
            None => Vec::new(),
            Some(&index) if policy.ordered => {
                let beyond =
                    ListFault::NoSuchObject { level: policy.unit, index, has: units.len() };
                units.get(index).ok_or(beyond)?.clone().collect()
            }
            Some(_) => listed.clone(),
        };
        let mut packages = hardware.objects(Level::Package).iter();
        if !packages.any(|package| threads.iter().all(|thread| package.contains(thread))) {
            return Err(Stop::ListSpansPackages(list.to_owned()));
        }
        if let Some(own) = items.get(turn).and_then(|&index| units.get(index)) {
            board.free[node][own.clone()].fill(false);
        }
        board.seat(&visit, hardware.whole(), threads);
        if board.is_full(node) {
            break;
        }
    }
    Ok(())
}

fn too_short(board: &Board) -> Stop {
    Stop::ListTooShort { placed: board.ranks - board.left, ranks: board.ranks }
}
