//! Why a plan cannot be told to a launcher, or its nodes asked of a scheduler.

use std::error::Error;

use rankplan_model::finding::{Code, Finding};

use super::request::BadDirective;
use super::target::Target;

#[derive(Debug, thiserror::Error)]
pub enum LineError {
    #[error("{0} cannot give the nodes these numbers of ranks")]
    Distribution(&'static str),
    #[error("rankplan cannot make {0} number the ranks in this order")]
    Order(&'static str),
    #[error("a job on several nodes needs their names, and nothing here gives them")]
    NoHosts,
    #[error("the ranks are bound in so many ways that the launcher's arguments would be too long")]
    TooLong,
    #[error("{0} starts ranks only on the host that it runs on")]
    OtherHosts(&'static str),
    #[error("rankplan cannot make {0} start several copies at once")]
    NoCopies(&'static str),
    #[error("outside an allocation, each copy's {0} would ask for nodes of its own")]
    CopiesNeedAllocation(&'static str),
    /// A limit that only one launcher has.
    #[error("{cause}")]
    Own { cause: Box<dyn Error + Send + Sync>, advice: &'static str },
}

impl LineError {
    /// For a launcher that deals ranks to nodes only in its own way.
    pub(crate) fn cannot_deal(launcher: &'static str, target: &Target) -> Self {
        match target.plan.order.fills_nodes_in_turn() {
            true => Self::Distribution(launcher),
            false => Self::Order(launcher),
        }
    }
}

impl From<LineError> for Finding {
    fn from(error: LineError) -> Self {
        Code::LauncherLimit.error(error.to_string()).advice(match error {
            LineError::Distribution(_) => {
                "give every node the same number of ranks, or use --launcher mpirun or srun"
            }
            LineError::Order(_) => {
                "use --launcher mpirun or srun, or for Flux `rankplan run` inside an allocation; \
                 --keep-order undoes the order of --grid or --traffic"
            }
            LineError::NoHosts => {
                "name them with -w or --hostfile, or run inside an allocation; \
                 -N 1 --oversubscribe fits the job on one"
            }
            LineError::TooLong => "give the nodes the same layout, or use `rankplan run`",
            LineError::OtherHosts(_) => "use --launcher srun or mpirun, which start the same ranks",
            LineError::NoCopies(_) => {
                "use --launcher srun or mpirun, or submit a job for each copy"
            }
            LineError::CopiesNeedAllocation(_) => {
                "run inside one, or submit what `rankplan script --copies` writes"
            }
            LineError::Own { advice, .. } => advice,
        })
    }
}

/// A request that a scheduler would reject, or grant to the job's harm.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unaskable {
    #[error(
        "{scheduler} takes one GPU count for all nodes, and one node needs its {most} where another has {fewest}"
    )]
    GpuCounts { scheduler: &'static str, most: usize, fewest: usize },
    #[error("a job runs in one partition, and the site's partition {partition} lacks {hosts}")]
    HostsOutside { partition: String, hosts: String },
    #[error(
        "--memory-per-rank is {0} bytes, and under that limit the scheduler would kill the job"
    )]
    TooLittleMemory(u64),
    #[error(transparent)]
    Unsafe(#[from] BadDirective),
}

impl From<Unaskable> for Finding {
    fn from(request: Unaskable) -> Self {
        let own = "get the nodes yourself, for `rankplan run` or a script with --header none";
        let finding = Code::LauncherLimit.error(request.to_string());
        match request {
            Unaskable::GpuCounts { .. } => finding.advice(own),
            Unaskable::HostsOutside { .. } => {
                finding.advice("name hosts of one partition, and no other with -p").advice(own)
            }
            Unaskable::Unsafe(_) => finding,
            Unaskable::TooLittleMemory(_) => finding.advice(
                "give a unit, as in 3000MiB or 3GiB; a bare number is bytes here, and MiB in Slurm",
            ),
        }
    }
}
