//! The hardware levels by which ranks are mapped, reserved and split.

use std::fmt;
use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::prose::{UnknownName, pick};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr,
)]
pub enum Level {
    Node,
    Package,
    Numa,
    L3,
    L2,
    L1,
    Core,
    Hwthread,
}

impl Level {
    /// The levels whose edges a clean layout respects, innermost first.
    pub const EDGES: [Self; 3] = [Self::L3, Self::Numa, Self::Package];

    /// Each level's own name first, then the spellings of hwloc and the launchers.
    pub const NAMES: [(&str, Self); 14] = [
        ("node", Self::Node),
        ("package", Self::Package),
        ("numa", Self::Numa),
        ("l3", Self::L3),
        ("l2", Self::L2),
        ("l1", Self::L1),
        ("core", Self::Core),
        ("hwthread", Self::Hwthread),
        ("socket", Self::Package),
        ("numanode", Self::Numa),
        ("l3cache", Self::L3),
        ("l2cache", Self::L2),
        ("l1cache", Self::L1),
        ("pu", Self::Hwthread),
    ];

    /// One domain of this level, as a sentence names it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Node => "node",
            Self::Package => "package",
            Self::Numa => "NUMA node",
            Self::L3 => "L3",
            Self::L2 => "L2",
            Self::L1 => "L1",
            Self::Core => "core",
            Self::Hwthread => "hardware thread",
        }
    }

    /// `an L3`, `a package`.
    pub fn one(self) -> String {
        let article = if self.noun().starts_with('L') { "an" } else { "a" };
        format!("{article} {}", self.noun())
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize].0)
    }
}

impl FromStr for Level {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        pick("level", name, Self::NAMES)
    }
}

/// What a program asks of `MPI_Comm_split_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub enum Split {
    At(Level),
    /// `MPI_COMM_TYPE_HW_UNGUIDED`: the library picks the level.
    Unguided,
}

impl Split {
    pub fn noun(self) -> &'static str {
        match self {
            Self::At(level) => level.noun(),
            Self::Unguided => "unguided",
        }
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(level) => level.fmt(f),
            Self::Unguided => f.write_str("unguided"),
        }
    }
}

impl FromStr for Split {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let levels = Level::NAMES.map(|(name, level)| (name, Self::At(level)));
        pick("level", name, levels.into_iter().chain([("unguided", Self::Unguided)]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_reads_back_from_its_name() {
        for (_, level) in Level::NAMES {
            assert_eq!(level.to_string().to_uppercase().parse(), Ok(level));
        }
    }
}
