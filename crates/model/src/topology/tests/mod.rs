//! Tests of the module as a whole. Each reader's rules are tested beside it.

mod builtins;
mod loading;
mod mutations;
mod real_tools;
mod shared_data;
mod validation;

use itertools::Itertools;

use super::{Topology, load};
use crate::cpuset::CpuSet;
use crate::system::MemorySystem;

/// A built-in or synthetic machine.
pub fn machine(source: &str) -> Topology {
    load(&MemorySystem::new(), source).unwrap_or_else(|error| panic!("{error}"))
}

/// Sets as `0-1 2-3`, with `-` for an empty one.
pub fn shown<'a>(sets: impl IntoIterator<Item = &'a CpuSet>) -> String {
    sets.into_iter().map(|set| if set.is_empty() { "-".into() } else { set.to_string() }).join(" ")
}

pub fn shown_pus(topology: &Topology) -> String {
    topology.pus.iter().join(" ")
}

/// NUMA nodes as `index:cpus`.
pub fn shown_numa(topology: &Topology) -> String {
    topology.numa.iter().map(|node| format!("{}:{}", node.os_index, shown([&node.cpus]))).join(" ")
}
