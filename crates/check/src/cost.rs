//! What a batch job is charged for.

use rankplan_launchers::{Grant, GrantedNode};
use rankplan_model::job::Partition;

#[derive(Clone, Debug)]
pub struct Cost {
    partition: Option<String>,
    nodes: usize,
    cores: usize,
    /// On each node.
    gpus: usize,
}

impl Cost {
    pub fn of(grant: &Grant, kind: Option<&Partition>) -> Self {
        let (topology, granted) = (&grant.nodes.machine.topology, &grant.nodes.granted);
        let (all, all_gpus) = (topology.cpus(), topology.job_gpus().count());
        let is_exclusive = kind.is_some_and(|kind| kind.exclusive);
        let cores = |alike: &[GrantedNode]| {
            alike.len() * topology.cores_of(if is_exclusive { &all } else { &alike[0].cpus }).len()
        };
        Self {
            partition: kind.map(|kind| kind.name.clone()),
            nodes: granted.len(),
            cores: granted.chunk_by(|a, b| a.cpus == b.cpus).map(cores).sum(),
            gpus: grant.asked.gpus.filter(|_| !is_exclusive).unwrap_or(all_gpus),
        }
    }

    /// The dearest first.
    pub fn amounts(&self) -> [usize; 3] {
        [self.nodes, self.gpus, self.cores]
    }

    /// Whether it is for as many nodes of one partition as `other`, and for no more of them.
    pub fn is_within(&self, other: &Self) -> bool {
        (&self.partition, self.nodes) == (&other.partition, other.nodes)
            && self.cores <= other.cores
            && self.gpus <= other.gpus
    }
}
