//! Ranks that a rankfile or a CPU list places, in Open MPI 4. They may share CPUs.

use std::iter::repeat_n;
use std::ops::Range;
use std::rc::Rc;

use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::Finding;

use super::map::usable_nodes;
use super::policy::Policy;
use crate::open_mpi::pool::Pool;
use crate::open_mpi::rankfile::{Rankfile, Usable};
use crate::open_mpi::runtime::Runtime;
use crate::open_mpi::seat::{Seat, check_size};
use crate::open_mpi::slot_list::Dialect;
use crate::open_mpi::stop::{Reason, Stop};

/// The seats in the order of ranks.
pub fn place(
    policy: &Policy,
    rankfile: Option<&Rankfile>,
    counts: &[Option<usize>],
    pool: &mut Pool,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Seat>, Stop> {
    if counts.len() > 1 && counts[0].is_none() {
        return Err(Reason::CountMissing.into());
    }
    let dialect = Dialect { runtime: Runtime::Orte, unit: policy.unit, physical: policy.physical };
    let mut seats = Vec::new();
    for (program, &count) in counts.iter().enumerate() {
        let targets = usable_nodes(policy, pool, program, count)?;
        let slots = targets.iter().map(|&node| pool.nodes[node].free_slots()).sum();
        let ranks = count.or(rankfile.map(|file| file.entries.len())).unwrap_or(slots);
        let numbers = seats.len()..check_size(seats.len() + ranks)?;

        let places = match (rankfile, policy.cpu_list) {
            (Some(_), Some(_)) => {
                return Err(Reason::unmodelled("a CPU list beside a rankfile").into());
            }
            (Some(file), None) => by_rankfile(file, numbers, &targets, pool, dialect, findings)?,
            _ if ranks <= slots => {
                by_cpu_list(policy.cpu_list.unwrap_or_default(), ranks, &targets, pool, dialect)?
            }
            _ if policy.oversubscribe => {
                return Err(Reason::unmodelled("a CPU list with more ranks than slots").into());
            }
            _ => return Err(Reason::TooFewSlots { program, ranks, slots }.into()),
        };
        for (node, cpus) in places {
            let host = &mut pool.nodes[node];
            if host.free_slots() == 0 && !policy.oversubscribe {
                return Err(host.full().into());
            }
            host.ranks += 1;
            seats.push(Seat { node, program, locale: host.hardware.whole(), cpus });
        }
    }
    if seats.is_empty() { Err(Reason::NoHosts.into()) } else { Ok(seats) }
}

/// The node and CPUs of each rank.
type Places = Vec<(usize, Option<Rc<CpuSet>>)>;

fn by_rankfile(
    file: &Rankfile,
    ranks: Range<usize>,
    targets: &[usize],
    pool: &Pool,
    dialect: Dialect,
    findings: &mut Vec<Finding>,
) -> Result<Places, Stop> {
    let usable: Usable = targets.iter().copied().collect();
    let place = |rank| {
        let entry = file.entry(rank)?;
        let node = file.node(entry, pool, &usable)?;
        let hardware = &pool.nodes[node].hardware;
        let cpus = hardware.cpus(file.threads(entry, dialect, hardware, findings)?);
        Ok((node, hardware.binding(cpus)))
    };
    ranks.map(place).collect()
}

/// Fills the slots, and binds every rank to the whole list.
fn by_cpu_list(
    list: &str,
    ranks: usize,
    targets: &[usize],
    pool: &Pool,
    dialect: Dialect,
) -> Result<Places, Stop> {
    let mut places = Vec::new();
    for &node in targets {
        let host = &pool.nodes[node];
        if let count @ 1.. = host.free_slots().min(ranks - places.len()) {
            let cpus = host.hardware.cpus(dialect.select(list, &host.hardware)?.threads);
            places.extend(repeat_n((node, host.hardware.binding(cpus)), count));
        }
    }
    Ok(places)
}
