//! Sorts the ranks of all nodes into MPI worlds.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use crate::node::Node;
use crate::variables::WorldKey;

/// A rank's node, and its position among that node's ranks.
pub(crate) type Place = (usize, usize);

pub(crate) struct World {
    /// Nothing for the programs that no launcher numbered.
    pub key: Option<WorldKey>,
    pub step: Option<u32>,
    /// By number.
    pub ranks: BTreeMap<u32, Place>,
}

/// Hydra and torchrun give a world no name. So ranks with one parent are joined first, then those
/// of one step, then the rest, each as long as no number comes twice.
pub(crate) fn worlds(nodes: &[Node]) -> Vec<World> {
    let places = nodes.iter().enumerate().flat_map(|(node, it)| {
        it.ranks.iter().enumerate().map(move |(position, rank)| ((node, position), rank))
    });
    let numbered = places.clone().filter_map(|(place, rank)| {
        let identity = rank.identity?;
        let ranks = [(identity.number, place)].into();
        Some(World { key: Some(identity.world), step: rank.step, ranks })
    });
    let parent = |world: &World| {
        world.ranks.values().next().map(|&(node, rank)| (node, nodes[node].ranks[rank].parent))
    };
    let siblings = joined(numbered.collect(), parent);
    let mut worlds = joined(joined(siblings, |world| world.step), |_| ());
    worlds.sort_by_key(|world| (world.key.map(|key| key.copy), world.step));

    let others = places.filter(|(_, rank)| rank.identity.is_none()).map(|(place, _)| place);
    let others = World { key: None, step: None, ranks: (0..).zip(others).collect() };
    worlds.into_iter().chain([others]).filter(|world| !world.ranks.is_empty()).collect()
}

fn joined<T: Eq + std::hash::Hash>(parts: Vec<World>, tie: impl Fn(&World) -> T) -> Vec<World> {
    let (mut worlds, mut open) = (Vec::<World>::new(), HashMap::<_, Vec<usize>>::new());
    for part in parts {
        let open = open.entry((part.key.map(WorldKey::essence), tie(&part))).or_default();
        let fits =
            |&&world: &&usize| part.ranks.keys().all(|it| !worlds[world].ranks.contains_key(it));
        match open.iter().find(fits).copied() {
            Some(world) => {
                let keys = worlds[world].key.zip(part.key);
                worlds[world].key = keys.map(|(own, other)| own.completed_by(other));
                worlds[world].step = worlds[world].step.or(part.step);
                worlds[world].ranks.extend(part.ranks);
            }
            None => {
                open.push(worlds.len());
                worlds.push(part);
            }
        }
    }
    worlds
}

/// A name for each world, by which findings can tell them apart.
pub(crate) fn names(worlds: &[World]) -> Vec<String> {
    let own = worlds.iter().map(|world| match (world.key.map(|key| key.copy), world.step) {
        (None, _) => Some("the unnumbered programs".to_owned()),
        (Some(Some(copy)), _) => Some(format!("copy {copy}")),
        (Some(None), step) => step.map(|step| format!("step {step}")),
    });
    let uses = own.clone().counts();
    let or_counted = |(name, position): (Option<String>, usize)| {
        let is_unique = uses[&name] == 1;
        name.filter(|_| is_unique).unwrap_or_else(|| format!("launch {position}"))
    };
    own.zip(1..).map(or_counted).collect()
}
