//! Ranks that a rankfile or a CPU list places, in Open MPI 5.

use itertools::Itertools;
use rankplan_model::finding::Finding;
use rankplan_model::level::Level;

use super::mapper::Mapper;
use crate::open_mpi::rankfile::{Rankfile, Usable};
use crate::open_mpi::runtime::Runtime;
use crate::open_mpi::seat::even_shares;
use crate::open_mpi::slot_list::{Dialect, existing_threads};
use crate::open_mpi::stop::{ListFault, Reason, Stop};
use crate::open_mpi::values::{pieces, read_number};

pub fn by_rankfile(
    mapper: &mut Mapper,
    file: &Rankfile,
    program: usize,
    ranks: usize,
    findings: &mut Vec<Finding>,
) -> Result<(), Stop> {
    let policy = mapper.policy;
    if policy.ordered {
        return Err(Reason::conflict("ordered", "a rankfile").into());
    }
    mapper.begin(program, ranks);
    let usable: Usable = mapper.pool.candidates[program].iter().map(|c| c.node).collect();
    let dialect = Dialect { runtime: Runtime::Prrte, unit: policy.unit, physical: false };
    for rank in mapper.seats.len()..mapper.seats.len() + ranks {
        let entry = file.entry(rank)?;
        let visit = mapper.visit(file.node(entry, &mapper.pool, &usable)?);
        if !mapper.has_slot(visit.node) {
            return Err(mapper.pool.nodes[visit.node].full().into());
        }
        let whole = visit.hardware.whole();
        if mapper.admit(&visit, &whole, 1).is_none() {
            let host = mapper.pool.nodes[visit.node].host.to_string();
            return Err(file.fault(entry, ListFault::AllTaken { rank, host }));
        }
        let threads = match entry.slots.is_some() && (visit.binds || policy.binding.overload) {
            true => file.threads(entry, dialect, &visit.hardware, findings)?,
            false => Vec::new(),
        };
        let taken = visit.hardware.cpus(threads.iter().copied().filter(|&t| !visit.window[t]));
        if !taken.is_empty() && !policy.binding.overload {
            return Err(file.fault(entry, ListFault::Taken { rank, cpus: taken }));
        }
        threads.iter().for_each(|&thread| mapper.free[visit.node].remove(thread));
        mapper.seat(&visit, whole, threads);
    }
    Ok(())
}

/// A node takes a rank for each item of the list, so `0-3` is one rank. Each is bound to the whole
/// list, or with `ordered`, to the first CPU of its item.
pub fn by_cpu_list(mapper: &mut Mapper, targets: &[usize], list: &str) -> Result<(), Reason> {
    let policy = mapper.policy;
    let items = pieces(list, ',').map(read_number).collect_vec();
    for &node in targets {
        let by_slots = policy.binding.overload && !policy.ordered;
        let ranks = if by_slots { mapper.offered[node] } else { items.len() };
        offer(mapper, node, ranks, list, &items)?;
    }
    if policy.oversubscribe {
        for (&node, share) in targets.iter().zip(even_shares(mapper.left, targets.len())) {
            offer(mapper, node, share, list, &items)?;
        }
    }
    if mapper.left == 0 { Ok(()) } else { Err(too_short(mapper)) }
}

fn offer(
    mapper: &mut Mapper,
    node: usize,
    ranks: usize,
    list: &str,
    items: &[usize],
) -> Result<(), Reason> {
    if mapper.left == 0 {
        return Ok(());
    }
    let policy = mapper.policy;
    let ranks = if policy.oversubscribe { ranks } else { ranks.min(mapper.offered[node]) };
    let mut visit = mapper.visit(node);
    let hardware = visit.hardware.clone();
    let units = hardware.objects(policy.unit);
    let mut listed = existing_threads(list, units);
    visit.window.clear();
    listed.iter().for_each(|&thread| visit.window.insert(thread));
    mapper.expect(&mut visit, ranks);
    let Some(ranks) = mapper.admit(&visit, &hardware.whole(), ranks) else { return Ok(()) };
    listed.retain(|&thread| !visit.binds || mapper.free[node][thread]);

    for turn in 0..ranks.min(mapper.left) {
        let threads = match items.get(turn) {
            None if visit.binds => return Err(too_short(mapper)),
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
            return Err(Reason::ListSpansPackages(list.to_owned()));
        }
        if let Some(own) = items.get(turn).and_then(|&index| units.get(index)) {
            mapper.free[node].remove_range(own.clone());
        }
        mapper.seat(&visit, hardware.whole(), threads);
        if mapper.is_full(node) {
            break;
        }
    }
    Ok(())
}

fn too_short(mapper: &Mapper) -> Reason {
    Reason::ListTooShort { placed: mapper.ranks - mapper.left, ranks: mapper.ranks }
}
