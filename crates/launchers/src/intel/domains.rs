//! The default pinning, and domains that are given by a name or a size. Intel does not publish the
//! rules, so these cover the layouts on which runs of 2021.19 leave no doubt.

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet};
use rankplan_model::level::Level;
use rankplan_model::topology::Topology;

#[derive(Clone, Copy)]
pub enum Domain {
    /// An equal part of the node.
    Auto,
    /// So many hardware threads.
    Threads(usize),
    Object(Level),
}

impl Domain {
    /// `threads` is the number in `OMP_NUM_THREADS`.
    pub fn named(name: &str, threads: Option<usize>) -> Option<Self> {
        Some(match name {
            "auto" => Self::Auto,
            "omp" => threads.map_or(Self::Auto, Self::Threads),
            "node" => Self::Object(Level::Node),
            "socket" | "sock" => Self::Object(Level::Package),
            "numa" => Self::Object(Level::Numa),
            "core" => Self::Object(Level::Core),
            size => Self::Threads(size.parse().ok()?),
        })
    }

    /// The CPUs of each rank of a node.
    pub fn pin(self, topology: &Topology, ranks: usize) -> Option<Vec<CpuSet>> {
        let cores = topology.threads_by_core();
        let size = match self {
            Self::Object(Level::Core) => Some(cores.iter().map(Vec::len).all_equal_value().ok()?),
            Self::Object(level) => {
                let all = if level == Level::Node {
                    vec![topology.cpus()]
                } else {
                    topology.domains(level)
                };
                let is_plain = !all.is_empty() && (ranks >= all.len() || ranks == 1);
                return is_plain.then(|| all.into_iter().cycle().take(ranks).collect());
            }
            Self::Threads(threads) => Some(threads),
            Self::Auto => None,
        };
        // A domain of a given size ends with its package, even where no rank has the next.
        let package = topology.packages.first().filter(|_| ranks == 1);
        let size = match size.zip(package) {
            Some((size, package)) if size <= topology.pus.len() => Some(size.min(package.len())),
            _ => size,
        };
        let homes = if ranks == 1 { vec![topology.cpus()] } else { homes(topology, ranks)? };
        let shares = homes.iter().map(|home| {
            let own = cores.iter().filter(|core| home.contains(core[0])).cloned().collect_vec();
            let (each, caches) = (ranks / homes.len(), topology.l3.iter());
            // Fewer ranks than caches get whole caches, by a rule that is not known.
            let caches = caches.filter(|cache| cache.intersects(home)).count();
            let splits_caches = size.is_none() && each < caches && !caches.is_multiple_of(each);
            divide(&own, each, size).filter(|_| !splits_caches)
        });
        Some(shares.collect::<Option<Vec<_>>>()?.concat())
    }
}

/// The NUMA nodes, or else the packages, if they are alike and each takes as many ranks.
fn homes(topology: &Topology, ranks: usize) -> Option<Vec<CpuSet>> {
    let [numa, packages] = [Level::Numa, Level::Package].map(|level| topology.domains(level));
    let is_even = |all: &Vec<CpuSet>| {
        ranks.is_multiple_of(all.len()) && all.iter().map(CpuSet::len).all_equal()
    };
    let is_one_each = ranks == packages.len();
    Some(numa).filter(is_even).or(Some(packages).filter(|all| is_one_each && is_even(all)))
}

/// Without a `size` in hardware threads, the ranks share all cores out.
fn divide(cores: &[Vec<Cpu>], ranks: usize, size: Option<usize>) -> Option<Vec<CpuSet>> {
    let threads = cores.concat();
    let is_even = cores.len().is_multiple_of(ranks) || threads.len() == ranks;
    let size = size.or(is_even.then_some(threads.len() / ranks))?;
    let fits = size > 0 && size.checked_mul(ranks)? <= threads.len();
    fits.then(|| threads.chunks(size).take(ranks).map(|it| it.iter().copied().collect()).collect())
}
