//! Ranks that a rankfile or a CPU list places, in Open MPI 4. They may share CPUs.

use std::iter::repeat_n;
use std::ops::Range;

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

        let mut seater = Seater { policy, pool, seats: &mut seats, program, dialect };
        match (rankfile, policy.cpu_list) {
            (Some(_), Some(_)) => {
                return Err(Reason::unmodelled("a CPU list beside a rankfile").into());
            }
            (Some(file), None) => seater.by_rankfile(file, numbers, &targets, findings)?,
            (None, list) if ranks <= slots => {
                seater.by_cpu_list(list.unwrap_or_default(), ranks, &targets)?;
            }
            _ if policy.oversubscribe => {
                return Err(Reason::unmodelled("a CPU list with more ranks than slots").into());
            }
            _ => return Err(Reason::TooFewSlots { program, ranks, slots }.into()),
        }
    }
    if seats.is_empty() { Err(Reason::NoHosts.into()) } else { Ok(seats) }
}

/// Seats the ranks of one program.
struct Seater<'a> {
    policy: &'a Policy<'a>,
    pool: &'a mut Pool,
    seats: &'a mut Vec<Seat>,
    program: usize,
    dialect: Dialect,
}

impl Seater<'_> {
    fn by_rankfile(
        &mut self,
        file: &Rankfile,
        ranks: Range<usize>,
        targets: &[usize],
        findings: &mut Vec<Finding>,
    ) -> Result<(), Stop> {
        let usable: Usable = targets.iter().copied().collect();
        for rank in ranks {
            let entry = file.entry(rank)?;
            let node = file.node(entry, self.pool, &usable)?;
            let host = &self.pool.nodes[node];
            if host.free_slots() == 0 && !self.policy.oversubscribe {
                return Err(host.full().into());
            }
            self.seat(node, file.threads(entry, self.dialect, &host.hardware, findings)?, 1);
        }
        Ok(())
    }

    /// Fills the slots, and binds every rank to the whole list.
    fn by_cpu_list(&mut self, list: &str, mut left: usize, targets: &[usize]) -> Result<(), Stop> {
        for &node in targets {
            let host = &self.pool.nodes[node];
            if let ranks @ 1.. = host.free_slots().min(left) {
                self.seat(node, self.dialect.select(list, &host.hardware)?.threads, ranks);
                left -= ranks;
            }
        }
        Ok(())
    }

    fn seat(&mut self, node: usize, threads: Vec<usize>, ranks: usize) {
        let host = &mut self.pool.nodes[node];
        let (locale, cpus) =
            (host.hardware.whole(), host.hardware.binding(host.hardware.cpus(threads)));
        self.seats.extend(repeat_n(Seat { node, program: self.program, locale, cpus }, ranks));
        host.ranks += ranks;
    }
}
