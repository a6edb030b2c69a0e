//! What this host's GPU drivers tell, for an hwloc that was built without the vendors' libraries.

use std::path::PathBuf;

use itertools::Itertools;

use super::device::{Gpu, Vendor};
use super::pci::address_order;
use crate::files;
use crate::system::System;

/// Like hwloc, this reads below `HWLOC_FSROOT` if that is set.
fn kernel_path(system: &dyn System, path: &str) -> PathBuf {
    PathBuf::from(system.variable("HWLOC_FSROOT").unwrap_or("/".into())).join(path)
}

/// Fills in NVIDIA's UUIDs, and the indexes of AMD's GPUs.
pub fn complete(system: &dyn System, gpus: &mut [Gpu]) {
    for gpu in gpus.iter_mut().filter(|gpu| gpu.vendor == Vendor::Nvidia) {
        gpu.uuid = gpu.uuid.take().or_else(|| nvidia_uuid(system, &gpu.pci));
    }
    let amd = gpus.iter_mut().filter(|gpu| gpu.vendor == Vendor::Amd);
    let amd = amd.sorted_by_cached_key(|gpu| address_order(&gpu.pci)).collect_vec();
    if amd.iter().any(|gpu| gpu.index_assumed)
        && let Some(indexes) =
            Some(rocm_indexes_in_pci_order(system)).filter(|it| it.len() == amd.len())
    {
        for (gpu, index) in amd.into_iter().zip(indexes) {
            (gpu.indexes, gpu.index_assumed) = (vec![index], false);
        }
    }
}

fn nvidia_uuid(system: &dyn System, address: &str) -> Option<String> {
    let path = kernel_path(system, &format!("proc/driver/nvidia/gpus/{address}/information"));
    let text = files::read_file(system, &path).ok()?;
    Some(text.lines().find_map(|line| line.strip_prefix("GPU UUID:"))?.trim().to_owned())
}

/// ROCm numbers GPUs as the kernel's compute driver lists them. Empty without that driver.
pub fn rocm_indexes_in_pci_order(system: &dyn System) -> Vec<u32> {
    let nodes = kernel_path(system, "sys/class/kfd/kfd/topology/nodes");
    let present = (0..)
        .map(|node| nodes.join(node.to_string()))
        .take_while(|node| system.file_kind(node).is_some());
    // A device cgroup makes a GPU's properties unreadable, and ROCm then skips it too.
    let addresses = present.filter_map(|node| {
        let text = files::read_file(system, &node.join("properties")).ok()?;
        let property = |name| {
            let mut pairs = text.split_whitespace().tuples();
            pairs.find(|&(key, _)| key == name).and_then(|(_, value)| value.parse::<u64>().ok())
        };
        (property("simd_count")? > 0).then(|| (property("domain"), property("location_id")))
    });
    (0..).zip(addresses).sorted_by_key(|&(_, address)| address).map(|(index, _)| index).collect()
}
