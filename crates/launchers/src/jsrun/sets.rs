//! Resource sets: the cores and GPUs that jsrun sets apart on a node.

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::count;
use rankplan_model::source::Place;
use rankplan_model::topology::{GpuId, Topology};

use crate::mpiexec::line::{Line, Role};
use crate::mpiexec::{Outcome, not_modelled};

pub struct ResourceSet {
    /// The hardware threads of each.
    pub cores: Vec<Vec<Cpu>>,
    pub gpus: Vec<GpuId>,
}

/// The size of every set of a line, and the node that they lie on.
pub struct SetShape<'a> {
    topology: &'a Topology,
    pub cores: u32,
    gpus: u32,
    per_package: Option<u32>,
    /// Of the node, by number, with the CPUs local to each.
    all_gpus: Vec<(GpuId, &'a CpuSet)>,
}

impl<'a> SetShape<'a> {
    pub fn read(line: &Line, topology: &'a Topology) -> Outcome<Self> {
        let all_gpus = topology.job_gpus().flat_map(|gpu| gpu.ids(false).map(|id| (id, &gpu.cpus)));
        let all_gpus = all_gpus.sorted_by_key(|&(id, _)| id).collect_vec();
        let is = |role, text: &str| line.last(role).is_some_and(|option| option.value == *text);
        let cores = match is(Role::Depth, "ALL_CPUS") {
            true => topology.threads_by_core().len() as u32,
            false => line.count(Role::Depth, "cores")?.unwrap_or(1),
        };
        let gpus = match (is(Role::Gpus, "ALL_GPUS"), is(Role::Gpus, "0")) {
            (true, _) => all_gpus.len() as u32,
            (_, true) => 0,
            _ => line.count(Role::Gpus, "GPUs")?.unwrap_or(0),
        };
        let per_package = line.count(Role::SetsPerPackage, "resource sets")?;
        Ok(Self { topology, cores, gpus, per_package, all_gpus })
    }

    /// The sets need GPUs, and the node's description has none.
    pub fn lacks_gpus(&self) -> bool {
        self.gpus > 0 && self.all_gpus.is_empty()
    }

    pub fn package_count(&self) -> u32 {
        self.topology.packages.len().max(1) as u32
    }

    pub fn sets_per_node(&self) -> u32 {
        let by_cores = self.topology.threads_by_core().len() as u32 / self.cores.max(1);
        let by_gpus = (self.all_gpus.len() as u32).checked_div(self.gpus);
        by_gpus.filter(|_| !self.lacks_gpus()).map_or(by_cores, |sets| sets.min(by_cores))
    }

    /// `7 cores and 1 GPU`.
    pub fn describe(&self) -> String {
        let gpus = (self.gpus > 0).then(|| count(self.gpus, "GPU"));
        [Some(count(self.cores, "core")), gpus].into_iter().flatten().join(" and ")
    }

    /// Each set takes the next GPUs, and the next cores near those or else in one package.
    pub fn lay_out(&self, sets: usize, findings: &mut Vec<Finding>) -> Outcome<Vec<ResourceSet>> {
        if self.lacks_gpus() {
            let doubt = "the topology shows no GPUs, by which jsrun picks a resource set's cores";
            return Err(not_modelled(doubt, Place::default()));
        }
        let (size, gpus_each) = (self.cores as usize, self.gpus as usize);
        let mut free = self.topology.threads_by_core();
        let mut spans_packages = false;
        let laid = (0..sets).map(|set| {
            let gpus = self.all_gpus.iter().skip(set * gpus_each).take(gpus_each).collect_vec();
            let near = gpus.first().map(|&&(_, cpus)| cpus);
            let own =
                self.per_package.and_then(|each| self.topology.packages.get(set / each as usize));
            let has_room =
                |cpus: &&CpuSet| free.iter().filter(|core| cpus.contains(core[0])).count() >= size;
            let home = own.into_iter().chain(near).chain(&self.topology.packages).find(has_room);
            spans_packages |= home.is_none();
            let is_at_home = |core: &mut Vec<Cpu>| home.is_none_or(|cpus| cpus.contains(core[0]));
            let cores = free.extract_if(.., is_at_home).take(size).collect();
            ResourceSet { cores, gpus: gpus.into_iter().map(|&(id, _)| id).collect() }
        });
        let laid = laid.collect_vec();
        let takes_all = free.is_empty() || gpus_each > 0 && sets * gpus_each == self.all_gpus.len();
        if sets > 1 && (spans_packages || !takes_all && self.per_package.is_none()) {
            let doubt = "jsrun has a choice of cores here, and is taken to give them out in order";
            findings.push(Code::NotModelled.note(doubt));
        }
        Ok(laid)
    }
}
