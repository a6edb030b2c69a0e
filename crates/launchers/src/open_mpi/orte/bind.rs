//! How each node binds its ranks in Open MPI 4.

use itertools::Itertools;
use rankplan_model::level::Level;

use super::directives::{Mapping, Target};
use super::policy::Policy;
use crate::open_mpi::hardware::{ThreadRange, overlap};
use crate::open_mpi::pool::{Pool, PoolNode};
use crate::open_mpi::seat::Seat;
use crate::open_mpi::slot_list::existing_threads;
use crate::open_mpi::stop::Reason;

/// `seats` are in the order of mapping. Gives the reason if ranks stay unbound unasked.
pub fn bind(
    policy: &Policy,
    mapping: Mapping,
    is_small: bool,
    pool: &Pool,
    seats: &mut [Seat],
) -> Result<Option<String>, Reason> {
    let turned_off = |node: &PoolNode, lack: &str| {
        format!("binding is turned off, because {} has more ranks than {lack}", node.host)
    };
    let level = match policy.binding.target {
        Some(Target::Object(level)) => level,
        Some(Target::None | Target::CpuList) => return Ok(None),
        None => {
            if let Some(node) = pool.nodes.iter().find(|node| node.ranks > node.slots) {
                return Ok(Some(turned_off(node, "slots")));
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
            return Err(Reason::NoSuchObject { option: "bind-to", level });
        }
        let mut binder = Binder { policy, node, level, objects, bound: vec![0; objects.len()] };
        let ranks = seats.len();
        let outcome = seats.iter_mut().enumerate().try_for_each(|(placed, seat)| {
            let threads = match in_place {
                true => binder.own_or_nearest(&seat.locale)?,
                false => binder.least_used(&seat.locale, placed, ranks)?,
            };
            seat.cpus = node.hardware.binding(node.hardware.cpus(threads));
            Ok(())
        });
        match outcome {
            Err(Reason::Overload { .. }) if policy.binding.target.is_none() => {
                seats.iter_mut().for_each(|seat| seat.cpus = None);
                first_unbound.get_or_insert(node);
            }
            outcome => outcome?,
        }
    }
    Ok(first_unbound.map(|node| turned_off(node, "CPUs to bind them to")))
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
    node: &'a PoolNode,
    level: Level,
    objects: &'a [ThreadRange],
    /// How many ranks each object has.
    bound: Vec<usize>,
}

impl Binder<'_> {
    /// For a binding to the level of the mapping: a full object passes the rank to the next with room.
    fn own_or_nearest(&mut self, locale: &ThreadRange) -> Result<Vec<usize>, Reason> {
        let own = self.objects.iter().position(|object| object == locale).unwrap_or(0);
        let mut nearest = (own..self.objects.len()).chain((0..own).rev());
        let object = nearest.find(|&object| self.bound[object] < self.capacity(object));
        Ok(self.take(object.unwrap_or(own))?.collect())
    }

    /// Starts at the least used object in `locale`. With `pe`, those after it follow, wherever they lie.
    fn least_used(
        &mut self,
        locale: &ThreadRange,
        placed: usize,
        ranks: usize,
    ) -> Result<Vec<usize>, Reason> {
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
        Err(Reason::OutOfCpus { placed, ranks, each: each.max(1), unit, within: Level::Node })
    }

    fn capacity(&self, object: usize) -> usize {
        self.node.hardware.inside(self.policy.unit, &self.objects[object]).len()
    }

    fn take(&mut self, object: usize) -> Result<ThreadRange, Reason> {
        self.bound[object] += 1;
        if self.bound[object] > self.capacity(object) && !self.policy.binding.overload {
            return Err(Reason::Overload { host: self.node.host.to_string(), level: self.level });
        }
        Ok(self.objects[object].clone())
    }
}

/// `--bind-to cpu-list`, with `seats` in the order of ranks. `ordered` hands out the list's
/// hardware threads one each, by OS index, even though the list counts cores.
pub fn bind_to_cpu_list(policy: &Policy, pool: &Pool, seats: &mut [Seat]) -> Result<(), Reason> {
    if policy.binding.target != Some(Target::CpuList) {
        return Ok(());
    }
    let listed = |PoolNode { hardware, .. }: &PoolNode| match policy.cpu_list {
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
        let cpus = pool.nodes[seat.node].hardware.binding(cpus);
        seat.cpus = Some(cpus.ok_or(Reason::ListTooShort { placed, ranks })?);
    }
    Ok(())
}
