//! The memory that ranks need, against what their nodes and NUMA nodes have.

use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{Collective, Op, Precision, WorkOptions};
use rankplan_model::plan::{NodeKind, Plan};
use rankplan_model::topology::{NumaNode, Topology};
use rankplan_model::units::Mebibytes;
use serde::Serialize;

use super::parallel::Parallel;
use super::shards::Shards;

/// In bytes. Sums stop at the largest number and do not wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Needs {
    /// What the user stated, and the buffers of the largest collective.
    pub per_rank: u64,
    /// The same for rank 0, which is taken to be every collective's root.
    pub root: u64,
    /// An estimate of each rank's weights, gradients and Adam state, when no GPU holds them.
    pub model: u64,
}

/// A node or a NUMA node, and the ranks on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Load {
    pub node: u32,
    /// Its OS index; nothing for the whole node.
    pub numa: Option<u32>,
    pub ranks: u64,
    /// Without, and with, the estimate for the model.
    pub stated: u64,
    pub estimated: u64,
    /// Nothing if it is unknown.
    pub capacity: Option<u64>,
}

impl Needs {
    pub fn of(work: &WorkOptions, plan: &Plan) -> Self {
        let plan = &*plan.first_copy();
        let (own, ranks) =
            (work.memory_per_rank.map_or(0, |size| size.0), u64::from(plan.rank_count()));
        let largest = |is_root| {
            work.collective.iter().map(|&call| buffers(call, ranks, is_root)).max().unwrap_or(0)
        };
        let has_gpus = plan.bindings().any(|rank| !rank.gpus.is_empty());
        Self {
            per_rank: own.saturating_add(largest(false)),
            root: own.saturating_add(largest(true)),
            model: model_state(work, plan).filter(|_| !has_gpus).unwrap_or(0),
        }
    }

    pub fn is_nothing(self) -> bool {
        self == Self::default()
    }

    /// The first node of a kind, then each of its NUMA nodes that has ranks. `limit` is the site's figure.
    pub fn loads(self, kind: &NodeKind, root_node: u32, limit: Option<Mebibytes>) -> Vec<Load> {
        let has_root = kind.nodes.contains(root_node);
        let node = if has_root { root_node } else { kind.first_node() };
        // A rank's pages lie where its threads are.
        let load = |numa, cpus: Option<&CpuSet>, capacity| {
            let mut load = Load { node, numa, ranks: 0, stated: 0, estimated: 0, capacity };
            for (local, rank) in kind.ranks.iter().enumerate() {
                let inside = cpus.map_or(rank.cpus.len(), |cpus| {
                    rank.cpus.iter().filter(|&cpu| cpus.contains(cpu)).count()
                });
                let share = |bytes: u64| {
                    (u128::from(bytes) * inside as u128 / rank.cpus.len().max(1) as u128) as u64
                };
                let leads = local == 0 || kind.ranks[local - 1].local_copy != rank.local_copy;
                let stated = share(if has_root && leads { self.root } else { self.per_rank });
                load.ranks += u64::from(inside > 0);
                load.stated = load.stated.saturating_add(stated);
                load.estimated =
                    load.estimated.saturating_add(stated).saturating_add(share(self.model));
            }
            load
        };
        let domains = kind.topology().domains(rankplan_model::level::Level::Numa);
        let local = domains.iter().filter(|_| domains.len() > 1).filter_map(|cpus| {
            let first = host_memory(kind.topology()).find(|numa| numa.cpus == *cpus)?;
            Some(load(Some(first.os_index), Some(cpus), (first.memory > 0).then_some(first.memory)))
        });
        [load(None, None, capacity(kind.topology(), limit))]
            .into_iter()
            .chain(local.filter(|load| load.ranks > 0))
            .collect()
    }
}

/// A node's bytes, or the site's `limit` if that is less. Nothing if neither is known.
pub fn capacity(topology: &Topology, limit: Option<Mebibytes>) -> Option<u64> {
    let installed = host_memory(topology).fold(0, |sum: u64, numa| sum.saturating_add(numa.memory));
    let limit = limit.map(|limit| limit.0.saturating_mul(1 << 20));
    limit.into_iter().chain((installed > 0).then_some(installed)).min()
}

/// Programs do not get a GPU's memory unasked, and a node has HBM only beside or in place of DRAM.
fn host_memory(topology: &Topology) -> impl Iterator<Item = &NumaNode> {
    topology.numa.iter().filter(|numa| numa.subtype.as_deref() != Some("GPUMemory"))
}

/// The send and receive buffers that the program itself must hold.
fn buffers(call: Collective, ranks: u64, is_root: bool) -> u64 {
    let parts = match (call.op, is_root) {
        (Op::Bcast, _)
        | (Op::Reduce | Op::Gather | Op::Scatter, false)
        | (Op::ReduceScatter, _) => 1,
        (Op::Reduce, true) | (Op::Allreduce, _) => 2,
        (Op::Gather | Op::Scatter, true) | (Op::Allgather, _) => ranks + 1,
        (Op::Alltoall, _) => 2 * ranks,
    };
    // Each round's objects exist once more in their packed form.
    let packed = if call.serialized { call.call_bytes() } else { 0 };
    call.bytes.saturating_add(packed).saturating_mul(parts)
}

fn model_state(work: &WorkOptions, plan: &Plan) -> Option<u64> {
    let parallel = Parallel::of(work, plan.rank_count().into())?;
    let shards = Shards::of(
        work,
        plan,
        parallel,
        work.sharding.unwrap_or(rankplan_model::job::Sharding::Global),
    )?;
    let precision = work.precision.unwrap_or_default();
    // Adam keeps two moments in 32 bits, and under half precision a copy of the weights too.
    let optimizer = if precision == Precision::Fp32 { 8 } else { 12 };
    let optimized = if work.sharding.is_some() { shards.size } else { shards.parameters };
    Some(shards.parameters * 2 * precision.bytes() + optimized * optimizer)
}
