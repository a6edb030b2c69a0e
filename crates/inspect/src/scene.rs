//! What the rules look at.

use std::time::Duration;

use rankplan_model::cpuset::CpuSet;
use rankplan_planner::PlanningError;

use crate::launch::{self, Launch, SeatedRank};
use crate::node::{Node, Rank};
use crate::worlds;

/// What the nodes answered.
#[derive(Default)]
pub struct Survey {
    /// Such as `job 12` or `process 345`.
    pub target: String,
    /// Whether a scheduler gave the job the nodes' CPUs, so that it pays for them.
    pub is_scheduled: bool,
    pub interval: Duration,
    pub nodes: Vec<Node>,
    /// The hosts that gave no answer, and what the launcher said to that.
    pub silent: Vec<String>,
    pub complaint: String,
}

pub struct Scene {
    pub survey: Survey,
    pub launches: Vec<Launch>,
}

impl Scene {
    pub(crate) fn new(mut survey: Survey) -> Result<Self, PlanningError> {
        drop_bystanders(&mut survey.nodes);
        survey.nodes.iter_mut().for_each(fit_to_topology);
        let (worlds, machines) = (worlds::worlds(&survey.nodes), launch::machines(&survey.nodes));
        let launches = worlds::names(&worlds).into_iter().zip(worlds);
        let launches =
            launches.map(|(name, world)| Launch::new(name, world, &survey.nodes, &machines));
        Ok(Self { launches: launches.collect::<Result<_, _>>()?, survey })
    }

    pub fn ranks_of<'a>(&'a self, launch: &'a Launch) -> impl Iterator<Item = SeatedRank<'a>> {
        launch.places.iter().map(move |&(number, (node, rank))| {
            let node = &self.survey.nodes[node];
            SeatedRank { number, launch, node, rank: &node.ranks[rank] }
        })
    }

    pub fn ranks(&self) -> impl Iterator<Item = SeatedRank<'_>> {
        self.launches.iter().flat_map(|launch| self.ranks_of(launch))
    }

    /// Each node with its ranks, of all launches.
    pub(crate) fn by_node(&self) -> Vec<(&Node, Vec<SeatedRank<'_>>)> {
        let mut nodes: Vec<_> = self.survey.nodes.iter().map(|node| (node, Vec::new())).collect();
        for launch in &self.launches {
            for (&(_, (node, _)), rank) in launch.places.iter().zip(self.ranks_of(launch)) {
                nodes[node].1.push(rank);
            }
        }
        nodes
    }

    pub(crate) fn ended_ranks(&self) -> usize {
        self.survey.nodes.iter().map(|node| node.ended_ranks).sum()
    }

    /// Whether no rank computed.
    pub fn is_quiet(&self) -> bool {
        !self.ranks().any(|it| it.rank.is_busy())
    }
}

/// They are shown only where nothing else runs. Another user's may be ranks.
fn drop_bystanders(nodes: &mut [Node]) {
    if !nodes.iter().flat_map(|node| &node.ranks).all(Rank::is_bystander) {
        nodes
            .iter_mut()
            .for_each(|node| node.ranks.retain(|it| !it.is_bystander() || it.is_foreign));
    }
}

/// A mask may name CPUs that the node keeps for itself, and a rank may have left the job's CPUs.
fn fit_to_topology(node: &mut Node) {
    let cpus = node.topology.cpus();
    let clip = |mask: &mut CpuSet| {
        if mask.intersects(&cpus) {
            *mask = mask.intersection(&cpus);
        }
    };
    for rank in &mut node.ranks {
        clip(&mut rank.cpus);
        rank.threads.iter_mut().for_each(|thread| clip(&mut thread.cpus));
    }
    if node.counted_cpus.is_none() {
        node.granted =
            CpuSet::union_of(node.ranks.iter().map(|it| &it.cpus).chain([&node.granted]));
    }
    clip(&mut node.granted);
}
