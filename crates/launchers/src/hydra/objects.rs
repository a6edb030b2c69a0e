//! `-bind-to core:2 -map-by socket`.
//!
//! The mapping cuts the node into domains, which ranks visit in turn. A rank gets the binding's
//! objects from a starting CPU in its domain on. If a binding is narrower than a domain, that
//! start moves on by the binding's width with each visit. Everything wraps round.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::Finding;
use rankplan_model::level::Level;
use rankplan_model::prose::closest;
use rankplan_model::source::Text;
use rankplan_model::topology::Topology;

use super::request::Request;
use crate::mpiexec::line::Role;
use crate::mpiexec::{LocalGroup, Outcome, not_modelled, refused};
use crate::numbers::atoi;
use crate::typos;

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
pub fn bind(
    request: &Request,
    binding: &Text,
    mapping: &Text,
    group: &LocalGroup,
) -> Outcome<Vec<CpuSet>> {
    let topology = group.topology;
    let bound = Groups::of(request, binding, topology)?;
    let mapped = Groups::of(request, mapping, topology)?;
    if mapped.width > topology.pus.len() {
        let (asked, present) = (mapped.count, mapped.objects.len());
        let reason = format!("`{mapping}` asks for {asked} of the node's {present}");
        return Err(refused(reason, mapping));
    }
    refuse_no_objects(binding, bound.count)?;
    refuse_no_objects(mapping, mapped.count)?;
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
    let period: Option<Vec<_>> = (0..group.ranks.min(domain_count * visits)).map(cpus_of).collect();
    let period = period.ok_or_else(|| {
        let limit = format!("`{binding}` is not modelled where some CPUs lack such an object");
        not_modelled(limit, binding)
    })?;
    Ok(period.into_iter().cycle().take(group.ranks).collect())
}

pub fn check_spelling(request: &Request, value: &Text) -> Outcome<()> {
    refuse_no_objects(value, parse(request, value)?.1)
}

/// `core:2` on a node: the cores, taken two at a time.
struct Groups {
    objects: Vec<CpuSet>,
    count: usize,
    /// The CPUs in a group, by Hydra's estimate: it takes all objects to be of one size.
    width: usize,
}

impl Groups {
    fn of(request: &Request, text: &Text, topology: &Topology) -> Outcome<Self> {
        let (level, count) = parse(request, text)?;
        let objects = topology.objects(level).iter().unique().cloned().collect_vec();
        // hwloc keeps a package that has memory but none of the job's CPUs, and Hydra counts it.
        let hides_package = level == Level::Package
            && !topology.disallowed.is_empty()
            && topology.numa.iter().any(|node| node.cpus.is_empty());
        let outnumber_cpus = objects.len() > topology.pus.len();
        if hides_package || outnumber_cpus || objects.iter().any(CpuSet::is_empty) {
            let limit = format!("`{text}` is not modelled where one has no CPUs");
            return Err(not_modelled(limit, text));
        }
        if objects.is_empty() {
            let message = format!("`{text}` needs {}, and the topology has none", level.one());
            // A drawn machine leaves out what the real one may have.
            let is_drawn = topology.model_of.is_some();
            return Err(if is_drawn {
                not_modelled(message, text)
            } else {
                refused(message, text)
            });
        }
        Ok(Self { width: topology.pus.len() / objects.len() * count, objects, count })
    }

    /// Every object once, beginning at `first`.
    fn from(&self, first: usize) -> impl Iterator<Item = &CpuSet> {
        let (before, after) = self.objects.split_at(first % self.objects.len());
        after.iter().chain(before)
    }
}

fn parse(request: &Request, value: &Text) -> Outcome<(Level, usize)> {
    // The name can be wrong whatever the count is.
    let start = value.known_start().trim_start_matches(':');
    let name = match start.split_once(':') {
        Some((name, _)) => name,
        None => value.known().map(|_| start)?,
    };
    match LEVELS.iter().find(|(names, _)| names.split(' ').contains(&name)) {
        Some(&(_, level)) => {
            let count = value.known()?.split(':').filter(|field| !field.is_empty()).nth(1);
            Ok((level, count.map_or(1, atoi) as usize))
        }
        None if OTHER_OBJECTS.iter().any(|prefix| name.starts_with(prefix)) => {
            Err(not_modelled(format!("binding and mapping by `{value}` are not modelled"), value))
        }
        None => Err(unknown_object(request, value, name).into()),
    }
}

fn unknown_object(request: &Request, value: &Text, name: &str) -> Finding {
    let finding = *refused(format!("Hydra knows no object `{name}`"), value.place_of(name));
    let Some(meant) = closest(name, LEVELS.iter().flat_map(|(names, _)| names.split(' '))) else {
        return finding
            .advice("name hwthread, core, l3cache, numa or socket, with any count: core:4");
    };
    let summary = format!("write `{meant}` in place of `{name}`");
    let options = request.line.all(Role::Binding).chain(request.line.all(Role::Mapping));
    let finding = request.with_fix(finding, typos::safety(name, meant), &summary, |words| {
        for option in options.filter(|option| option.value == *value) {
            let word = &mut words[option.positions.end - 1];
            let start = &word.known_start()[word.len() - value.len()..];
            *word = word.replacing(start.matches(name).take(1).map(|old| (old, meant))).0.into();
        }
    });
    if finding.fixes.is_empty() { finding.advice(summary) } else { finding }
}

fn refuse_no_objects(value: &Text, count: usize) -> Outcome<()> {
    if count > 0 {
        return Ok(());
    }
    let finding = refused(format!("Hydra reads the count in `{value}` as 0, and crashes"), value);
    Err(finding.advice("for 4 cores to a rank, write -bind-to core:4").into())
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
