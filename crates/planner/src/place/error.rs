//! Why a job cannot be placed.

use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{MAX_NODES, MAX_RANKS, MAX_RANKS_PER_NODE};
use rankplan_model::level::Level;
use rankplan_model::plan::Misfit;
use rankplan_model::prose::count;

#[derive(Debug, thiserror::Error)]
pub enum PlaceError {
    /// The request makes sense, and the machine cannot hold it.
    #[error(transparent)]
    Misfit(#[from] Misfit),
    #[error(transparent)]
    Request(#[from] RequestError),
}

/// A request that contradicts itself or the machine.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
    #[error(
        "{flag} names the level {level}, which {machine} does not have; `rankplan topo` shows its levels"
    )]
    NoSuchLevel { flag: &'static str, level: Level, machine: String },
    #[error("--map has {counts} counts, but {machine} has only {}; give at most one for each", count(domains, level.noun()))]
    MapTooLong { counts: usize, domains: usize, level: Level, machine: String },
    #[error(
        "--reserve names CPUs {cpus}, which {machine} does not have; `rankplan topo` shows its CPUs"
    )]
    ReservesNothing { cpus: CpuSet, machine: String },
    #[error(
        "{flag} puts {implied} ranks on a node, but --ranks-per-node says {stated}; drop one of them"
    )]
    PerNodeDiffers { flag: &'static str, implied: u32, stated: u32 },
    #[error(
        "{ranks} ranks are more than the {room} that {} hold at the given count per node; raise -N or lower -n",
        count(nodes, "node")
    )]
    TooManyRanks { ranks: u32, nodes: u32, room: u64 },
    #[error(
        "{} fill only {filled} of the {nodes} nodes; lower -N, or change the rank counts",
        count(ranks, "rank")
    )]
    EmptyNodes { ranks: u32, nodes: u32, filled: u32 },
    #[error(
        "the job puts {0} ranks on one kind of node and {1} on another, so its copies would differ; give all the same --ranks-per-node"
    )]
    UnlikeCopies(u32, u32),
    #[error(
        "the job passes the limit of {MAX_RANKS} ranks, {MAX_NODES} nodes or {MAX_RANKS_PER_NODE} ranks on a node"
    )]
    TooLarge,
}

impl RequestError {
    /// Whether another number of nodes might do.
    pub fn depends_on_nodes(&self) -> bool {
        matches!(self, Self::TooManyRanks { .. } | Self::EmptyNodes { .. } | Self::TooLarge)
    }
}
