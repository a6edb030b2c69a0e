//! Wrappers whose files are not at hand.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::Word;
use rankplan_model::topology::{GpuId, Topology};

/// How a wrapper deals the node's GPUs out to its ranks, in turn.
#[derive(Clone, Copy)]
pub enum Deal {
    Tiles,
    Cards,
    CardsFromLast,
}

/// As the user guides of the Argonne Leadership Computing Facility describe them.
const DOCUMENTED: [(&str, Deal); 3] = [
    ("gpu_dev_compact.sh", Deal::Cards),
    ("gpu_tile_compact.sh", Deal::Tiles),
    ("set_affinity_gpu_polaris.sh", Deal::CardsFromLast),
];

impl Deal {
    pub fn of(wrapper: &Word) -> Option<Self> {
        DOCUMENTED.iter().find(|(name, _)| *name == wrapper.base_name()).map(|&(_, deal)| deal)
    }

    pub fn gpu(self, local_rank: u32, topology: &Topology) -> Option<GpuId> {
        let gpus = topology.gpus_in_pci_order().into_iter();
        let mut ids: Vec<_> = gpus.flat_map(|gpu| gpu.ids(matches!(self, Self::Tiles))).collect();
        if matches!(self, Self::CardsFromLast) {
            ids.reverse();
        }
        Some(ids[(local_rank as usize).checked_rem(ids.len())?])
    }
}

const GPUS_UNKNOWN: &str = "this wrapper cannot be read, and is taken to leave each rank its CPUs; the GPUs that it picks are not shown";

/// Whether a finding is the one for a wrapper whose GPUs are not known.
pub fn hides_gpus(finding: &Finding) -> bool {
    finding.message == GPUS_UNKNOWN
}

/// What to say of a rank's command that could not be followed any further, if it looks like a wrapper.
pub fn note(words: &[Word]) -> Option<Finding> {
    let [wrapper, _, ..] = words else { return None };
    let name = wrapper.base_name().to_lowercase();
    let has_any = |stems: &[&str]| stems.iter().any(|stem| name.contains(stem));
    let is_script = name.ends_with(".sh");
    let is_for_gpus =
        has_any(&["gpu", "mps"]) && (is_script || has_any(&["select", "bind", "wrap"]));
    // The place names it, and the name itself may come from a file that a report must not quote.
    let finding = if Deal::of(wrapper).is_some() {
        Code::Assumed.note("this wrapper is taken to pick GPUs as its centre's guide says")
    } else if is_script && !is_for_gpus && has_any(&["bind", "numa", "pin"]) {
        Code::NotModelled.note("this wrapper cannot be read, and may bind the ranks again")
    } else if is_for_gpus || is_script && has_any(&["wrap", "affinity"]) {
        Code::Assumed.note(GPUS_UNKNOWN)
    } else {
        return None;
    };
    Some(finding.at(wrapper))
}
