//! How Open MPI 4 deals ranks to nodes and objects. It counts slots, and never looks at CPUs.

use std::iter::repeat_n;

use itertools::Itertools;
use rankplan_model::level::Level;

use super::directives::Mapping;
use super::policy::Policy;
use crate::open_mpi::hardware::ThreadRange;
use crate::open_mpi::pool::{Pool, PoolNode};
use crate::open_mpi::seat::{Seat, check_size, even_shares};
use crate::open_mpi::stop::Reason;

/// The seats in the order of mapping. `mapping` becomes the one that was used.
pub fn map(
    policy: &Policy,
    used: &mut Mapping,
    counts: &[Option<usize>],
    pool: &mut Pool,
) -> Result<Vec<Seat>, Reason> {
    let mut seats = Vec::new();
    let mut bookmark = None;
    for (program, &count) in counts.iter().enumerate() {
        let mapping = *used;
        let mut targets = usable_nodes(policy, pool, program, count)?;
        start_from(bookmark, &mut targets, &pool.nodes);
        bookmark = targets.first().copied();

        let total =
            |of: &dyn Fn(&PoolNode) -> usize| targets.iter().map(|&n| of(&pool.nodes[n])).sum();
        let slots = total(&PoolNode::free_slots);
        let ranks = match (count, mapping) {
            (Some(ranks), _) => ranks,
            (None, Mapping::Pattern(each, level)) => {
                each.saturating_mul(total(&|node| node.hardware.with_cpus(level).count()))
            }
            (None, _) if counts.len() > 1 => return Err(Reason::CountMissing),
            (None, _) => slots.max(1),
        };
        if ranks == 0 {
            return Err(Reason::NoHosts);
        }
        let too_few_slots = (slots < ranks && !policy.oversubscribe)
            .then_some(Reason::TooFewSlots { program, ranks, slots });
        // A pattern may run out before the slots do.
        if let Some(reason) =
            too_few_slots.clone().filter(|_| !matches!(mapping, Mapping::Pattern(..)))
        {
            return Err(reason);
        }
        check_size(ranks.saturating_add(seats.len()))?;

        let has =
            |level| targets.iter().all(|&n| pool.nodes[n].hardware.with_cpus(level).count() > 0);
        let mapping = match mapping {
            Mapping::Object(level) if !has(level) => Mapping::Slot,
            // A program that finds no free slot turns the whole job into one mapped by slot.
            Mapping::Object(_) if slots == 0 && !policy.span && policy.turn.is_none() => {
                seats.iter_mut().for_each(|seat: &mut Seat| {
                    seat.locale = pool.nodes[seat.node].hardware.whole()
                });
                *used = Mapping::Slot;
                Mapping::Slot
            }
            other => other,
        };
        let (nodes, seats) = (&mut pool.nodes, &mut seats);
        let mut dealer = Dealer { policy, mapping, nodes, seats, program, left: ranks };
        match mapping {
            Mapping::Slot | Mapping::Listed => dealer.by_slot(&targets)?,
            Mapping::Node => dealer.by_node(targets, slots < ranks)?,
            Mapping::Object(level) if policy.span => {
                dealer.across_nodes(&targets, level)?;
                bookmark = seats.last().map(|seat| seat.node);
            }
            Mapping::Object(_) => dealer.by_object(&targets)?,
            Mapping::Pattern(each, level) => match dealer.by_pattern(&targets, each, level) {
                Err(full @ Reason::NodeFull { .. }) => return Err(too_few_slots.unwrap_or(full)),
                outcome => outcome?,
            },
        }
    }
    Ok(seats)
}

pub fn usable_nodes(
    policy: &Policy,
    pool: &Pool,
    program: usize,
    count: Option<usize>,
) -> Result<Vec<usize>, Reason> {
    let candidates = &pool.candidates[program];
    let usable = candidates.iter().map(|candidate| candidate.node).filter(|&node| {
        let node = &pool.nodes[node];
        let below_limit = node.max_slots.is_none_or(|most| node.ranks <= most);
        below_limit && (policy.oversubscribe || node.free_slots() > 0)
    });
    match usable.collect_vec() {
        _ if candidates.is_empty() => Err(Reason::NoHosts),
        none if none.is_empty() => {
            Err(Reason::TooFewSlots { program, ranks: count.unwrap_or(1), slots: 0 })
        }
        usable => Ok(usable),
    }
}

/// A program starts where the last one did, or at the next free node, or at the least loaded one.
fn start_from(bookmark: Option<usize>, targets: &mut [usize], nodes: &[PoolNode]) {
    targets.rotate_left(targets.iter().position(|&node| Some(node) == bookmark).unwrap_or(0));
    let excess = |&node: &usize| nodes[node].ranks as i64 - nodes[node].slots as i64;
    let free = targets.iter().position(|node| excess(node) < 0);
    let least_loaded = || {
        let last_is_lighter = targets.last().map(excess) < targets.first().map(excess);
        let from_end = targets.iter().rev().position_min_by_key(|node| excess(node))?;
        last_is_lighter.then_some(targets.len() - 1 - from_end)
    };
    targets.rotate_left(free.or_else(least_loaded).unwrap_or(0));
}

/// Deals the ranks of one program.
struct Dealer<'a> {
    policy: &'a Policy<'a>,
    mapping: Mapping,
    nodes: &'a mut [PoolNode],
    seats: &'a mut Vec<Seat>,
    program: usize,
    left: usize,
}

impl Dealer<'_> {
    /// Fills the slots, and spreads the rest evenly.
    fn by_slot(&mut self, targets: &[usize]) -> Result<(), Reason> {
        for &node in targets {
            let free = self.nodes[node].free_slots();
            self.give(node, self.turn(node).filter(|_| free > 0).unwrap_or(free))?;
        }
        for (&node, share) in targets.iter().zip(even_shares(self.left, targets.len())) {
            if self.left > 0 {
                self.give(node, self.nodes[node].free_slots() + share)?;
                self.check_slots(node)?;
            }
        }
        Ok(())
    }

    /// Equal shares, as far as the slots go.
    fn by_node(&mut self, mut targets: Vec<usize>, beyond_slots: bool) -> Result<(), Reason> {
        let ignores_slots = beyond_slots || self.policy.turn.is_some();
        let mut sharers = targets.len();
        while self.left > 0 && sharers > 0 {
            // The shares are cut before the nodes that the last round filled drop out.
            let shares = even_shares(self.left.max(sharers), sharers);
            targets.retain(|&node| ignores_slots || self.nodes[node].free_slots() > 0);
            for (&node, share) in targets.iter().zip(shares) {
                let room = if ignores_slots { share } else { self.nodes[node].free_slots() };
                self.give(node, self.turn(node).unwrap_or(share.min(room)))?;
                self.check_slots(node)?;
            }
            sharers = targets.len();
        }
        Ok(())
    }

    /// Fills the slots, and then deals one rank at a time.
    fn by_object(&mut self, targets: &[usize]) -> Result<(), Reason> {
        let mut at_least = 0;
        while self.left > 0 {
            for &node in targets {
                let count = self.turn(node).unwrap_or(self.nodes[node].free_slots());
                self.give(node, count.max(at_least))?;
                self.check_slots(node)?;
            }
            at_least = 1;
        }
        Ok(())
    }

    /// `span` gives each node the shares of its objects, whatever its slots.
    fn across_nodes(&mut self, targets: &[usize], level: Level) -> Result<(), Reason> {
        if self.policy.turn.is_some() {
            return Err(Reason::unmodelled("span beside a count for each node or socket"));
        }
        let objects = |node: &PoolNode| node.hardware.with_cpus(level).count();
        let mut shares =
            even_shares(self.left, targets.iter().map(|&n| objects(&self.nodes[n])).sum());
        for &node in targets {
            self.give(node, shares.by_ref().take(objects(&self.nodes[node])).sum())?;
        }
        Ok(())
    }

    fn by_pattern(&mut self, targets: &[usize], each: usize, level: Level) -> Result<(), Reason> {
        let ranks = self.left;
        for &node in targets {
            let hardware = self.nodes[node].hardware.clone();
            let locales = hardware.with_cpus(level).flat_map(|object| repeat_n(object, each));
            locales.take(self.left).for_each(|locale| self.seat(node, locale.clone()));
            self.check_slots(node)?;
        }
        match self.left {
            0 => Ok(()),
            left => Err(Reason::PatternTooShort { each, level, placed: ranks - left, ranks }),
        }
    }

    fn turn(&self, node: usize) -> Option<usize> {
        let (each, level) = self.policy.turn?;
        Some(each * self.nodes[node].hardware.with_cpus(level).count().max(1))
    }

    /// The ranks of a node go round its objects, whichever program they run.
    fn give(&mut self, node: usize, count: usize) -> Result<(), Reason> {
        let level = if let Mapping::Object(level) = self.mapping { level } else { Level::Node };
        let hardware = self.nodes[node].hardware.clone();
        let objects = hardware.with_cpus(level).collect_vec();
        for _ in 0..count.min(self.left) {
            let turn = self.nodes[node].ranks.checked_rem(objects.len());
            let lack = Reason::NoSuchObject { option: "map-by", level: Level::Core };
            let locale = objects[turn.ok_or(lack)?];
            let (wanted, has) =
                (self.policy.cpus_per_rank, hardware.inside(self.policy.unit, locale).len());
            if wanted > has && level != Level::Node {
                return Err(Reason::ObjectTooSmall { level, wanted, has });
            }
            self.seat(node, locale.clone());
        }
        Ok(())
    }

    fn seat(&mut self, node: usize, locale: ThreadRange) {
        self.seats.push(Seat { node, program: self.program, locale, cpus: None });
        self.nodes[node].ranks += 1;
        self.left -= 1;
    }

    fn check_slots(&self, node: usize) -> Result<(), Reason> {
        let node = &self.nodes[node];
        if node.ranks > node.slots && !self.policy.oversubscribe {
            Err(node.full())
        } else {
            Ok(())
        }
    }
}
