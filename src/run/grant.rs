//! What one node really is, and what the job has of it.

use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::NodeOptions;
use rankplan_model::plan::Machine;
use rankplan_model::topology::{Gpu, Numbering, Topology, Vendor};

use super::gpu_grant;
use super::sighting::Sighting;

pub struct NodeGrant {
    /// What messages call the node.
    pub name: String,
    pub sighting: Sighting,
    /// The CPUs that the scheduler named, or else those that the job's process could use.
    pub cpus: Option<CpuSet>,
    /// How many cores the job may keep busy, if that is fewer than `cpus` has.
    pub counted_cores: Option<usize>,
    pub gpus: GpuGrant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GpuGrant {
    /// No scheduler hands them out.
    All,
    /// Those in the scheduler's list, or all if it set none.
    Listed,
    /// Those in the scheduler's list, or none if it set none.
    OnlyListed,
}

impl NodeGrant {
    /// The node with the CPUs of its cgroup. Open MPI numbers slots over these.
    pub fn node<'a>(&'a self, planned: &'a Topology) -> &'a Topology {
        self.sighting.topology.as_ref().unwrap_or(planned)
    }

    pub fn usable(&self, planned: &Topology) -> CpuSet {
        let cpus = self.node(planned).cpus();
        self.cpus.as_ref().map_or(cpus.clone(), |granted| cpus.intersection(granted))
    }

    /// The GPUs of `machine` that the job has. Nothing if that is all of them.
    pub fn gpus_of(&self, machine: &Topology) -> Option<Vec<Gpu>> {
        let vendor = machine.job_gpus().next().map_or(Vendor::Nvidia, |gpu| gpu.vendor);
        match (self.gpus, gpu_grant::listed(&self.sighting, vendor)) {
            (GpuGrant::All, _) | (GpuGrant::Listed, None) => None,
            (GpuGrant::OnlyListed, None) => Some(Vec::new()),
            (_, Some(entries)) => gpu_grant::resolve(machine, &self.sighting, &entries),
        }
    }

    /// Whether the node's own description replaces that of the `named` machine.
    pub fn supersedes(&self, named: &Machine) -> bool {
        let is_rough = named.topology.numbering != Numbering::Known || named.topology.is_sketch();
        (named.name == Machine::THIS_HOST || is_rough) && self.sighting.topology.is_ok()
    }

    /// The part of the `named` machine that the job has here.
    pub fn machine(&self, named: &Machine, options: &NodeOptions, needs_gpus: bool) -> Machine {
        let whole =
            if self.supersedes(named) { self.node(&named.topology) } else { &named.topology };
        let usable = self.usable(&named.topology);
        let allowed =
            options.allowed_cpus.as_ref().map_or(usable.clone(), |it| it.intersection(&usable));
        let gpus = self.gpus_of(whole).filter(|_| needs_gpus).unwrap_or_else(|| whole.gpus.clone());
        let name = if named.name == Machine::THIS_HOST { &self.name } else { &named.name };
        Machine {
            name: name.clone(),
            topology: Topology { gpus, ..whole.clone() }.restricted(&allowed),
        }
    }

    /// How the node differs from the `named` machine.
    pub fn differences(&self, named: &Machine, needs_gpus: bool) -> Vec<String> {
        let Ok(node) = &self.sighting.topology else { return Vec::new() };
        let has_devices = !named.topology.gpus.is_empty();
        let gpus = named.topology.gpu_difference(node).filter(|_| needs_gpus && has_devices);
        named.topology.differences(node).into_iter().chain(gpus).collect()
    }

    pub fn refusal(&self, named: &Machine, details: Vec<String>) -> Finding {
        let message = format!("{} does not match the plan for {}", self.sighting.host, named.name);
        Finding { details, ..Code::WrongNode.error(message) }.advice(
            "let rankplan plan for the node: leave out --topology, --plan and any chosen binding",
        )
    }
}
