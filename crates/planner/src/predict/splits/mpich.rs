//! MPICH and its derivatives: an ordinary split, coloured by the object that holds all of a rank's CPUs.

use std::hash::Hash;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::level::Level;
use rankplan_model::plan::NodeKind;

use super::communicator::{Communicator, groups};

/// The order in which the unguided split tries the levels below the host. It skips the caches.
const UNGUIDED: [Level; 4] = [Level::Package, Level::Numa, Level::Core, Level::Hwthread];

pub fn unguided(node: &NodeKind) -> Option<Vec<Communicator>> {
    // The last resort hashes the CPU mask, but only as many bits of it as the node has CPUs.
    let hashed = CpuSet::from_ranges([0..=node.topology().pus.len().clamp(1, 800) as u32 - 1]);
    let by_mask =
        || by_colour(node.ranks.iter().map(|rank| rank.cpus.intersection(&hashed)).collect());
    UNGUIDED.into_iter().find_map(|level| at_level(node, level)).or_else(by_mask)
}

/// Intel MPI gives up below the NUMA nodes.
pub fn intel_unguided(node: &NodeKind) -> Option<Vec<Communicator>> {
    UNGUIDED[..2].iter().find_map(|&level| at_level(node, level))
}

/// Ranks that no one object holds all get the same colour, wherever they are.
pub fn at_level(node: &NodeKind, level: Level) -> Option<Vec<Communicator>> {
    let objects = node.topology().objects(level);
    // MPICH's `numanode` means ordinary memory, not HBM.
    let counts =
        |object: usize| level != Level::Numa || node.topology().numa[object].subtype.is_none();
    let colours = node.touched(level).into_iter().zip(node.ranks).map(|(touched, rank)| {
        touched.into_iter().find(|&object| counts(object) && rank.cpus.is_subset(&objects[object]))
    });
    by_colour(colours.collect())
}

/// Nothing if all ranks have one colour: MPICH refuses a split that does not divide.
fn by_colour<T: Eq + Hash>(colours: Vec<T>) -> Option<Vec<Communicator>> {
    (!colours.iter().all_equal()).then(|| groups(&colours))
}
