//! How each node binds its ranks in Open MPI 4.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::level::Level;

use super::directives::{Mapping, Target};
use super::policy::Policy;
use crate::open_mpi::hardware::{Span, overlap};
use crate::open_mpi::pool::{Node, Pool};
use crate::open_mpi::slot_list::existing_threads;
use crate::open_mpi::{Seat, Stop};

/// `seats` are in the order of mapping.
pub fn bind(
    policy: &Policy,
    mapping: Mapping,
    is_small: bool,
    pool: &Pool,
    seats: &mut [Seat],
    remarks: &mut Vec<Finding>,
) -> Result<(), Stop> {
    let mut turned_off = |node: &Node, lack: &str| {
        let message =
            format!("binding is turned off, because {} has more ranks than {lack}", node.host);
        remarks.push(Code::SilentlyChanged.warning(message));
    };
    let level = match policy.binding.target {
        Some(Target::Object(level)) => level,
        Some(Target::None | Target::CpuList) => return Ok(()),
        None => {
            if let Some(node) = pool.nodes.iter().find(|node| node.ranks > node.slots) {
                turned_off(node, "slots");
                return Ok(());
            }
            default_level(policy, mapping, is_small)
        }
    };
    let in_place = matches!(mapping, Mapping::Object(l) | Mapping::Pattern(_, l) if l == level);

    let mut by_node = pool.nodes.iter().map(|_| Vec::new()).collect_vec();
    seats.iter_mut().for_each(|seat| by_node[seat.node].push(seat));
    let mut first_unbound = None;
    for (node, mut seats) in pool.nodes.iter().zip(by_node).filter(|(_, seats)| !seats.is_empty()) {
        let objects = node.hardware.objects(level);
        if objects.is_empty() {
            return Err(Stop::NoSuchObject(level));
        }
        let mut binder = Binder { policy, node, level, objects, bound: vec![0; objects.len()] };
        let ranks = seats.len();
        let outcome = seats.iter_mut().enumerate().try_for_each(|(placed, seat)| {
            let threads = match in_place {
                true => binder.own_or_nearest(&seat.locale)?,
                false => binder.least_used(&seat.locale, placed, ranks)?,
            };
            seat.cpus = Some(node.hardware.cpus(threads));
            Ok(())
        });
        match outcome {
            Err(Stop::Overload { .. }) if policy.binding.target.is_none() => {
                seats.iter_mut().for_each(|seat| seat.cpus = None);
                first_unbound.get_or_insert(node);
            }
            outcome => outcome?,
        }
    }
    first_unbound.into_iter().for_each(|node| turned_off(node, "CPUs to bind them to"));
    Ok(())
}

fn default_level(policy: &Policy, mapping: Mapping, is_small: bool) -> Level {
    match mapping {
        _ if policy.cpus_per_rank > 0 => policy.unit,
        Mapping::Object(level) if policy.mapping_given => level,
        _ if is_small => policy.unit,
        _ => Level::Numa,
    }
}

struct Binder<'a> {
    policy: &'a Policy<'a>,
    node: &'a Node,
    level: Level,
    objects: &'a [Span],
    /// How many ranks each object has.
    bound: Vec<usize>,
}

impl Binder<'_> {
    /// For a binding to the level of the mapping: a full object passes the rank to the next with room.
    fn own_or_nearest(&mut self, locale: &Span) -> Result<Vec<usize>, Stop> {
        let own = self.objects.iter().position(|object| object == locale).unwrap_or(0);
        let mut nearest = (own..self.objects.len()).chain((0..own).rev());
        let object = nearest.find(|&object| self.bound[object] < self.capacity(object));
        Ok(self.take(object.unwrap_or(own))?.collect())
    }

    /// Starts at the least used object in `locale`. With `pe`, those after it follow, wherever they lie.
    fn least_used(
        &mut self,
        locale: &Span,
        placed: usize,
        ranks: usize,
    ) -> Result<Vec<usize>, Stop> {
        let Policy { cpus_per_rank: each, unit, .. } = *self.policy;
        let near = self.objects.iter().positions(|object| overlap(object, locale));
        let first = near.min_by_key(|&object| self.bound[object]).unwrap_or(self.objects.len());
        let (mut threads, mut cpus) = (Vec::new(), 0);
        for object in first..self.objects.len() {
            threads.extend(self.take(object)?);
            cpus += self.capacity(object);
            if cpus >= each {
                return Ok(threads);
            }
        }
        Err(Stop::OutOfCpus { placed, ranks, each: each.max(1), unit, within: Level::Node })
    }

    fn capacity(&self, object: usize) -> usize {
        self.node.hardware.inside(self.policy.unit, &self.objects[object]).len()
    }

    fn take(&mut self, object: usize) -> Result<Span, Stop> {
        self.bound[object] += 1;
        if self.bound[object] > self.capacity(object) && !self.policy.binding.overload {
            return Err(Stop::Overload { host: self.node.host.to_string(), level: self.level });
        }
        Ok(self.objects[object].clone())
    }
}

/// `--bind-to cpu-list`, with `seats` in the order of ranks. `ordered` hands out the list's
/// hardware threads one each, by OS index, even though the list counts cores.
pub fn bind_to_cpu_list(policy: &Policy, pool: &Pool, seats: &mut [Seat]) -> Result<(), Stop> {
    if policy.binding.target != Some(Target::CpuList) {
        return Ok(());
    }
    let listed = |Node { hardware, .. }: &Node| match policy.cpu_list {
        Some(list) => hardware.cpus(existing_threads(list, hardware.objects(policy.unit))),
        None => hardware.all_cpus.clone(),
    };
    let lists = pool.nodes.iter().map(listed).collect_vec();
    let mut unused = lists.iter().map(|cpus| cpus.iter()).collect_vec();
    let ranks = seats.len();
    for (placed, seat) in seats.iter_mut().enumerate() {
        let cpus = match policy.binding.ordered {
            true => unused[seat.node].next().into_iter().collect(),
            false => lists[seat.node].clone(),
        };
        if cpus.is_empty() {
            return Err(Stop::ListTooShort { placed, ranks });
        }
        seat.cpus = Some(cpus);
    }
    Ok(())
}
