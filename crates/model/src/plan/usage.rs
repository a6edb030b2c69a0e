//! How the ranks of a node lie on its hardware.

use itertools::Itertools;
use smallvec::SmallVec;

use super::layout::Binding;
use super::model::{NodeKind, Plan};
use crate::cpuset::CpuSet;
use crate::level::Level;
use crate::prose::{count, span};
use crate::topology::Topology;

/// A rank that crosses an edge and shares a domain on one side of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Straddler {
    pub local_rank: usize,
    /// The outermost level at which it does.
    pub level: Level,
}

impl Topology {
    /// Which of `domains` holds the first of `cpus`, in logical order.
    pub fn home(&self, domains: &[CpuSet], cpus: &CpuSet) -> Option<usize> {
        let first = self.pus.iter().find(|&&cpu| cpus.contains(cpu))?;
        domains.iter().position(|domain| domain.contains(*first))
    }

    /// The first CPU of each core that `cpus` touch. A CPU outside any core stands for itself.
    pub fn cores_of(&self, cpus: &CpuSet) -> CpuSet {
        let cores = self.cores.iter().filter(|core| core.intersects(cpus)).collect_vec();
        let firsts: CpuSet = cores.iter().filter_map(|core| core.first()).collect();
        firsts.union(&cpus.without(&CpuSet::union_of(cores)))
    }

    /// For each set, the objects of `level` that it touches, by logical index.
    pub fn touched<'a>(
        &self,
        level: Level,
        sets: impl Iterator<Item = &'a CpuSet>,
    ) -> Vec<Vec<usize>> {
        // By CPU number. Only NUMA nodes can have a CPU in common.
        let objects = self.objects(level);
        let end = objects.iter().filter_map(CpuSet::last).max().map_or(0, |cpu| cpu.0 as usize + 1);
        let mut holders = vec![SmallVec::<[u32; 2]>::new(); end];
        for (object, cpus) in (0..).zip(objects.iter()) {
            cpus.iter().for_each(|cpu| holders[cpu.0 as usize].push(object));
        }
        let objects_of = |cpus: &CpuSet| {
            let each = cpus.iter().map_while(|cpu| holders.get(cpu.0 as usize)).flatten();
            let mut objects = each.map(|&object| object as usize).dedup().collect_vec();
            objects.sort_unstable();
            objects.dedup();
            objects
        };
        sets.map(objects_of).collect()
    }
}

impl NodeKind<'_> {
    /// For each local rank, the objects of `level` that it touches.
    pub fn touched(&self, level: Level) -> Vec<Vec<usize>> {
        self.topology().touched(level, self.ranks.iter().map(|rank| &rank.cpus))
    }

    /// Whether nothing confines a rank: neither its launcher, nor a wrapper or a cgroup.
    pub fn is_anywhere(&self, rank: &Binding) -> bool {
        rank.unbound && rank.cpus.len() == self.topology().pus.len()
    }

    pub fn used_cpus(&self) -> CpuSet {
        CpuSet::union_of(self.ranks.iter().map(|rank| &rank.cpus))
    }

    /// Tiles of one GPU count as one.
    pub fn used_gpus(&self) -> usize {
        self.ranks.iter().flat_map(|rank| &rank.gpus).map(|gpu| gpu.index).unique().count()
    }

    /// Each rank with all threads of the cores that it has any of.
    pub fn on_whole_cores(&self) -> Vec<Binding> {
        let cores = &self.topology().cores;
        let widened = |(rank, own): (&Binding, Vec<usize>)| {
            let cpus = CpuSet::union_of(own.iter().map(|&core| &cores[core]).chain([&rank.cpus]));
            Binding { cpus, ..rank.clone() }
        };
        self.ranks.iter().zip(self.touched(Level::Core)).map(widened).collect()
    }

    /// The cores that are not reserved, and those of them that no rank uses.
    pub fn usable_and_idle_cores(&self) -> (u64, u64) {
        let used = self.used_cpus();
        let cores = self.topology().threads_by_core();
        let usable =
            cores.iter().filter(|core| core.iter().any(|&c| !self.layout.reserved.contains(c)));
        let idle = usable.clone().filter(|core| !core.iter().any(|&cpu| used.contains(cpu)));
        (usable.count() as u64, idle.count() as u64)
    }

    /// The ranks that break the rule of a clean layout. Ranks on the very same cores count as
    /// one, and unbound ranks as none: neither makes communicators overlap.
    pub fn straddlers(&self) -> Vec<Straddler> {
        let by_cpus = self.straddlers_by_cpus();
        if by_cpus.is_empty() {
            return by_cpus;
        }
        NodeKind { ranks: &self.on_whole_cores(), ..self.clone() }.straddlers_by_cpus()
    }

    fn straddlers_by_cpus(&self) -> Vec<Straddler> {
        let mut outermost = vec![None; self.ranks.len()];
        for level in Level::EDGES {
            let (objects, touched) = (self.topology().objects(level), self.touched(level));
            let bound = || {
                touched.iter().zip(self.ranks).enumerate().filter(|(_, (_, rank))| !rank.unbound)
            };
            let mut tenants = vec![None; objects.len()];
            let mut shared = vec![false; objects.len()];
            for (_, (domains, rank)) in bound() {
                for &domain in domains {
                    shared[domain] |= *tenants[domain].get_or_insert(&rank.cpus) != &rank.cpus;
                }
            }
            for (local_rank, (domains, rank)) in bound() {
                if domains
                    .iter()
                    .any(|&d| shared[d] && !rank.cpus.iter().all(|c| objects[d].contains(c)))
                {
                    outermost[local_rank] = Some(Straddler { local_rank, level });
                }
            }
        }
        outermost.into_iter().flatten().collect()
    }

    /// `16 x 2 cores, 3/3/2 per L3`.
    pub fn summary(&self) -> String {
        let size = count(span(self.ranks.iter().map(|rank| rank.threads)), self.layout.unit.noun());
        [Some(format!("{} x {size}", self.ranks.len())), self.pattern()]
            .into_iter()
            .flatten()
            .join(", ")
    }

    /// `3/3/2 per L3`: the ranks in each domain of the innermost level that holds them whole.
    pub fn pattern(&self) -> Option<String> {
        Level::EDGES.into_iter().find_map(|level| {
            let domains = self.topology().domains(level);
            let mut counts = vec![0; domains.len()];
            for rank in self.ranks {
                let first = rank.cpus.first()?;
                let home = domains.iter().position(|domain| domain.contains(first))?;
                rank.cpus.iter().all(|cpu| domains[home].contains(cpu)).then_some(())?;
                counts[home] += 1;
            }
            let repeats = |period: &usize| counts.chunks(*period).all_equal();
            let period =
                (1..=counts.len()).find(repeats).filter(|&p| counts.len() > 1 && p <= 12)?;
            Some(format!("{} per {}", counts[..period].iter().format("/"), level.noun()))
        })
    }
}

impl Plan {
    /// The world ranks that share a domain of `level` with `rank`. Each rank belongs to the domain
    /// of its first core, so the groups are disjoint even where ranks straddle.
    pub fn group_of(&self, rank: u32, level: Level) -> Vec<u32> {
        let Some(seat) = self.seat(rank) else { return Vec::new() };
        let Some(run) = self.each_node().nth(seat.node as usize) else { return Vec::new() };
        let layout = &self.layouts[run.layout];
        let (topology, domains) =
            (self.topology_of(layout), self.topology_of(layout).domains(level));
        let home = |cpus| topology.home(&domains, cpus);
        let (own, neighbours) =
            (home(&seat.binding.cpus), self.ranks_on(seat.node).into_iter().zip(&layout.ranks));
        neighbours.filter(|(_, other)| home(&other.cpus) == own).map(|(rank, _)| rank).collect()
    }

    /// Whether two ranks of some node have a CPU in common.
    pub fn shares_cpus(&self) -> bool {
        let asked = |kind: &NodeKind| kind.ranks.iter().map(|rank| rank.cpus.len()).sum::<usize>();
        self.kinds().iter().any(|kind| kind.used_cpus().len() < asked(kind))
    }

    /// Over all nodes: the cores that are not reserved, and those that no rank uses.
    pub fn usable_and_idle_cores(&self) -> (u64, u64) {
        self.kinds().iter().fold((0, 0), |(all_usable, all_idle), kind| {
            let (nodes, (usable, idle)) = (kind.nodes.len() as u64, kind.usable_and_idle_cores());
            (all_usable + nodes * usable, all_idle + nodes * idle)
        })
    }

    /// `16 ranks x 2 cores, 3/3/2 per L3, 16 cores idle`.
    pub fn summary(&self) -> String {
        let nodes = if self.node_count() > 1 {
            format!(" on {} nodes", self.node_count())
        } else {
            String::new()
        };
        let pattern =
            self.kinds().first().filter(|_| self.layouts.len() == 1).and_then(NodeKind::pattern);
        let idle = format!("{} idle", count(self.usable_and_idle_cores().1, "core"));
        [Some(self.shape() + &nodes), pattern, Some(idle)].into_iter().flatten().join(", ")
    }

    /// `16 ranks x 2 cores`, or `16 ranks x 2-4 cores`.
    pub fn shape(&self) -> String {
        let kinds = self.kinds();
        let sizes = kinds.iter().flat_map(|kind| kind.ranks).map(|rank| rank.threads);
        let unit = kinds.first().map(|kind| kind.layout.unit).unwrap_or_default();
        format!("{} x {}", self.ranks_in_words(), count(span(sizes), unit.noun()))
    }

    /// `16 ranks`, or `4 copies of 16 ranks`.
    pub fn ranks_in_words(&self) -> String {
        let ranks = count(self.ranks_per_copy(), "rank");
        if self.copies > 1 { format!("{} copies of {ranks}", self.copies) } else { ranks }
    }
}
