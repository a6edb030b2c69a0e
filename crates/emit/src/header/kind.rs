//! How a job gets the planned kind of node, in a partition that has several.

use itertools::Itertools;
use rankplan_launchers::write::{BadDirective, Selection};
use rankplan_model::hostlist;
use rankplan_model::job::Partition;

pub enum Choice {
    /// Any node of the partition will do.
    Needless,
    By(Selection),
    /// The profile has nothing that tells the kinds apart.
    Impossible,
}

/// Kinds that differ from `planned` only in policy or memory do as well as it.
pub fn choose(partition: &Partition, planned: &Partition) -> Result<Choice, BadDirective> {
    let (alike, others): (Vec<_>, Vec<_>) =
        partition.each_kind().iter().partition(|kind| kind.describes_same_nodes(planned));
    if others.is_empty() && !planned.required.iter().any(|name| name == "constraint") {
        return Ok(Choice::Needless);
    }
    let holders = |kinds: &[&Partition], feature: &String| {
        kinds.iter().filter(|kind| kind.features.iter().flatten().contains(feature)).count()
    };
    let own = planned.features.iter().flatten().filter(|feature| holders(&others, feature) == 0);
    // The widest leaves the scheduler most nodes.
    if let Some(feature) = own.rev().max_by_key(|feature| holders(&alike, feature)) {
        return Ok(Choice::By(Selection::Feature(feature.parse()?)));
    }
    let hosts = others.iter().flat_map(|kind| kind.hosts.iter().cloned()).collect_vec();
    Ok(match others.iter().all(|kind| !kind.hosts.is_empty()) {
        true if hosts.is_empty() => Choice::Needless,
        true => Choice::By(Selection::Without(hostlist::compress(&hosts))),
        false => Choice::Impossible,
    })
}
