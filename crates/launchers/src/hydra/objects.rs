//! `-bind-to core:2 -map-by socket`.
//!
//! The mapping cuts the node into domains, which ranks visit in turn. A rank gets the binding's
//! objects from a starting CPU in its domain on. If a binding is narrower than a domain, that
//! start moves on by the binding's width with each visit. Everything wraps round.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::level::Level;
use rankplan_model::prose::closest;
use rankplan_model::topology::Topology;

use crate::shared::{Outcome, Station, atoi, not_modelled, refused};

const LEVELS: [(&str, Level); 8] = [
    ("machine", Level::Node),
    ("socket package", Level::Package),
    ("numa numanode", Level::Numa),
    ("l3cache l3dcache l3ucache", Level::L3),
    ("l2cache l2dcache l2ucache", Level::L2),
    ("l1cache l1dcache l1ucache", Level::L1),
    ("core", Level::Core),
    ("hwthread", Level::Hwthread),
];

/// The beginnings of names for devices, and for caches that a [`Topology`] does not keep.
const OTHER_OBJECTS: [&str; 12] =
    ["gpu", "pci", "ib", "hfi", "hsn", "eth", "en", "l4", "l5", "l1i", "l2i", "l3i"];

/// The CPUs of each local rank.
pub fn bind(binding: &str, mapping: &str, station: &Station) -> Outcome<Vec<CpuSet>> {
    let topology = station.topology;
    let (bound, mapped) = (Groups::of(binding, topology)?, Groups::of(mapping, topology)?);
    if mapped.width > topology.pus.len() {
        let (asked, present) = (mapped.count, mapped.objects.len());
        return Err(refused(format!("`{mapping}` asks for {asked} of the node's {present}")));
    }
    let is_narrow = bound.width < mapped.width;
    let domain_count = steps_to_return(mapped.count, mapped.objects.len());
    let visits = if is_narrow { steps_to_return(bound.width, mapped.width) } else { 1 };

    let cpus_of = |rank: usize| {
        let (visit, first) = (rank / domain_count, rank % domain_count * mapped.count);
        let members = || mapped.from(first).take(mapped.count);
        let domain = CpuSet::union_of(members());
        let head = members().next()?;
        let pus = topology.pus.iter().filter(|&&cpu| domain.contains(cpu)).collect_vec();
        let offset = pus.iter().position(|&&cpu| head.contains(cpu))?;
        let start = *pus[(offset + visit * bound.width) % pus.len()];

        // A narrow binding wraps at the edge of the object around its domain.
        let fence = if is_narrow { enclosing(&domain, topology) } else { topology.cpus() };
        let own = bound.objects.iter().position(|object| object.contains(start))?;
        let further = bound.from(own).skip(1).filter(|object| object.is_subset(&fence));
        Some(CpuSet::union_of(further.take(bound.count - 1).chain([&bound.objects[own]])))
    };
    let period: Option<Vec<_>> =
        (0..station.ranks.min(domain_count * visits)).map(cpus_of).collect();
    let period = period.ok_or_else(|| {
        not_modelled(format!("`{binding}` is not modelled where some CPUs lack such an object"))
    })?;
    Ok(period.into_iter().cycle().take(station.ranks).collect())
}

pub fn is_valid(text: &str) -> bool {
    parse(text).is_ok()
}

/// `core:2` on a node: the cores, taken two at a time.
struct Groups {
    objects: Vec<CpuSet>,
    count: usize,
    /// The CPUs in a group, by Hydra's estimate: it takes all objects to be of one size.
    width: usize,
}

impl Groups {
    fn of(text: &str, topology: &Topology) -> Outcome<Self> {
        let (level, count) = parse(text)?;
        let objects = topology.objects(level).iter().unique().cloned().collect_vec();
        // hwloc keeps a package that has memory but none of the job's CPUs, and Hydra counts it.
        let hides_package = level == Level::Package
            && !topology.disallowed.is_empty()
            && topology.numa.iter().any(|node| node.cpus.is_empty());
        let outnumber_cpus = objects.len() > topology.pus.len();
        if hides_package || outnumber_cpus || objects.iter().any(CpuSet::is_empty) {
            return Err(not_modelled(format!("`{text}` is not modelled where one has no CPUs")));
        }
        if objects.is_empty() {
            let message = format!("`{text}` needs {}, and the topology has none", level.one());
            // A drawn machine leaves out what the real one may have.
            let is_drawn = topology.model_of.is_some();
            return Err(if is_drawn { not_modelled(message) } else { refused(message) });
        }
        Ok(Self { width: topology.pus.len() / objects.len() * count, objects, count })
    }

    /// Every object once, beginning at `first`.
    fn from(&self, first: usize) -> impl Iterator<Item = &CpuSet> {
        let (before, after) = self.objects.split_at(first % self.objects.len());
        after.iter().chain(before)
    }
}

fn parse(text: &str) -> Outcome<(Level, usize)> {
    let mut fields = text.split(':').filter(|field| !field.is_empty());
    let name = fields.next().unwrap_or_default();
    let Some(&(_, level)) = LEVELS.iter().find(|(names, _)| names.split(' ').contains(&name))
    else {
        if OTHER_OBJECTS.iter().any(|prefix| name.starts_with(prefix)) {
            return Err(not_modelled(format!("binding and mapping by `{text}` are not modelled")));
        }
        let advice = match closest(name, LEVELS.iter().flat_map(|(names, _)| names.split(' '))) {
            Some(meant) => format!("write `{meant}`, if that is meant"),
            None => "name hwthread, core, l3cache, numa or socket, with any count: core:4".into(),
        };
        return Err(refused(format!("Hydra knows no object `{name}`")).advice(advice).into());
    };
    match fields.next().map_or(1, atoi) {
        0 => Err(refused(format!("Hydra reads the count in `{text}` as 0, and crashes"))
            .advice("for 4 cores to a rank, write -bind-to core:4")
            .into()),
        count => Ok((level, count as usize)),
    }
}

/// The CPUs of the smallest object that holds all of `cpus`.
fn enclosing(cpus: &CpuSet, topology: &Topology) -> CpuSet {
    let holders = LEVELS.iter().filter_map(|&(_, level)| {
        topology.objects(level).iter().find(|object| cpus.is_subset(object)).cloned()
    });
    holders.min_by_key(CpuSet::len).unwrap_or_default()
}

/// How many steps of `stride` round a circle of `length` lead back to the start.
fn steps_to_return(stride: usize, length: usize) -> usize {
    (1..length).find(|steps| (steps * stride).is_multiple_of(length)).unwrap_or(length)
}
