//! Which PCI functions are GPUs, and what their vendors' libraries call them.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::device::{Gpu, Vendor};
use super::pci::{PciFunction, address_order};

/// The libraries that number GPUs. NVML comes before CUDA because it counts in PCI order, while
/// CUDA's order depends on the environment in which the file was captured.
const LIBRARIES: [(&str, Vendor); 4] = [
    ("nvml", Vendor::Nvidia),
    ("cuda", Vendor::Nvidia),
    ("rsmi", Vendor::Amd),
    ("ze", Vendor::Intel),
];

const VGA_CONTROLLER: u16 = 0x0300;
const CONTROLLER_3D: u16 = 0x0302;
const OTHER_DISPLAY: u16 = 0x0380;
const ACCELERATOR: u16 = 0x1200;

/// Neither the class nor the OS devices suffice alone: management controllers are VGA devices,
/// and a file captured without the vendor's library has no compute device.
pub fn is_gpu(function: &PciFunction) -> bool {
    let has_opencl = || function.devices.iter().any(|device| device.name.starts_with("opencl"));
    if library(function).is_some() || function.id.is_display() && has_opencl() {
        return true;
    }
    match (pci_vendor(function), function.id.class) {
        (Vendor::Nvidia, _) => function.id.is_display(),
        (Vendor::Amd | Vendor::Intel, CONTROLLER_3D | OTHER_DISPLAY) => true,
        (Vendor::Amd, ACCELERATOR) => true,
        (Vendor::Amd, VGA_CONTROLLER) => function.has_numbered("renderD"),
        _ => false,
    }
}

/// The GPUs, in the order given. No two of one vendor share an index.
pub fn among(functions: &[PciFunction]) -> Vec<Gpu> {
    let functions = functions.iter().filter(|function| is_gpu(function)).collect_vec();
    let mut taken = HashSet::new();
    let mut gpus = functions.iter().map(|function| describe(function, &mut taken)).collect_vec();

    // Unnumbered GPUs take the free indexes in PCI order.
    let mut next_index: HashMap<Vendor, u32> = HashMap::new();
    let unnumbered = gpus.iter_mut().zip(functions).filter(|(gpu, _)| gpu.index_assumed);
    for (gpu, _) in
        unnumbered.sorted_by_cached_key(|(_, function)| address_order(&function.address))
    {
        let index = next_index.entry(gpu.vendor).or_default();
        while !taken.insert((gpu.vendor, *index)) {
            *index += 1;
        }
        gpu.indexes.push(*index);
    }
    gpus
}

fn describe(function: &PciFunction, taken: &mut HashSet<(Vendor, u32)>) -> Gpu {
    let (vendor, indexes) = match library(function) {
        Some((prefix, vendor)) => {
            let numbers = function.numbers(prefix).filter(|&index| taken.insert((vendor, index)));
            (vendor, numbers.sorted().collect())
        }
        None => (pci_vendor(function), Vec::new()),
    };
    Gpu {
        pci: function.address.clone(),
        names: function.names(),
        cpus: function.cpus.clone(),
        vendor,
        index_assumed: indexes.is_empty(),
        tiles: tiles(function, &indexes),
        indexes,
        bridges: function.bridges.clone(),
        uuid: function.devices.iter().find_map(|device| device.address.clone()),
        granted_as: None,
    }
}

/// Level Zero shows the tiles of `ze0` as `ze0.0` and `ze0.1`.
fn tiles(function: &PciFunction, indexes: &[u32]) -> u32 {
    let parent = |name: &str| name.strip_prefix("ze")?.split_once('.')?.0.parse::<u32>().ok();
    let counts = function.devices.iter().filter_map(|device| parent(&device.name)).counts();
    let fewest = indexes.iter().map(|index| counts.get(index).copied().unwrap_or(0)).min();
    fewest.unwrap_or(0) as u32
}

fn library(function: &PciFunction) -> Option<(&'static str, Vendor)> {
    // AMD's OpenCL runs on ROCm, and lists the GPUs in its order.
    let opencl = (pci_vendor(function) == Vendor::Amd).then_some(("opencl0d", Vendor::Amd));
    LIBRARIES.into_iter().chain(opencl).find(|(prefix, _)| function.has_numbered(prefix))
}

fn pci_vendor(function: &PciFunction) -> Vendor {
    match function.id.vendor {
        0x10de => Vendor::Nvidia,
        0x1002 => Vendor::Amd,
        0x8086 => Vendor::Intel,
        _ => Vendor::Other,
    }
}
