//! Sharded optimizers: the size of a shard, and what a step sends between nodes.

use itertools::Itertools;
use rankplan_model::job::{Sharding, Trainer, WorkOptions};
use rankplan_model::plan::Plan;
use serde::Serialize;

use super::parallel::Parallel;

/// Marian aligns every tensor to this many bytes.
const MARIAN_ALIGNMENT: u64 = 256;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Shards {
    pub mode: Sharding,
    /// What is divided: one rank's part of the model, as the framework lays it out.
    pub parameters: u64,
    /// The number of shards; several if the nodes differ. Smallest first.
    pub counts: Vec<u64>,
    /// The parameters in the largest shard, and those added so that its fellows are equal.
    pub size: u64,
    pub padding: u64,
    /// What each node sends to others in one step, with ring algorithms.
    pub bytes_between_nodes: u64,
}

impl Shards {
    /// Nothing if the job does not say how many parameters there are.
    pub fn of(work: &WorkOptions, plan: &Plan, parallel: Parallel, mode: Sharding) -> Option<Self> {
        let (element, is_marian) =
            (work.precision.unwrap_or_default().bytes(), work.trainer() == Some(Trainer::Marian));
        let own = work.parameters?.0.div_ceil(parallel.tensor * parallel.pipeline);
        let parameters =
            if is_marian { own.next_multiple_of(MARIAN_ALIGNMENT / element) } else { own };

        // The ranks that hold the same part of the model, in the job and on each node.
        let replicas = parallel.data * parallel.context;
        let on_nodes = plan
            .nodes
            .iter()
            .map(|run| (u64::from(run.ranks) / parallel.tensor).clamp(1, replicas));
        let on_nodes = on_nodes.sorted().dedup().collect_vec();
        // A Marian process drives several devices, and shards over devices.
        let gpus = plan.bindings().next().map(|rank| rank.gpus.len() as u64);
        let devices = work.devices_per_rank.or(gpus.filter(|&gpus| gpus > 1)).filter(|_| is_marian);
        let counts = match (mode, devices) {
            (Sharding::Global, _) => vec![replicas * devices.unwrap_or(1)],
            (Sharding::Local, Some(devices)) => vec![devices],
            (Sharding::Local, None) => on_nodes.clone(),
        };

        // Global sharding is one ring through all the replicas. Local sharding reduces inside
        // each node first, and then has a ring through the nodes. Each goes round twice.
        let nodes = replicas.div_ceil(on_nodes[on_nodes.len() - 1]);
        let ring = u128::from(if mode == Sharding::Global && nodes > 1 { replicas } else { nodes });
        let rings_per_node = parallel.tensor.min(plan.nodes[0].ranks.into());
        let gradient = u128::from(parameters) * u128::from(element * rings_per_node);
        let size = parameters.div_ceil(counts[0]);
        Some(Self {
            mode,
            parameters,
            size,
            padding: size * counts[0] - parameters,
            bytes_between_nodes: (2 * gradient * (ring - 1) / ring).try_into().unwrap_or(u64::MAX),
            counts,
        })
    }
}
