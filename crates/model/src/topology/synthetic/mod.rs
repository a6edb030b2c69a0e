//! hwloc's synthetic topologies: a symmetric node in one line, such as `package:2 core:8 pu:2`.

pub mod error;
mod indexes;
mod parse;
#[cfg(test)]
mod tests;

use std::vec;

use self::error::SyntheticError;
use self::parse::Tier;
use super::error::TopologyError;
use super::excerpt::excerpt;
use super::model::{NumaNode, Numbering, Topology};
use super::object_type::ObjectType;
use super::tree::{ObjectId, Tree};
use super::validate::InvalidTopology;
use crate::cpuset::{Cpu, CpuSet};

pub fn read(description: &str) -> Result<Topology, TopologyError> {
    build(description)
        .map_err(|cause| TopologyError::Synthetic { description: excerpt(description), cause })
}

fn build(description: &str) -> Result<Topology, SyntheticError> {
    let mut tiers = parse::tiers(description)?;
    // A NUMA level is a group with one node attached, and a machine has at least one node.
    for tier in tiers.iter_mut().filter(|tier| tier.object_type == ObjectType::Numa) {
        tier.attached.push(tier.attributes);
    }
    if tiers.iter().all(|tier| tier.attached.is_empty()) {
        tiers[0].attached.push(Default::default());
    }

    let pus = &tiers[tiers.len() - 1];
    let cpus = indexes::expand(pus.attributes.indexes, pus.width, &tiers)?;
    // All NUMA nodes share one numbering, and the last `indexes=` sets it.
    let numbering =
        tiers.iter().flat_map(|tier| &tier.attached).rev().find_map(|node| node.indexes);
    let node_count = tiers.iter().map(|tier| tier.width * tier.attached.len()).sum();
    let node_indexes = indexes::expand(numbering, node_count, &tiers)?.into_iter();

    let mut builder = Builder { tree: Tree::new(), node_indexes };
    builder.add(&tiers, &cpus, Tree::ROOT, None)?;
    let is_given = pus.attributes.indexes.is_some();
    let numbering = if is_given { Numbering::Known } else { Numbering::Logical };
    Ok(Topology { numbering, ..builder.tree.reduce(&|_| true, &|_| true)? })
}

struct Builder {
    tree: Tree,
    node_indexes: vec::IntoIter<u32>,
}

impl Builder {
    /// Adds one object of the first tier, holding `cpus`, and everything below it.
    ///
    /// hwloc attaches memory to the outermost object with the same CPUs: `same_cpus`, if that is
    /// not this one.
    fn add(
        &mut self,
        tiers: &[Tier],
        cpus: &[u32],
        parent: ObjectId,
        same_cpus: Option<ObjectId>,
    ) -> Result<(), InvalidTopology> {
        let [tier, below @ ..] = tiers else { return Ok(()) };
        let id = match tier.object_type {
            ObjectType::Pu => self.tree.add_cpu(parent, Cpu(cpus[0]))?,
            ObjectType::InstructionCache(_) if tier.attached.is_empty() => parent,
            other => self.tree.add(parent, other.level(), cpus.iter().copied().min()),
        };
        let is_dropped = id == parent;
        let memory_holder = same_cpus.or((!is_dropped).then_some(id));
        if let Some(next) = below.first() {
            for share in cpus.chunks(cpus.len() / next.arity) {
                self.add(below, share, id, memory_holder.filter(|_| next.arity == 1))?;
            }
        }
        if is_dropped {
            return Ok(());
        }
        self.tree.sort_children(id);

        let nodes = &mut self.tree.object(memory_holder.unwrap_or(id)).memory;
        for (node, os_index) in tier.attached.iter().zip(&mut self.node_indexes) {
            let cpus = CpuSet::default();
            nodes.push(NumaNode { os_index, cpus, memory: node.memory, subtype: None });
        }
        if same_cpus.is_none() {
            nodes.sort_by_key(|node| node.os_index);
        }
        Ok(())
    }
}
