//! What a step needs of its job.

use rankplan_model::units::Mebibytes;

use super::options::Opt;
use super::request::{Memory, Request};
use crate::needs::{Gpus, Needs};

/// The nodes that it only inherits would change with the job's.
pub fn of_step(request: &Request) -> Needs {
    let count = |count: Option<usize>| u32::try_from(count?).ok();
    let if_written = |option, own| count(own).filter(|_| request.settings.is_written(option));
    let gpus = &request.gpus;
    Needs {
        ranks: count(request.tasks),
        ranks_per_node: if_written(Opt::NtasksPerNode, request.asked_per_node),
        nodes: if_written(Opt::Nodes, request.nodes.map(|nodes| nodes.least)),
        cpus_per_rank: count(request.cpus_per_task),
        gpus: (if_written(Opt::GpusPerTask, gpus.per_task).map(Gpus::PerRank))
            .or(if_written(Opt::Gpus, gpus.total).map(Gpus::InAll))
            .or(count(gpus.per_node).map(Gpus::PerNode))
            .or(count(gpus.per_task).map(Gpus::PerRank)),
        memory_per_node: match request.memory {
            Some(Memory::OnNode(size)) => Some(Mebibytes(size)),
            Some(Memory::PerCpu(_)) if request.settings.is_written(Opt::MemPerCpu) => {
                let nodes = request.nodes.map_or(1, |nodes| nodes.least.max(1));
                let tasks = request.tasks.unwrap_or(1).div_ceil(nodes);
                request.memory_for(tasks.saturating_mul(request.cpus_each())).map(Mebibytes)
            }
            _ => None,
        },
    }
}
