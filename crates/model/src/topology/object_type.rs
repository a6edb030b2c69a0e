//! hwloc's object types, by the names that XML files and synthetic strings share.

use crate::level::Level;

#[doc(alias = "hwloc_obj_type_t")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ObjectType {
    Machine,
    #[default]
    Group,
    Package,
    Die,
    /// A data or unified cache, by depth.
    Cache(u32),
    InstructionCache(u32),
    Core,
    Pu,
    Numa,
    MemoryCache,
    Misc,
    Bridge,
    PciFunction,
    OsDevice,
}

/// Each name, and the fewest letters that may stand for it.
const NAMES: [(&str, usize, ObjectType); 17] = [
    ("pu", 2, ObjectType::Pu),
    ("core", 2, ObjectType::Core),
    ("package", 2, ObjectType::Package),
    ("socket", 2, ObjectType::Package),
    ("die", 2, ObjectType::Die),
    ("group", 2, ObjectType::Group),
    ("tile", 4, ObjectType::Group),
    ("module", 6, ObjectType::Group),
    ("cluster", 7, ObjectType::Group),
    ("numanode", 2, ObjectType::Numa),
    ("node", 2, ObjectType::Numa),
    ("machine", 2, ObjectType::Machine),
    ("memcache", 5, ObjectType::MemoryCache),
    ("misc", 4, ObjectType::Misc),
    ("bridge", 4, ObjectType::Bridge),
    ("pcidev", 3, ObjectType::PciFunction),
    ("osdev", 2, ObjectType::OsDevice),
];

impl ObjectType {
    /// Reads `Package`, `pack`, `Group0`, `L1i` or `L3Cache`, in any letter case.
    #[doc(alias = "hwloc_type_sscanf")]
    pub fn from_name(name: &str) -> Option<Self> {
        if let [b'l' | b'L', depth @ b'1'..=b'5', suffix @ ..] = name.as_bytes() {
            return Self::cache(u32::from(depth - b'0'), suffix);
        }
        let letters = name.trim_end_matches(|c: char| c.is_ascii_digit()).as_bytes();
        NAMES
            .iter()
            .find(|(full, fewest, _)| letters.len() >= *fewest && abbreviates(letters, full))
            .map(|&(.., object_type)| object_type)
    }

    fn cache(depth: u32, suffix: &[u8]) -> Option<Self> {
        let (cache, rest) = match suffix {
            [b'i' | b'I', rest @ ..] => (Self::InstructionCache(depth), rest),
            [b'd' | b'D' | b'u' | b'U', rest @ ..] | rest => (Self::Cache(depth), rest),
        };
        abbreviates(rest, "cache").then_some(cache)
    }

    /// The list of a [`Topology`](super::Topology) that holds containers of this type, if any.
    pub fn level(self) -> Option<Level> {
        match self {
            Self::Package => Some(Level::Package),
            Self::Cache(3) => Some(Level::L3),
            Self::Cache(2) => Some(Level::L2),
            Self::Cache(1) => Some(Level::L1),
            Self::Core => Some(Level::Core),
            _ => None,
        }
    }
}

fn abbreviates(short: &[u8], full: &str) -> bool {
    full.as_bytes().get(..short.len()).is_some_and(|start| start.eq_ignore_ascii_case(short))
}
