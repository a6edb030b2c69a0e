//! The free slots and CPUs of every node, and how Open MPI 5 binds one more rank.

use std::rc::Rc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rankplan_model::level::Level;

use super::directives::Mapping;
use super::policy::Policy;
use crate::open_mpi::blame;
use crate::open_mpi::hardware::{Hardware, ThreadRange, common};
use crate::open_mpi::pool::Pool;
use crate::open_mpi::ranking::Ranking;
use crate::open_mpi::seat::{Placed, Seat};
use crate::open_mpi::stop::Reason;

pub struct Mapper<'a> {
    pub policy: &'a Policy,
    pub pool: Pool,
    pub seats: Vec<Seat>,
    /// By node and hardware thread.
    pub free: Vec<FixedBitSet>,
    /// What was free when the program began. With overloading, a used-up node starts over from it.
    free_at_start: Vec<FixedBitSet>,
    /// By node: the slots that the current program was offered.
    pub offered: Vec<usize>,
    /// By node: when a mapper first accepted it.
    first_use: Vec<usize>,
    uses: usize,
    /// The first node on which a default binding gave way.
    gave_way: Option<usize>,
    program: usize,
    /// How many ranks the current program has, and how many of them have no seat yet.
    pub ranks: usize,
    pub left: usize,
}

/// A mapper's stay on one node.
pub struct Visit {
    pub node: usize,
    pub hardware: Rc<Hardware>,
    /// The threads that may be handed out during it.
    pub window: FixedBitSet,
    pub binds: bool,
}

impl<'a> Mapper<'a> {
    pub fn new(policy: &'a Policy, pool: Pool) -> Self {
        let count = pool.nodes.len();
        Self {
            policy,
            free: pool.nodes.iter().map(|node| all_set(node.hardware.whole().len())).collect(),
            pool,
            seats: Vec::new(),
            free_at_start: vec![FixedBitSet::new(); count],
            offered: vec![0; count],
            first_use: vec![usize::MAX; count],
            uses: 0,
            gave_way: None,
            program: 0,
            ranks: 0,
            left: 0,
        }
    }

    /// Turns to a program. Gives its nodes that can take ranks, and their free slots.
    pub fn begin(&mut self, program: usize, ranks: usize) -> (Vec<usize>, usize) {
        (self.program, self.ranks, self.left) = (program, ranks, ranks);
        let (mut targets, mut slots) = (Vec::new(), 0);
        for candidate in &self.pool.candidates[program] {
            let node = candidate.node;
            if !self.has_slot(node) {
                continue;
            }
            if let free @ 1.. = self.pool.nodes[node].free_slots() {
                self.offered[node] = candidate.listed_slots.unwrap_or(free);
                slots += self.offered[node];
            }
            if self.policy.binding.overload {
                self.free_at_start[node] = self.free[node].clone();
            }
            targets.push(node);
        }
        (targets, slots)
    }

    pub fn has_slot(&self, node: usize) -> bool {
        let node = &self.pool.nodes[node];
        (self.policy.oversubscribe || node.free_slots() > 0)
            && node.max_slots.is_none_or(|most| node.ranks < most)
    }

    /// Whether the mapper must leave the node after a rank. `max_slots` does not make it.
    pub fn is_full(&self, node: usize) -> bool {
        !self.policy.oversubscribe && self.pool.nodes[node].free_slots() == 0
    }

    pub fn visit(&self, node: usize) -> Visit {
        let (hardware, window) = (self.pool.nodes[node].hardware.clone(), self.free[node].clone());
        Visit { node, hardware, window, binds: self.policy.binding.level.is_some() }
    }

    /// A default binding gives way if the node's slots promise `ranks` ranks and its CPUs do not,
    /// however few of them are then started.
    pub fn expect(&mut self, visit: &mut Visit, ranks: usize) {
        let lacks_cpus = ranks > self.free_cpus(visit, &visit.hardware.whole()).count();
        if visit.binds
            && !self.policy.binding_given
            && lacks_cpus
            && ranks <= self.offered[visit.node]
        {
            visit.binds = false;
            self.gave_way.get_or_insert(visit.node);
        }
    }

    pub fn free_cpus<'v>(
        &self,
        visit: &'v Visit,
        range: &ThreadRange,
    ) -> impl Iterator<Item = &'v ThreadRange> + use<'v, '_> {
        let free = &self.free[visit.node];
        let units = visit.hardware.inside(self.policy.unit, range).iter();
        units.filter(move |&unit| unit.clone().all(|thread| free[thread] && visit.window[thread]))
    }

    /// How many of `wanted` ranks `range` takes, if any.
    pub fn admit(&mut self, visit: &Visit, range: &ThreadRange, wanted: usize) -> Option<usize> {
        let each = self.policy.cpus_per_rank;
        let fitting = self.free_cpus(visit, range).take(wanted.saturating_mul(each)).count() / each;
        let is_pattern = matches!(self.policy.mapping, Mapping::Pattern(..));
        let admitted = match fitting {
            _ if !self.has_slot(visit.node) => return None,
            _ if !visit.binds || wanted <= fitting => wanted,
            _ if is_pattern => return None,
            _ if self.policy.binding.overload => wanted,
            0 => return None,
            _ => fitting,
        };
        self.first_use[visit.node] = self.first_use[visit.node].min(self.uses);
        self.uses += 1;
        Some(admitted)
    }

    /// Maps a rank to `object`, or to the node, and binds it.
    pub fn place(&mut self, visit: &Visit, object: Option<&ThreadRange>) -> Result<(), Reason> {
        let locale = object.cloned().unwrap_or(visit.hardware.whole());
        let threads = match self.policy.binding.level.filter(|_| visit.binds) {
            None => Vec::new(),
            Some(_) if self.policy.cpus_per_rank > 1 => self.take_several(visit, object)?,
            Some(level) => self.take_one(visit, &locale, level)?.collect(),
        };
        self.seat(visit, locale, threads);
        Ok(())
    }

    /// No threads leave the rank unbound.
    pub fn seat(&mut self, visit: &Visit, locale: ThreadRange, threads: Vec<usize>) {
        let cpus = visit.hardware.binding(visit.hardware.cpus(threads));
        self.seats.push(Seat { node: visit.node, program: self.program, locale, cpus });
        self.pool.nodes[visit.node].ranks += 1;
        self.left = self.left.saturating_sub(1);
    }

    /// The first object in `locale` with a free CPU. The rank gets all of it, and uses up that CPU.
    fn take_one(
        &mut self,
        visit: &Visit,
        locale: &ThreadRange,
        level: Level,
    ) -> Result<ThreadRange, Reason> {
        let objects = visit.hardware.objects(level);
        let found = objects.iter().find_map(|object| {
            Some((object, self.free_cpus(visit, &common(object, locale)).next()?))
        });
        let Some((object, cpu)) = found else {
            return match self.policy.binding.if_supported {
                _ if objects.is_empty() && self.policy.binding_given => {
                    Err(Reason::NoSuchObject { option: "bind-to", level })
                }
                true => Ok(0..0),
                false => Err(self.out_of_cpus(self.policy.mapping.level())),
            };
        };
        let free = &mut self.free[visit.node];
        free.remove_range(cpu.clone());
        if self.policy.binding.overload && free.is_clear() {
            free.clone_from(&self.free_at_start[visit.node]);
        }
        Ok(object.clone())
    }

    /// The first free CPUs of `object`, or without one, of the first package that has enough.
    fn take_several(
        &mut self,
        visit: &Visit,
        object: Option<&ThreadRange>,
    ) -> Result<Vec<usize>, Reason> {
        let each = self.policy.cpus_per_rank;
        let mut packages = visit.hardware.objects(Level::Package).iter();
        let object = object.or_else(|| packages.find(|p| self.free_cpus(visit, p).count() >= each));
        let object = object.ok_or_else(|| self.out_of_cpus(Level::Package))?;
        let threads = self.free_cpus(visit, object).take(each).cloned().flatten().collect_vec();
        if threads.is_empty() {
            return Err(self.out_of_cpus(self.policy.mapping.level()));
        }
        threads.iter().for_each(|&thread| self.free[visit.node].remove(thread));
        Ok(threads)
    }

    /// Why the next rank has no place.
    pub fn out_of_cpus(&self, within: Level) -> Reason {
        let Policy { cpus_per_rank: each, unit, .. } = *self.policy;
        let wants_threads =
            within == Level::Hwthread || self.policy.binding.level == Some(Level::Hwthread);
        if wants_threads && unit == Level::Core && self.seats.is_empty() {
            return Reason::ThreadsNotCounted;
        }
        Reason::OutOfCpus { placed: self.ranks - self.left, ranks: self.ranks, each, unit, within }
    }

    /// Why ranks are unbound although nobody asked for that, and which options bring that about.
    pub fn why_unbound(&self) -> Option<(String, &'static [&'static str])> {
        if let Some(node) = self.gave_way {
            let host = &self.pool.nodes[node].host;
            let why =
                format!("binding is turned off, because {host} has more slots than free CPUs");
            return Some((why, blame::HOSTS));
        }
        let why = "allowing oversubscription turns binding off, even where the ranks fit; \
            --bind-to turns it on again";
        let is_off = self.policy.binding.level.is_none() && !self.policy.binding_given;
        is_off.then(|| (why.to_owned(), &["oversubscribe", "map-by"][..]))
    }

    /// `counts` are the ranks of each program.
    pub fn into_ranked(self, counts: &[usize]) -> Result<Placed, Reason> {
        let Policy { ref mapping, ranking, .. } = *self.policy;
        if *mapping == Mapping::Rankfile {
            return Ok((self.pool, self.seats));
        }
        let sorted = ranking.sort(self.seats, &self.pool, &self.first_use);
        let mut seats = Vec::new();
        for (own, &ranks) in sorted.chunk_by(|a, b| a.program == b.program).zip(counts) {
            // A pattern may have mapped more seats than ranks. It is fatal to number one of those:
            // ranking by slot numbers all, and ranking by node finishes its round.
            if let (&Mapping::Pattern(each, level), Some(surplus)) = (mapping, own.get(ranks)) {
                let in_last_round =
                    self.first_use[surplus.node] > self.first_use[own[ranks - 1].node];
                if ranking == Ranking::Slot || (ranking == Ranking::BY_NODE && in_last_round) {
                    return Err(Reason::PatternCut { each, level, ranks });
                }
            }
            seats.extend_from_slice(&own[..ranks]);
        }
        Ok((self.pool, seats))
    }
}

fn all_set(threads: usize) -> FixedBitSet {
    let mut set = FixedBitSet::with_capacity(threads);
    set.insert_range(..);
    set
}
