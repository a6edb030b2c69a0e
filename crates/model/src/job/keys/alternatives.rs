//! The options that answer one question in different ways.

use itertools::Itertools;

use super::key::Key;

/// Only one of a set may be given.
const EXCLUSIVE: [&[&str]; 9] = [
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
    // Which ranks talk to each other?
    &["grid", "traffic"],
];

/// These may be given together, and placement then sees to it that their counts agree.
const REDUNDANT: [&[&str]; 1] = [&["ranks-per-node", "map", "rank-cpus"]];

impl Key {
    /// The keys that cannot be given together with this one.
    pub fn conflicts(&self) -> impl Iterator<Item = &'static str> {
        self.others_in(&EXCLUSIVE).unique()
    }

    /// Where this option is given, a default for `other` no longer counts.
    pub fn overrides(&self, other: &Self) -> bool {
        let mut alternatives = self.conflicts().chain(self.others_in(&REDUNDANT));
        other.name == self.name || alternatives.contains(other.name)
    }

    fn others_in(&self, sets: &'static [&[&str]]) -> impl Iterator<Item = &'static str> {
        let own = sets.iter().filter(|set| set.contains(&self.name));
        own.flat_map(|set| set.iter().copied()).filter(|&name| name != self.name)
    }
}
