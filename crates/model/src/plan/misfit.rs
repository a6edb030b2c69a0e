//! Why a job has no plan.

use crate::cpuset::CpuSet;
use crate::job::Unit;
use crate::level::Level;
use crate::prose::count;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Misfit {
    #[error("the job has not been placed yet")]
    NotPlaced,
    #[error("{} asked of {} of {available} ({} x {size})", count(ranks * size, unit.noun()), level.one(), count(ranks, "rank"))]
    Units { ranks: u64, size: u64, unit: Unit, available: u64, level: Level },
    #[error("{} asked of a node of {available} by the programs together", count(asked, unit.noun()))]
    Programs { asked: u64, unit: Unit, available: u64 },
    #[error("the programs need {} nodes, and the job has {given}", needed.map_or("more or larger".to_owned(), |nodes| nodes.to_string()))]
    Nodes { needed: Option<u32>, given: u32 },
    #[error(
        "{copies} copies of {} do not fit on {} at once",
        count(ranks, "rank"),
        count(nodes, "node")
    )]
    Copies { copies: u32, ranks: u32, nodes: u32, fitting: u32 },
    #[error("{} asked of a node that shows {available}", count(asked, "GPU"))]
    Gpus { asked: u64, available: u64 },
    #[error(
        "rank {rank} is given CPUs {cpus}, which the node does not have or the job may not use"
    )]
    Cpus { rank: u32, cpus: CpuSet },
    #[error("rank {rank} is given slot {slot}, but slots count the logical {}s of {}, 0-{last}", unit.noun(),
        package.map_or("the node".to_owned(), |package| format!("package {package}")))]
    Slot { rank: u32, slot: u32, last: u32, unit: Unit, package: Option<usize> },
    #[error("rank {rank} is given package {package}, where the node has no cores")]
    Package { rank: u32, package: usize },
    #[error("{} asked of {whose} with {}", count(ranks, "rank"), count(slots, "slot"))]
    HostSlots { ranks: u64, slots: u64, whose: &'static str },
}
