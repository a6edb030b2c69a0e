//! GPUs and network adapters, one entry for each PCI function.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::cpuset::CpuSet;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Gpu {
    pub pci: String,
    /// Every OS device below the function.
    pub names: Vec<String>,
    /// The CPUs local to it.
    pub cpus: CpuSet,
    pub vendor: Vendor,
    /// What the vendor's library calls it: several for a partitioned GPU. Never empty.
    pub indexes: Vec<u32>,
    /// The file has no compute device for it, so `indexes` is its place in PCI order.
    pub index_assumed: bool,
    /// How many tiles each of `indexes` has; 0 when it shows none.
    pub tiles: u32,
    /// The bridges above it, outermost first, by numbers that are unique on the node.
    pub bridges: Vec<u32>,
    /// It names one card and not a kind of node, so it is never stored.
    #[serde(skip)]
    pub uuid: Option<String>,
    /// Its entry in the list that a scheduler granted, where the job has only some of the GPUs.
    #[serde(skip)]
    pub granted_as: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Nic {
    pub pci: String,
    /// Every OS device below the function.
    pub names: Vec<String>,
    /// The CPUs local to it.
    pub cpus: CpuSet,
    /// The name that MPI libraries select it by, such as `mlx5_0` or `hsn0`; else its PCI address.
    pub name: String,
    pub kind: NicKind,
    /// Its first port that was up at the capture, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub port: Option<u32>,
    /// All its ports were down at the capture.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_down: bool,
    /// Whether MPI traffic belongs on it. A port that is down, or slow RDMA Ethernet beside a fabric, is not.
    pub fabric: bool,
    /// As for [`Gpu::bridges`].
    pub bridges: Vec<u32>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Vendor {
    #[strum(to_string = "NVIDIA")]
    Nvidia,
    #[strum(to_string = "AMD")]
    Amd,
    Intel,
    #[strum(to_string = "other vendor")]
    Other,
}

impl Gpu {
    /// What a rank can be given of it: its partitions, or their tiles.
    pub fn ids(&self, by_tile: bool) -> impl Iterator<Item = GpuId> {
        let tiles = if by_tile && self.tiles > 0 {
            (0..self.tiles).map(Some).collect()
        } else {
            vec![None]
        };
        self.indexes.iter().cartesian_product(tiles).map(|(&index, tile)| GpuId { index, tile })
    }
}

impl Vendor {
    /// The variable that says which of this vendor's GPUs a process sees.
    pub fn visibility_variable(self) -> Option<&'static str> {
        match self {
            Self::Nvidia => Some("CUDA_VISIBLE_DEVICES"),
            Self::Amd => Some("ROCR_VISIBLE_DEVICES"),
            Self::Intel => Some("ZE_AFFINITY_MASK"),
            Self::Other => None,
        }
    }

    /// That variable, and those that the vendor's libraries apply on top of it.
    pub fn lists_obeyed(self) -> &'static [&'static str] {
        match self {
            Self::Nvidia => &["CUDA_VISIBLE_DEVICES"],
            Self::Amd => &[
                "ROCR_VISIBLE_DEVICES",
                "HIP_VISIBLE_DEVICES",
                "CUDA_VISIBLE_DEVICES",
                "GPU_DEVICE_ORDINAL",
            ],
            Self::Intel => &["ZE_AFFINITY_MASK"],
            Self::Other => &[],
        }
    }

    /// Where a scheduler puts its grant. Flux has only CUDA's variable, for any vendor.
    pub fn lists_of_schedulers(self) -> impl Iterator<Item = &'static str> {
        self.visibility_variable().into_iter().chain(["CUDA_VISIBLE_DEVICES"])
    }
}

/// The software that drives a NIC, which decides how a rank selects it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum NicKind {
    /// InfiniBand, RoCE or iWARP, with a verbs device such as `mlx5_0`.
    Verbs,
    Slingshot,
    Other,
}

/// A GPU as its vendor's visibility variable names it: `3`, or `3.1` for a tile.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr,
)]
pub struct GpuId {
    pub index: u32,
    pub tile: Option<u32>,
}

impl fmt::Display for GpuId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.index)?;
        self.tile.map_or(Ok(()), |tile| write!(f, ".{tile}"))
    }
}

impl FromStr for GpuId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        Ok(match text.split_once('.') {
            Some((index, tile)) => Self { index: index.parse()?, tile: Some(tile.parse()?) },
            None => Self { index: text.parse()?, tile: None },
        })
    }
}
