//! Whether a real node is the machine that a plan was made for, and what it calls the plan's CPUs.

use std::borrow::Cow;

use itertools::Itertools;

use super::model::{NumaNode, Numbering, Topology};
use crate::cpuset::{Cpu, CpuSet};
use crate::level::Level;
use crate::prose::count;

impl Topology {
    /// The granted CPUs and the others.
    pub fn all_cpus(&self) -> CpuSet {
        self.cpus().union(&self.disallowed)
    }

    /// Whether a CPU's number may mean another place on the real node. Where all CPUs are alike,
    /// any numbering is right.
    pub fn guesses_numbers(&self) -> bool {
        self.numbering == Numbering::Logical
            && (self.cores.iter().any(|core| core.len() > 1)
                || Level::EDGES.into_iter().any(|level| self.domains(level).len() > 1))
    }

    /// Little more than sockets, cores and threads is described, as a scheduler knows them.
    pub fn is_sketch(&self) -> bool {
        !self.lacks.is_empty() || self.l2.is_empty() && self.l3.is_empty()
    }

    /// Nodes of one kind differ in their GPUs' UUIDs, and by a little memory.
    pub fn is_like(&self, other: &Self) -> bool {
        let plain = |node: &Self| {
            let mut node = node.clone();
            node.numa.iter_mut().for_each(|numa| numa.memory >>= 30);
            node.gpus.iter_mut().for_each(|gpu| gpu.uuid = None);
            node
        };
        self.pus == other.pus && plain(self) == plain(other)
    }

    /// What `node` calls these CPUs of this machine. Nothing if that depends on CPUs that it hides.
    pub fn cpus_on(&self, node: &Self, cpus: &CpuSet) -> Option<CpuSet> {
        if !self.guesses_numbers() {
            return Some(cpus.clone());
        }
        node.cpus_at(cpus).filter(|_| node.all_cpus().len() == self.all_cpus().len())
    }

    /// The CPUs at these positions in logical order. Nothing if hidden CPUs would count too.
    pub fn cpus_at(&self, positions: &CpuSet) -> Option<CpuSet> {
        match self.numbering {
            Numbering::Logical => Some(positions.clone()),
            _ if !self.disallowed.is_empty() => None,
            _ => positions
                .iter()
                .map(|position| self.pus.get(position.0 as usize).copied())
                .collect(),
        }
    }

    /// How the real `node` differs from this machine, in what this one describes.
    pub fn differences(&self, node: &Self) -> Vec<String> {
        let [ours, theirs] = [self, node].map(Self::all_cpus);
        if self.numbering == Numbering::Overruled {
            return Vec::new();
        }
        let mut differences = Vec::new();
        if ours.len() != theirs.len() {
            let planned = count(ours.len(), "CPU");
            differences
                .push(format!("the plan's machine has {planned}, and this one {}", theirs.len()));
        } else if ours != theirs && !self.guesses_numbers() {
            differences.push(format!("the plan's machine has CPUs {ours}, and this one {theirs}"));
        }
        if let Some(planned) = self.numbered_like(node) {
            let levels = [Level::Core, Level::L2, Level::L3, Level::Numa, Level::Package];
            let described = levels.into_iter().filter(|&level| self.describes(level));
            differences.extend(described.filter_map(|level| planned.difference_at(level, node)));
        }
        differences
    }

    /// How many GPUs each has, if they differ.
    pub fn gpu_difference(&self, node: &Self) -> Option<String> {
        let [planned, found] = [self, node].map(|node| node.job_gpus().count());
        (planned != found).then(|| {
            format!("the plan's machine has {}, and this one {found}", count(planned, "GPU"))
        })
    }

    fn describes(&self, level: Level) -> bool {
        match level {
            Level::Core => true,
            _ if self.is_sketch() => false,
            // A description that names no NUMA node gets one all the same.
            Level::Numa => self.numa.len() > 1 || self.numbering == Numbering::Known,
            _ => !self.objects(level).is_empty(),
        }
    }

    /// The CPU levels of this machine, with the numbers of `node`.
    fn numbered_like(&self, node: &Self) -> Option<Cow<'_, Self>> {
        if !self.guesses_numbers() {
            return Some(Cow::Borrowed(self));
        }
        let one = |cpus: &CpuSet| self.cpus_on(node, cpus);
        let each = |level: &[CpuSet]| level.iter().map(one).collect::<Option<Vec<_>>>();
        let numa = self.numa.iter().map(|it| Some(NumaNode { cpus: one(&it.cpus)?, ..it.clone() }));
        Some(Cow::Owned(Self {
            pus: one(&self.cpus())?.iter().collect(),
            cores: each(&self.cores)?,
            l2: each(&self.l2)?,
            l3: each(&self.l3)?,
            packages: each(&self.packages)?,
            numa: numa.collect::<Option<_>>()?,
            ..Self::default()
        }))
    }

    /// Only the CPUs that both grant can be compared.
    fn difference_at(&self, level: Level, node: &Self) -> Option<String> {
        let common = self.cpus().intersection(&node.cpus());
        let domains = [self, node].map(|node| {
            node.domains(level).iter().map(|cpus| cpus.intersection(&common)).collect_vec()
        });
        if domains[0] == domains[1] {
            return None;
        }
        let holding =
            |cpu: Cpu| domains.each_ref().map(|all| all.iter().find(|it| it.contains(cpu)));
        let cpu = common.iter().find(|&cpu| !holding(cpu).iter().all_equal())?;
        let [planned, found] =
            holding(cpu).map(|set| set.map_or("missing".into(), |set| format!("CPUs {set}")));
        Some(format!(
            "the {} of CPU {cpu} is {planned} in the plan, and {found} here",
            level.noun()
        ))
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    fn load(source: &str) -> Topology {
        crate::topology::tests::machine(source)
    }

    #[test]
    fn a_description_without_numbers_matches_its_node_and_takes_its_numbers() {
        let (planned, node) = (load("pack:1 numa:4 l3:2 core:4 pu:2"), load("polaris"));
        assert_eq!(planned.differences(&node), [""; 0]);
        assert_eq!(planned.cpus_on(&node, &"2-5".parse().unwrap()), "1-2,33-34".parse().ok());
    }

    #[test]
    fn other_caches_or_cores_differ_though_the_cpu_numbers_are_the_same() {
        let node = load("genoa-2x24");
        for (planned, difference) in [
            ("pack:2 l3:2 core:12 pu:1", "of CPU 0 is CPUs 0-11 in the plan, and CPUs 0-7 here"),
            ("pack:2 core:12 pu:2", "the core of CPU 0 is CPUs 0-1 in the plan, and CPUs 0 here"),
            ("pack:1 l3:3 core:8 pu:1", "the plan's machine has 24 CPUs, and this one 48"),
        ] {
            let differences = load(planned).differences(&node);
            assert!(differences.iter().any(|it| it.ends_with(difference)), "{differences:?}");
        }
    }

    #[test]
    fn a_cgroup_or_a_level_left_out_is_no_difference() {
        let node = load("genoa-2x24").restricted(&"5-12".parse().unwrap());
        for planned in ["genoa-2x24", "pack:2 [numa] core:24 pu:1", "pack:2 l3:3 core:8 pu:1"] {
            assert_eq!(load(planned).differences(&node), [""; 0], "{planned}");
        }
    }
}
