//! lscpu's summary: counts, and the CPUs of each NUMA node.

use std::num::NonZeroUsize;

use itertools::Itertools;

use super::error::LscpuError;
use crate::cpuset::{Cpu, CpuSet};
use crate::level::Level;
use crate::topology::excerpt::excerpt;
use crate::topology::limits::Limit;
use crate::topology::listing::Listing;
use crate::topology::model::{Numbering, Topology};

const THREADS: &[&str] = &["Thread(s) per core"];
const CORES: &[&str] = &["Core(s) per socket", "Core(s) per cluster"];
const SOCKETS: &[&str] = &["Socket(s)", "CPU socket(s)", "Cluster(s)"];

pub struct Summary<'a>(Vec<(&'a str, &'a str)>);

/// The NUMA nodes that have CPUs, each with its OS index.
type NumaNodes = Vec<(u32, CpuSet)>;

impl<'a> Summary<'a> {
    pub fn of(fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> Option<Self> {
        let fields = fields.into_iter().map(|(name, value)| (name.trim(), value.trim()));
        let fields = fields.collect_vec();
        let is_own = |(name, _): &(&str, &str)| THREADS.contains(name) || CORES.contains(name);
        fields.iter().any(is_own).then_some(Self(fields))
    }

    fn values(&self, names: &[&str]) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(|(name, _)| names.contains(name)).map(|&(_, value)| value)
    }

    fn number(&self, names: &[&'static str]) -> Result<u32, LscpuError> {
        let number = self.values(names).find_map(|value| value.parse().ok().filter(|&it| it > 0));
        number.ok_or(LscpuError::Missing(names[0]))
    }

    fn numa_nodes(&self) -> Result<NumaNodes, LscpuError> {
        let lists = self.0.iter().filter_map(|&(name, list)| {
            let index = name.strip_prefix("NUMA node")?.strip_suffix(" CPU(s)")?.parse().ok()?;
            (!list.is_empty()).then_some((index, list))
        });
        let lists = lists.unique_by(|&(index, _)| index);
        lists.map(|(index, list)| Ok((index, cpu_list(list)?))).collect()
    }

    /// Newer releases write `512 MiB (16 instances)`.
    fn instances(&self, cache: &str) -> Option<usize> {
        let names = [cache, &format!("{cache} cache")];
        self.values(&names).find_map(|it| it.split_once('(')?.1.split(' ').next()?.parse().ok())
    }

    /// A field of the node's shape that is given again with another value.
    fn contradiction(&self) -> Option<&'a str> {
        let is_of_shape = |name: &str| {
            [THREADS, CORES, SOCKETS].iter().any(|names| names.contains(&name))
                || ["CPU(s)", "L3", "L3 cache"].contains(&name)
                || name.starts_with("NUMA node")
        };
        let names = self.0.iter().filter(|(name, _)| is_of_shape(name)).unique().map(|it| it.0);
        names.duplicates().next()
    }

    pub fn topology(&self) -> Result<Topology, LscpuError> {
        let shape = [self.number(SOCKETS)?, self.number(CORES)?, self.number(THREADS)?];
        let counting = Listing::counting(shape)?;
        let [sockets, cores, threads] = shape.map(|number| number as usize);
        let (cores, product) = (sockets * cores, sockets * cores * threads);
        let online = self.values(&["On-line CPU(s) list"]).next().map(cpu_list).transpose()?;
        let stated = self.number(&["CPU(s)"]).ok().map(|cpus| cpus as usize);
        if let Some(cpus) =
            online.as_ref().map(CpuSet::len).or(stated).filter(|&cpus| cpus != product)
        {
            return Err(LscpuError::Uneven { product, cpus });
        }
        if let Some(name) = self.contradiction() {
            return Err(LscpuError::SeveralNodes(excerpt(name)));
        }
        let mut nodes = self.numa_nodes()?;
        if let Some(online) = &online {
            nodes.iter_mut().for_each(|(_, cpus)| *cpus = cpus.intersection(online));
            nodes.retain(|(_, cpus)| !cpus.is_empty());
        }
        nodes.sort_by_key(|(_, cpus)| cpus.first());
        let sizes = nodes.iter().map(|(_, cpus)| cpus.len());
        let listed = CpuSet::union_of(nodes.iter().map(|(_, cpus)| cpus)).len();
        if !nodes.is_empty() && (sizes.sum::<usize>(), listed) != (product, product) {
            return Err(LscpuError::Numa);
        }

        let is_power = self.values(&["Architecture"]).any(|name| name.starts_with("ppc"));
        let cpus =
            logical_order(&nodes, threads, is_power).filter(|_| shows_sockets(&nodes, sockets));
        let numbering = if cpus.is_some() { Numbering::Known } else { Numbering::Logical };
        let mut listing = cpus.map_or(counting, Listing::of);
        listing.add_even(Level::Package, sockets);
        listing.add_even(Level::Core, cores);
        if !nodes.is_empty() {
            let each = nodes.iter().flat_map(|(index, cpus)| cpus.iter().map(move |_| *index));
            listing.add(Level::Numa, each);
        } else if self.number(&["NUMA node(s)"]).is_ok_and(|nodes| nodes == 1) {
            listing.add_even(Level::Numa, 1);
        }
        for (level, name) in [(Level::L3, "L3"), (Level::L2, "L2"), (Level::L1, "L1d")] {
            let nests =
                |caches: usize, other: usize| caches.max(other).is_multiple_of(caches.min(other));
            let is_even = |&caches: &usize| {
                caches > 0
                    && cores.is_multiple_of(caches)
                    && nests(caches, sockets)
                    && nests(caches, nodes.len().max(1))
            };
            let caches = self.instances(name).filter(is_even);
            caches.into_iter().for_each(|caches| listing.add_even(level, caches));
        }
        Ok(listing.topology(numbering)?)
    }
}

fn cpu_list(list: &str) -> Result<CpuSet, LscpuError> {
    let wrong = || LscpuError::List(excerpt(list));
    let mut cpus = Vec::new();
    for item in list.split(',') {
        // Newer releases write `0-62:2` for every second one.
        let (range, step) = item.split_once(':').unwrap_or((item, "1"));
        let range: CpuSet = range.parse().map_err(|_| wrong())?;
        let step: NonZeroUsize = step.parse().map_err(|_| wrong())?;
        Limit::Cpus.check(range.last().map_or(0, |last| (last.0 as usize).saturating_add(1)))?;
        cpus.extend(range.iter().step_by(step.get()));
        Limit::Cpus.check(cpus.len())?;
    }
    Ok(cpus.into_iter().collect())
}

/// Whether each socket has the next of the NUMA nodes. Where these take turns in the CPUs' numbers,
/// the sockets may take turns too.
fn shows_sockets(nodes: &NumaNodes, sockets: usize) -> bool {
    let Some((_, first)) = nodes.first() else { return false };
    let takes_turns = first.iter().next_tuple().is_some_and(|(one, next)| next.0 > one.0 + 1);
    nodes.len() == sockets || sockets == 1 || nodes.len() > sockets && !takes_turns
}

/// The CPUs core by core, if the lists show which are the threads of one core. POWER numbers those
/// one after another. Other firmware mostly counts all cores once for each thread, which shows in
/// that each NUMA node's list repeats at that distance.
fn logical_order(nodes: &NumaNodes, threads: usize, is_power: bool) -> Option<Vec<Cpu>> {
    let lists = nodes.iter().map(|(_, cpus)| cpus.iter().collect_vec()).collect_vec();
    if threads == 1 || is_power {
        return Some(lists.concat());
    }
    let distance = lists.iter().map(Vec::len).sum::<usize>() / threads;
    let by_core = |list: &Vec<Cpu>| {
        let threads_of = |first: &Cpu| {
            let first = first.0;
            (0..threads).map(move |thread| Cpu(first + (thread * distance) as u32))
        };
        let cpus = list[..list.len() / threads].iter().flat_map(threads_of).collect_vec();
        cpus.iter().sorted().eq(list).then_some(cpus)
    };
    let ordered: Vec<_> = lists.iter().map(by_core).collect::<Option<_>>()?;
    (ordered.len() > 1).then(|| ordered.concat())
}
