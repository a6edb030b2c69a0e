//! The ranks that a job wants on one node.

use super::options::NodeOptions;
use super::values::{Map, Order, RankCpus, RankSize, Reserve, Unit};

/// What is asked of one node.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub ranks: Option<u32>,
    pub map: Option<Map>,
    pub rank_cpus: Option<RankCpus>,
    pub size: RankSize,
    pub unit: Unit,
    pub threads_per_core: Option<u32>,
    pub reserve: Vec<Reserve>,
    pub oversubscribe: bool,
    pub gpus: Option<GpuRequest>,
    pub gpu_tiles: bool,
    pub order: Order,
}

/// At least one of the two is 1.
#[derive(Clone, Copy, Debug)]
pub struct GpuRequest {
    pub gpus_per_rank: u32,
    pub ranks_per_gpu: u32,
}

impl Shape {
    pub(super) fn of(options: &NodeOptions) -> Self {
        let counts_threads = options.use_hwthreads || options.cpus_per_task.is_some();
        let size = options.cpus_per_task.map(RankSize::Exactly).or(options.cores_per_rank);
        let gpus = options.gpus_per_rank.or(options.ranks_per_gpu).map(|_| GpuRequest {
            gpus_per_rank: options.gpus_per_rank.unwrap_or(1),
            ranks_per_gpu: options.ranks_per_gpu.unwrap_or(1),
        });
        Self {
            ranks: options.ranks_per_node,
            map: options.map.clone(),
            rank_cpus: options.rank_cpus.clone(),
            size: size.unwrap_or_default(),
            unit: if counts_threads { Unit::Hwthread } else { Unit::Core },
            threads_per_core: options.threads_per_core,
            reserve: options.reserve.clone(),
            oversubscribe: options.oversubscribe,
            gpus,
            gpu_tiles: options.gpu_tiles,
            order: options.order.unwrap_or_default(),
        }
    }

    pub(super) fn sets_a_count(&self) -> bool {
        self.ranks.is_some() || self.map.is_some() || self.rank_cpus.is_some()
    }
}
