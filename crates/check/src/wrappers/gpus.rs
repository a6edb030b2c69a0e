//! The GPUs that a wrapper gives a rank.

use rankplan_emit::{Hierarchy, OWN_GPUS};
use rankplan_model::source::Text;
use rankplan_model::topology::{GpuId, Topology};
use rankplan_shell::State;

pub const GPU_VARIABLES: [&str; 5] = [
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
    "RANKPLAN_GPUS",
];

/// What the variable `name` selects, if all of it is on the node.
pub fn selected(name: &str, list: &Text, state: &State, topology: &Topology) -> Option<Vec<GpuId>> {
    let hierarchy = state.get(Hierarchy::VARIABLE).filter(|_| name == "ZE_AFFINITY_MASK");
    let hierarchy = hierarchy.map(Text::known).transpose().ok()?.map(Hierarchy::named);
    let gpu = |entry: &str| match hierarchy {
        // Level Zero's numbers are then those of tiles.
        Some(flat @ Hierarchy::Flat) => {
            let mut tiles =
                topology.job_gpus().flat_map(|gpu| gpu.ids(true).map(move |id| (gpu, id)));
            tiles.find(|&(gpu, id)| flat.entries(gpu, id) == [entry]).map(|(_, id)| id)
        }
        _ => entry.parse().ok().filter(|&id| topology.gpu(id).is_some()),
    };
    let visible: Vec<GpuId> = list.known().ok()?.split(',').map(gpu).collect::<Option<_>>()?;
    // A rank of ours that sees all GPUs is told which of those are its own.
    let own = state.get(OWN_GPUS).filter(|own| *own != list).and_then(|own| {
        let at = |position: &str| visible.get(position.parse::<usize>().ok()?).copied();
        own.known().ok()?.split(',').map(at).collect()
    });
    own.or(Some(visible))
}
