//! The options that answer one question in different ways.

use super::key::Key;

/// Only one of a set may be given.
const EXCLUSIVE: [&[&str]; 8] = [
    // Where do the ranks of a node lie?
    &["map", "rank-cpus", "rankfile", "program"],
    // How many ranks has a node?
    &["ranks-per-node", "rankfile", "program"],
    // How large is a rank?
    &["cores-per-rank", "cpus-per-task", "rank-cpus", "rankfile", "program"],
    // How many ranks are there?
    &["ranks", "program"],
    // How many GPUs has a rank?
    &["gpus-per-rank", "ranks-per-gpu", "program"],
    // Which hosts?
    &["nodelist", "hostfile"],
    // How many nodes?
    &["nodes", "node-group"],
    // How do the nodes differ?
    &["node-group", "program", "rankfile"],
];

/// These may be given together, and placement then sees to it that their counts agree.
const REDUNDANT: [&[&str]; 1] = [&["ranks-per-node", "map", "rank-cpus"]];

impl Key {
    /// The two cannot be given together.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.name != other.name && self.shares_a_set(other, &EXCLUSIVE)
    }

    /// Where this option is given, a default for the other no longer counts.
    pub fn overrides(&self, other: &Self) -> bool {
        self.name == other.name
            || self.conflicts_with(other)
            || self.shares_a_set(other, &REDUNDANT)
    }

    fn shares_a_set(&self, other: &Self, sets: &[&[&str]]) -> bool {
        sets.iter().any(|set| set.contains(&self.name) && set.contains(&other.name))
    }
}
