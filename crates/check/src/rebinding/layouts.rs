//! Layouts that a line's ranks could have, from the planner.

use itertools::Itertools;
use rankplan_launchers::plain::Shape;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::RankSize;
use rankplan_model::plan::{Binding, NodeKind, Plan};
use rankplan_planner::Planner;

use super::ranks::{self, Ranks};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Cores(RankSize),
    HardwareThreads(u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Counts {
    pub nodes: u32,
    pub ranks: u32,
    /// Of the fullest node.
    pub ranks_per_node: u32,
}

#[derive(Clone)]
pub struct Layout {
    pub counts: Counts,
    /// Of the smallest rank.
    pub cores: u32,
    /// All ranks have as many.
    pub is_even: bool,
    /// No two ranks have threads of one core.
    pub is_apart: bool,
    /// Nothing if plain options cannot say it.
    pub shape: Option<Shape>,
    /// The CPUs by local rank, in the ways that would do, the shortest first.
    pub lists: Vec<Vec<CpuSet>>,
}

impl Counts {
    pub fn of(plan: &Plan) -> Self {
        let ranks_per_node = plan.nodes.iter().map(|run| run.ranks).max().unwrap_or(0);
        Self { nodes: plan.node_count(), ranks: plan.rank_count(), ranks_per_node }
    }

    pub fn spread_over(self, nodes: u32) -> Self {
        Self { nodes, ranks_per_node: self.ranks.div_ceil(nodes.max(1)), ..self }
    }
}

impl Layout {
    /// Nothing if the ranks do not fit.
    pub fn planned(planner: &Planner, ranks: &Ranks, counts: Counts, size: Size) -> Option<Self> {
        if let Size::Cores(RankSize::Exactly(count)) | Size::HardwareThreads(count) = size {
            (1..=ranks.node.topology().pus.len()).contains(&(count as usize)).then_some(())?;
        }
        let mut options = ranks.subject.job.options.clone();
        (options.ranks, options.node.rank_cpus, options.node.nodes) = (None, None, None);
        options.node.ranks_per_node = Some(counts.ranks_per_node);
        match size {
            Size::Cores(cores) => options.node.cores_per_rank = Some(cores),
            Size::HardwareThreads(cpus) => options.node.cpus_per_task = Some(cpus),
        }
        let plan = |options| planner.plan(options).ok()?.placed.ok();
        // Ranks that share their GPUs do not fit with one each.
        let node = plan(options.clone()).or_else(|| {
            (options.node.gpus_per_rank, options.node.gpu_tiles) = (None, false);
            plan(options)
        })?;
        Self::of(&node, counts, ranks)
    }

    /// The same in plain options alone, and in lists alone.
    pub fn ways(self) -> [Self; 2] {
        [Self { lists: Vec::new(), ..self.clone() }, Self { shape: None, ..self }]
    }

    /// Every node is like the fullest of `plan`.
    pub fn of(plan: &Plan, counts: Counts, ranks: &Ranks) -> Option<Self> {
        let (node, cores) = (ranks::fullest(plan)?, ranks::fewest_cores(plan));
        let shape = Shape::of(plan).map(|mut shape| {
            (shape.nodes.value, shape.ranks.value) = (counts.nodes, counts.ranks);
            Shape { is_cyclic: ranks.is_cyclic() && counts.nodes > 1, ..shape }
        });
        let planned = node.ranks.iter().map(|rank| rank.cpus.clone()).collect_vec();
        let whole = near_gpus(&ranks.node, &planned).unwrap_or(planned);
        let first_threads = whole.iter().map(|cpus| node.topology().cores_of(cpus)).collect_vec();
        let is_apart = ranks::are_apart(plan);
        let needs_no_more = is_apart && ranks.threads.is_none_or(|threads| threads <= cores);
        let lists = needs_no_more.then_some(first_threads).into_iter().chain([whole]).dedup();
        Some(Self {
            counts,
            cores,
            is_apart,
            is_even: shape.is_some(),
            shape,
            lists: lists.collect(),
        })
    }
}

/// The `planned` CPUs in an order in which each rank of `node` is near the GPUs that it has now.
fn near_gpus(node: &NodeKind, planned: &[CpuSet]) -> Option<Vec<CpuSet>> {
    let mut free = (node.ranks.len() == planned.len()).then(|| planned.to_vec())?;
    let take = |rank: &Binding| {
        let gpus = rank.gpus.iter().filter_map(|&id| node.topology().gpu(id));
        let local = CpuSet::union_of(gpus.map(|gpu| &gpu.cpus));
        Some(free.remove(free.iter().position(|cpus| cpus.is_subset(&local))?))
    };
    node.ranks.iter().map(take).collect()
}

/// Whether both give their ranks the same CPUs.
pub fn is_same(a: &Plan, b: &Plan) -> bool {
    let cpus = |plan| Some(ranks::fullest(plan)?.ranks.iter().map(|it| &it.cpus).collect_vec());
    Counts::of(a) == Counts::of(b) && cpus(a) == cpus(b)
}
