//! Completes a description with what is known from elsewhere.

use super::device::{Gpu, Vendor};
use super::model::{Lack, Topology};
use crate::cpuset::CpuSet;

impl Vendor {
    /// From a GPU's type in Slurm. Any other is taken for NVIDIA's, whose variable HIP obeys too.
    pub fn of_model(model: &str) -> Self {
        let model = model.to_lowercase();
        let has = |names: &[&str]| names.iter().any(|name| model.contains(name));
        let is_instinct = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
        if has(&["amd", "instinct", "radeon"]) || model.strip_prefix("mi").is_some_and(is_instinct)
        {
            Self::Amd
        } else if has(&["intel", "pvc", "max1"]) {
            Self::Intel
        } else {
            Self::Nvidia
        }
    }
}

const NO_ADDRESS: &str = "unknown-";

impl Gpu {
    pub fn is_counted(&self) -> bool {
        self.pci.starts_with(NO_ADDRESS)
    }

    /// One that a scheduler or a site counts, and that nobody has seen.
    pub fn counted(index: u32, vendor: Vendor, cpus: CpuSet) -> Self {
        Self {
            pci: format!("{NO_ADDRESS}{index}"),
            names: Vec::new(),
            cpus,
            vendor,
            indexes: vec![index],
            index_assumed: false,
            tiles: 0,
            bridges: Vec::new(),
            uuid: None,
            granted_as: None,
        }
    }
}

impl Topology {
    pub fn gpu_count(&self) -> usize {
        self.job_gpus().map(|gpu| gpu.indexes.len()).sum()
    }

    /// With so many GPUs in place of its own, each near every CPU.
    pub fn with_counted_gpus(mut self, count: u32, vendor: Vendor) -> Self {
        let anywhere = self.cpus();
        self.gpus = (0..count).map(|index| Gpu::counted(index, vendor, anywhere.clone())).collect();
        if count > 0 && !self.lacks.contains(&Lack::Devices) {
            self.lacks.push(Lack::Devices);
        }
        self
    }

    /// The `real` node with the cores and GPUs that this description of it grants. Nothing if it
    /// has another shape, or hides CPUs that are granted.
    pub fn filled_in_from(&self, real: &Self) -> Option<Self> {
        let granted = match real.cpus_at(&self.cpus()) {
            Some(cpus) => real.restricted(&cpus),
            None => real.clone(),
        };
        let sizes = |node: &Self| (node.all_cpus().len(), node.pus.len(), node.cores.len());
        let has_sockets = self.packages.is_empty() || self.packages.len() == granted.packages.len();
        (has_sockets && sizes(self) == sizes(&granted)).then(|| match self.gpus.first() {
            _ if granted.gpu_count() == self.gpu_count() => granted,
            Some(gpu) => granted.with_counted_gpus(self.gpu_count() as u32, gpu.vendor),
            None => Self { gpus: Vec::new(), ..granted },
        })
    }
}
