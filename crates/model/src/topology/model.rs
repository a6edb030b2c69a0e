//! The reduced topology: lists of CPU sets in hwloc's logical order.

use std::borrow::Cow;
use std::cmp::Reverse;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::device::{Gpu, GpuId, Nic};
use super::pci::address_order;
use crate::cpuset::{Cpu, CpuSet};
use crate::level::Level;

/// A node as hwloc sees it, with only the CPUs that a job may use.
///
/// The CPU sets of any two objects or devices are nested or disjoint, and each is one stretch of
/// `pus`. A set is empty where hwloc keeps an object for the memory or devices below it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Topology {
    pub pus: Vec<Cpu>,
    pub cores: Vec<CpuSet>,
    pub l1: Vec<CpuSet>,
    pub l2: Vec<CpuSet>,
    pub l3: Vec<CpuSet>,
    pub packages: Vec<CpuSet>,
    /// Slowest first, and not clipped to `pus`, as hwloc reports them.
    pub cpukinds: Vec<CpuSet>,
    /// Fastest first. Kinds within a tenth in speed are one class; empty if there is only one.
    pub speed_classes: Vec<CpuSet>,
    pub numa: Vec<NumaNode>,
    pub gpus: Vec<Gpu>,
    pub nics: Vec<Nic>,
    /// CPUs that the node has but does not grant: the system's own, or those outside a cgroup.
    pub disallowed: CpuSet,
    /// Set for a machine drawn from a published shape and not captured: what it models.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model_of: Option<String>,
    #[serde(default, skip_serializing_if = "Numbering::is_known")]
    pub numbering: Numbering,
    /// What its description did not give.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lacks: Vec<Lack>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Lack {
    /// It shows no L3, though the node may have some.
    #[strum(to_string = "the caches")]
    Caches,
    /// Each package stands in for a NUMA node.
    #[strum(to_string = "the NUMA nodes")]
    Numa,
    /// It shows no NIC, and its GPUs are only counted.
    #[strum(to_string = "where GPUs and NICs sit")]
    Devices,
}

/// Whether the CPU numbers are those of the node's operating system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Numbering {
    #[default]
    Known,
    /// The description gave none, so each CPU has its position in logical order.
    Logical,
    /// As `Logical`, but the job names the operating system's CPUs itself.
    Overruled,
}

impl Numbering {
    fn is_known(&self) -> bool {
        *self == Self::Known
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct NumaNode {
    pub os_index: u32,
    pub cpus: CpuSet,
    /// In bytes; 0 when unknown.
    pub memory: u64,
    /// Such as `HBM` or `MCDRAM`; ordinary memory has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subtype: Option<String>,
}

impl Topology {
    /// Whether its description did not give the domains of this level.
    pub fn lacks_level(&self, level: Level) -> bool {
        match level {
            Level::Numa => self.lacks.contains(&Lack::Numa),
            Level::Node | Level::Core | Level::Hwthread => false,
            _ => !self.lacks.is_empty() && self.objects(level).is_empty(),
        }
    }

    pub fn cpus(&self) -> CpuSet {
        self.pus.iter().copied().collect()
    }

    /// Every object of a level, in logical order. NUMA nodes may be empty, equal or nested.
    pub fn objects(&self, level: Level) -> Cow<'_, [CpuSet]> {
        match level {
            Level::Node => vec![self.cpus()].into(),
            Level::Package => (&self.packages).into(),
            Level::Numa => self.numa.iter().map(|node| node.cpus.clone()).collect(),
            Level::L3 => (&self.l3).into(),
            Level::L2 => (&self.l2).into(),
            Level::L1 => (&self.l1).into(),
            Level::Core => (&self.cores).into(),
            Level::Hwthread => self.pus.iter().map(|&cpu| CpuSet::from_iter([cpu])).collect(),
        }
    }

    /// The objects of a level that ranks can be mapped to: not empty, and disjoint. Of NUMA
    /// nodes that share CPUs, the innermost counts.
    pub fn domains(&self, level: Level) -> Vec<CpuSet> {
        let mut taken = CpuSet::default();
        let mut domains = Vec::new();
        // Logical order lists deeper NUMA nodes before those attached above them.
        for cpus in self.objects(level).iter().filter(|cpus| !cpus.is_empty()) {
            if !cpus.intersects(&taken) {
                domains.push(cpus.clone());
                // The objects of the other levels are disjoint.
                if level == Level::Numa {
                    taken = taken.union(cpus);
                }
            }
        }
        domains
    }

    /// The hardware threads of each core. A thread outside any core counts as a core.
    pub fn threads_by_core(&self) -> Vec<Vec<Cpu>> {
        let mut threads: Vec<Vec<Cpu>> = Vec::new();
        let mut cores = self.cores.iter().filter(|core| !core.is_empty()).peekable();
        let mut current: Option<&CpuSet> = None;
        for &cpu in &self.pus {
            match threads.last_mut() {
                Some(core) if current.is_some_and(|cpus| cpus.contains(cpu)) => core.push(cpu),
                _ => {
                    current = cores.next_if(|core| core.contains(cpu));
                    threads.push(vec![cpu]);
                }
            }
        }
        threads
    }

    /// The GPUs that a job gets. Indexes are a vendor's own, so of several vendors only the one
    /// with the most compute devices counts.
    pub fn job_gpus(&self) -> impl Iterator<Item = &Gpu> {
        let weight = |vendor| {
            let own = self.gpus.iter().filter(move |gpu| gpu.vendor == vendor);
            (own.clone().filter(|gpu| !gpu.index_assumed).count(), own.count(), Reverse(vendor))
        };
        let vendor =
            self.gpus.iter().map(|gpu| gpu.vendor).unique().max_by_key(|&vendor| weight(vendor));
        self.gpus.iter().filter(move |gpu| Some(gpu.vendor) == vendor)
    }

    pub fn gpus_in_pci_order(&self) -> Vec<&Gpu> {
        self.job_gpus().sorted_by_cached_key(|gpu| address_order(&gpu.pci)).collect()
    }

    pub fn gpu(&self, id: GpuId) -> Option<&Gpu> {
        self.job_gpus().find(|gpu| gpu.indexes.contains(&id.index))
    }

    /// This node's devices, with the CPUs of `other`: the same node under another grant.
    pub fn with_cpus_of(&self, other: &Self) -> Self {
        Self { gpus: self.gpus.clone(), nics: self.nics.clone(), ..other.clone() }
    }

    /// The node as a job confined to `allowed` sees it: logical indexes close up.
    pub fn restricted(&self, allowed: &CpuSet) -> Self {
        let mut node = self.clone();
        node.disallowed = self.disallowed.union(&self.cpus().without(allowed));
        node.pus.retain(|&cpu| allowed.contains(cpu));
        for level in [&mut node.cores, &mut node.l1, &mut node.l2, &mut node.l3, &mut node.packages]
        {
            level.iter_mut().for_each(|cpus| *cpus = cpus.intersection(allowed));
            level.retain(|cpus| !cpus.is_empty());
        }
        let numa = node.numa.iter_mut().map(|numa| &mut numa.cpus);
        let gpus = node.gpus.iter_mut().map(|gpu| &mut gpu.cpus);
        let nics = node.nics.iter_mut().map(|nic| &mut nic.cpus);
        numa.chain(gpus).chain(nics).for_each(|cpus| *cpus = cpus.intersection(allowed));
        node
    }
}
