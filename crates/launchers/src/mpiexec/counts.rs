//! For launchers of which only the ranks of each node are known.

use rankplan_model::hostlist::Host;
use rankplan_model::job::MAX_NODES;

use crate::call::{GrantedNode, Nodes};

/// The allocation. One that was not described is taken to have the `needed` nodes, whole.
pub fn offered(nodes: &Nodes, needed: u32) -> Vec<GrantedNode> {
    if !nodes.granted.is_empty() {
        return nodes.granted.clone();
    }
    let cpus = nodes.machine.topology.cpus();
    let whole = |node| GrantedNode { host: Host::stand_in(node), slots: 1, cpus: cpus.clone() };
    (0..needed.clamp(1, MAX_NODES) as usize).map(whole).collect()
}

/// The nodes with `ranks` as their slots: as even as can be, and the fuller ones first.
pub fn spread(nodes: &[GrantedNode], ranks: u32) -> Vec<GrantedNode> {
    let share = |position: u32| ranks.saturating_sub(position).div_ceil(nodes.len() as u32);
    (0..).zip(nodes).map(|(at, node)| GrantedNode { slots: share(at), ..node.clone() }).collect()
}

/// The nodes with `ranks` as their slots: `each` on one after another.
pub fn filled(nodes: &[GrantedNode], ranks: u32, each: u32) -> Vec<GrantedNode> {
    let share = |position: u32| ranks.saturating_sub(position.saturating_mul(each)).min(each);
    (0..).zip(nodes).map(|(at, node)| GrantedNode { slots: share(at), ..node.clone() }).collect()
}
