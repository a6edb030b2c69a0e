//! What a rank's GPUs are called in the variables of their vendor's library.

use itertools::Itertools;
use rankplan_model::job::{GpuVisibility, Job};
use rankplan_model::plan::Binding;
use rankplan_model::topology::{Gpu, GpuId, Topology, Vendor};
use serde::{Deserialize, Serialize};

/// A scheduler may set any of these to its grant. Each library applies those that it knows one on
/// top of another, so a rank that gets a list of its own must lose the rest.
pub const VISIBILITY_VARIABLES: [&str; 5] = [
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
    "GPU_DEVICE_ORDINAL",
];

/// Names a rank's own GPUs, among those that it sees.
pub const OWN_GPUS: &str = "RANKPLAN_GPUS";

/// How Level Zero numbers the tiles of Intel's GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Hierarchy {
    /// Each tile is a device. `COMBINED` numbers them in the same way.
    Flat,
    /// Each card is a device, and `1.0` is a tile.
    Composite,
}

impl Hierarchy {
    pub const VARIABLE: &str = "ZE_FLAT_DEVICE_HIERARCHY";

    pub fn named(value: &str) -> Self {
        if value == "COMPOSITE" { Self::Composite } else { Self::Flat }
    }

    /// The one in which the topology was captured.
    pub fn of(gpu: &Gpu) -> Self {
        if gpu.indexes.len() > 1 { Self::Flat } else { Self::Composite }
    }

    /// The entries of a mask that select `id`. None if the tiles that they count are unknown.
    pub fn entries(self, gpu: &Gpu, GpuId { index, tile }: GpuId) -> Vec<String> {
        match (Self::of(gpu), self) {
            (Self::Composite, Self::Flat) if gpu.index_assumed => Vec::new(),
            (Self::Composite, Self::Flat) if gpu.tiles > 0 => {
                let first = u64::from(index) * u64::from(gpu.tiles);
                let tiles = tile.map_or(0..=gpu.tiles - 1, |tile| tile..=tile);
                tiles.map(|tile| (first + u64::from(tile)).to_string()).collect()
            }
            (Self::Flat, Self::Composite) => {
                let tiles = gpu.indexes.len() as u32;
                vec![format!("{}.{}", index / tiles, index % tiles)]
            }
            _ => vec![GpuId { index, tile }.to_string()],
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GpuSetup {
    pub vendor: Vendor,
    /// The value of the vendor's visibility variable. Empty where the rank sees the node as it is.
    pub visible: String,
    /// The value of [`OWN_GPUS`].
    pub own: String,
    /// The positions of the rank's GPUs among those that the node's ranks use.
    pub slots: Vec<usize>,
    /// What makes the vendor's library count as the plan does.
    pub ordering: Vec<(String, String)>,
    /// These count in PCI order, which only the node can turn into ROCm's.
    pub visible_is_in_pci_order: bool,
    pub own_is_in_pci_order: bool,
    /// Of the whole node.
    pub cards: usize,
    /// In a list of all the node's GPUs, where a card may have one for each tile.
    pub entries: usize,
    /// The user has set a list, and `visible` is that.
    pub is_users: bool,
}

impl GpuSetup {
    pub fn needs_rocm_indexes(&self) -> bool {
        self.visible_is_in_pci_order || self.own_is_in_pci_order
    }
}

/// One for each of the ranks that one MPI job has on a node. `hierarchy` is the one in force, if any is.
pub fn setups(
    topology: &Topology,
    ranks: &[Binding],
    job: &Job,
    hierarchy: Option<Hierarchy>,
) -> Vec<Option<GpuSetup>> {
    let cards = topology.gpus_in_pci_order();
    let Some(&first) = cards.first() else { return vec![None; ranks.len()] };
    let hierarchy = hierarchy.unwrap_or(Hierarchy::of(first));
    let names = Names::new(cards, hierarchy);
    let used = ranks.iter().flat_map(|rank| &rank.gpus).unique().collect_vec();
    let owns = ranks.iter().map(|rank| names.of(rank.gpus.iter().copied())).collect_vec();

    let natural = names.all(false);
    // The node's other GPUs are those of other copies.
    let is_copy = job.options.copy_count() > 1;
    let all = match is_copy {
        true => names.of(used.iter().map(|&&id| id).sorted()),
        false => names.all(used.iter().any(|id| id.tile.is_some())),
    };
    let leaders =
        owns.iter().filter_map(|own| own.first()).filter(|_| job.picks_gpu_by_local_rank());
    let listed = leaders.chain(&all).unique().cloned().collect_vec();
    let needs_list = first.granted_as.is_some()
        || is_copy
        || job.picks_gpu_by_local_rank() && (listed != natural || names.in_pci_order);

    let setup = |(rank, own): (&Binding, &Vec<String>)| {
        let positions = own.iter().filter_map(|entry| listed.iter().position(|it| it == entry));
        let (visible, own, counts_entries) = match job.visible_gpus() {
            GpuVisibility::Own => (own.join(","), own.join(","), true),
            GpuVisibility::All if needs_list => {
                (listed.join(","), positions.format(",").to_string(), false)
            }
            GpuVisibility::All => (String::new(), own.join(","), true),
        };
        (!rank.gpus.is_empty()).then(|| GpuSetup {
            vendor: first.vendor,
            slots: rank.gpus.iter().filter_map(|id| used.iter().position(|it| *it == id)).collect(),
            ordering: ordering(first.vendor, hierarchy)
                .into_iter()
                .map(|(name, value)| (name.into(), value))
                .collect(),
            visible_is_in_pci_order: names.in_pci_order && !visible.is_empty(),
            own_is_in_pci_order: names.in_pci_order && counts_entries,
            cards: names.cards.len(),
            entries: natural.len(),
            is_users: false,
            visible,
            own,
        })
    };
    ranks.iter().zip(&owns).map(setup).collect()
}

/// The indexes are in PCI order, which is not these libraries' default.
fn ordering(vendor: Vendor, hierarchy: Hierarchy) -> Vec<(&'static str, String)> {
    match vendor {
        Vendor::Nvidia => vec![("CUDA_DEVICE_ORDER", "PCI_BUS_ID".into())],
        Vendor::Intel => vec![
            ("ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1".into()),
            (Hierarchy::VARIABLE, hierarchy.to_string()),
        ],
        Vendor::Amd | Vendor::Other => Vec::new(),
    }
}

/// Gives GPUs their entries in a list of visible ones.
struct Names<'a> {
    /// In PCI order.
    cards: Vec<&'a Gpu>,
    hierarchy: Hierarchy,
    /// ROCm cannot be told to count in PCI order, so an assumed index means nothing to it.
    in_pci_order: bool,
}

impl<'a> Names<'a> {
    fn new(cards: Vec<&'a Gpu>, hierarchy: Hierarchy) -> Self {
        let is_guess =
            |gpu: &&Gpu| gpu.vendor == Vendor::Amd && gpu.index_assumed && gpu.granted_as.is_none();
        Self { in_pci_order: cards.iter().any(is_guess), cards, hierarchy }
    }

    fn of(&self, ids: impl Iterator<Item = GpuId>) -> Vec<String> {
        let entries = |id: GpuId| {
            let (position, gpu) =
                self.cards.iter().find_position(|gpu| gpu.indexes.contains(&id.index))?;
            Some(match (&gpu.granted_as, id.tile) {
                (Some(entry), Some(tile)) => vec![format!("{entry}.{tile}")],
                (Some(entry), None) => vec![entry.clone()],
                _ if self.in_pci_order => vec![position.to_string()],
                _ if gpu.vendor == Vendor::Intel => self.hierarchy.entries(gpu, id),
                _ => vec![id.to_string()],
            })
        };
        ids.filter_map(entries).concat()
    }

    fn all(&self, by_tile: bool) -> Vec<String> {
        let ids = self.cards.iter().flat_map(|gpu| gpu.ids(by_tile));
        self.of(ids.sorted())
    }
}
