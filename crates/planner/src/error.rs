//! Why a job could not be planned.

use rankplan_launchers::open_mpi::rankfile::RankfileError;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{HostsError, InputError, JobError, SiteError};
use rankplan_model::topology::TopologyError;
use rankplan_model::traffic;

use crate::asked::WrongSetting;
use crate::place::RequestError;
use crate::predict::NoUnguidedSplit;

#[derive(Debug, thiserror::Error)]
pub enum PlanningError {
    #[error(transparent)]
    Site(#[from] SiteError),
    #[error(transparent)]
    Setting(#[from] WrongSetting),
    #[error(transparent)]
    Hosts(#[from] HostsError),
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Job(#[from] JobError),
    #[error(transparent)]
    Topology(#[from] TopologyError),
    #[error(transparent)]
    Rankfile(#[from] RankfileError),
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error(transparent)]
    Traffic(#[from] traffic::Misfit),
    #[error(transparent)]
    Split(#[from] NoUnguidedSplit),
    #[error(
        "--allowed-cpus {allowed} has none of the CPUs of {machine}; `rankplan topo` shows them"
    )]
    NothingAllowed { allowed: CpuSet, machine: String },
    #[error("the binding has {planned} nodes, but the job gives {given}; make them agree")]
    NodeCount { planned: u32, given: usize },
}
