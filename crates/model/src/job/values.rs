//! The values that the options of a job take.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{EnumMessage, VariantArray};

use crate::cpuset::{CpuSet, ListError};
use crate::level::Level;
use crate::prose::UnknownName;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ValueError {
    #[error("expected a number from 1, `max` or `fill`")]
    RankSize,
    #[error("expected LEVEL:A/B/C with at least one rank, such as l3:3/3/2 or package:8")]
    Map,
    #[error("expected a list of CPUs such as 0,8,16, or LEVEL:N such as l3:1")]
    Reserve,
    #[error("rank {0} has no CPUs; write one list for each rank, such as 0-2:3-5")]
    EmptyRank(usize),
    #[error(transparent)]
    Level(#[from] UnknownName),
    #[error(transparent)]
    List(#[from] ListError),
}

/// How many units a rank gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RankSize {
    Exactly(u32),
    /// The largest equal size that has a clean layout.
    #[default]
    Max,
    /// As `Max`, and then the other units of each rank's domain too.
    Fill,
}

impl RankSize {
    pub fn exact(self) -> Option<u32> {
        match self {
            Self::Exactly(size) => Some(size),
            Self::Max | Self::Fill => None,
        }
    }
}

impl FromStr for RankSize {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        match text.trim().to_ascii_lowercase().as_str() {
            "max" => Ok(Self::Max),
            "fill" => Ok(Self::Fill),
            size => {
                size.parse().ok().filter(|&n| n > 0).map(Self::Exactly).ok_or(ValueError::RankSize)
            }
        }
    }
}

impl fmt::Display for RankSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exactly(size) => size.fmt(f),
            Self::Max => f.write_str("max"),
            Self::Fill => f.write_str("fill"),
        }
    }
}

/// What a rank's size counts. OpenMP gets one thread for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    #[default]
    Core,
    Hwthread,
}

impl Unit {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Core => Level::Core.noun(),
            Self::Hwthread => Level::Hwthread.noun(),
        }
    }
}

/// Ranks in each domain of a level, repeated across the node: `l3:3/3/2`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Map {
    pub level: Level,
    pub counts: Vec<u16>,
}

impl FromStr for Map {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let (level, counts) = text.split_once(':').ok_or(ValueError::Map)?;
        let level = level.parse()?;
        let counts: Result<Vec<u16>, _> = counts.split('/').map(|n| n.trim().parse()).collect();
        match counts {
            Ok(counts) if counts.iter().any(|&count| count > 0) => Ok(Self { level, counts }),
            _ => Err(ValueError::Map),
        }
    }
}

impl fmt::Display for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.level, self.counts.iter().format("/"))
    }
}

/// Cores to leave unused.
#[derive(Clone, Debug, PartialEq, Eq, DeserializeFromStr)]
pub enum Reserve {
    /// The cores that hold these CPUs.
    Cpus(CpuSet),
    FirstOfEach(Level, u32),
}

impl FromStr for Reserve {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        Ok(match text.split_once(':') {
            Some((level, cores)) => Self::FirstOfEach(
                level.parse()?,
                cores.trim().parse().or(Err(ValueError::Reserve))?,
            ),
            None => Self::Cpus(text.parse().or(Err(ValueError::Reserve))?),
        })
    }
}

impl fmt::Display for Reserve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpus(cpus) => cpus.fmt(f),
            Self::FirstOfEach(level, cores) => write!(f, "{level}:{cores}"),
        }
    }
}

/// The OS CPUs of each local rank: `0-2:3-5`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RankCpus(pub Vec<CpuSet>);

impl FromStr for RankCpus {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let ranks: Vec<CpuSet> = text.split(':').map(str::parse).try_collect()?;
        match ranks.iter().position(CpuSet::is_empty) {
            Some(rank) => Err(ValueError::EmptyRank(rank)),
            None => Ok(Self(ranks)),
        }
    }
}

impl fmt::Display for RankCpus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.iter().format(":"))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumMessage, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Order {
    /// By the logical order of their cores
    #[default]
    Core,
    /// By the vendor's index of their GPUs
    Gpu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumMessage, VariantArray, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum GpuVisibility {
    /// A rank sees only its own GPUs
    Own,
    /// Every granted GPU stays visible, as GPU-aware MPI needs; RANKPLAN_GPUS names the rank's own
    All,
}

/// OpenMP's `OMP_PROC_BIND`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, EnumMessage, VariantArray, Serialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ThreadBinding {
    /// On neighbouring cores
    Close,
    /// As far apart as the rank's cores allow
    Spread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumMessage, VariantArray, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum MemoryPolicy {
    /// Only the NUMA nodes of the rank's cores
    Local,
    /// The NUMA node of the rank's first core, then any
    Preferred,
    /// Round-robin over the NUMA nodes of the rank's cores
    Interleave,
}
