//! The outcome of a split for one rank.

use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;

use rankplan_model::cpuset::RankSet;

/// What the call gives one rank.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Communicator {
    Members(RankSet),
    /// `MPI_COMM_NULL`.
    Null,
    /// The call never returns.
    Hang,
}

impl Communicator {
    pub fn size(&self) -> usize {
        match self {
            Self::Members(members) => members.len(),
            Self::Null | Self::Hang => 0,
        }
    }

    /// The size, or why there is none.
    pub fn size_label(&self) -> String {
        match self {
            Self::Members(members) => members.len().to_string(),
            other => other.to_string(),
        }
    }

    /// The same communicator in world ranks, given those of the node.
    pub fn in_world(&self, world_ranks: &[u32]) -> Self {
        match self {
            Self::Members(local) => {
                Self::Members(local.iter().map(|rank| world_ranks[rank as usize]).collect())
            }
            other => other.clone(),
        }
    }
}

impl fmt::Display for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Members(members) => members.fmt(f),
            Self::Null => f.write_str("null"),
            Self::Hang => f.write_str("hang"),
        }
    }
}

/// What `MPI_Comm_split` makes of these colours.
pub fn groups<T: Eq + Hash>(colours: &[T]) -> Vec<Communicator> {
    let mut groups: HashMap<&T, RankSet> = HashMap::new();
    (0..).zip(colours).for_each(|(rank, colour)| groups.entry(colour).or_default().insert(rank));
    colours.iter().map(|colour| Communicator::Members(groups[colour].clone())).collect()
}
