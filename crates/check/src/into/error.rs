//! Why a script cannot be given a plan.

use itertools::Itertools;
use rankplan_planner::PlanningError;

use super::mismatch::Mismatch;

#[derive(Debug, thiserror::Error)]
pub enum IntoError {
    #[error(transparent)]
    Planning(#[from] PlanningError),
    #[error(
        "it has no launch line, such as srun or mpirun; add one, or write a new script without --into"
    )]
    NoLaunch,
    #[error("no launch line is reached: {0}")]
    Unreached(String),
    #[error("no launch starts on line {0}")]
    NoLaunchAt(usize),
    #[error("it has launches on lines {}; choose one with --line", .0.iter().format(", "))]
    SeveralLaunches(Vec<usize>),
    #[error("nothing says which nodes it runs on; give --topology or --site")]
    UnknownNodes,
    #[error("line {line} starts its ranks with {command}, for which no plan can be written")]
    NoWriter { line: usize, command: String },
    #[error("line {0} has another launcher than --launcher names, and --into keeps the launcher")]
    OtherLauncher(usize),
    #[error(
        "line {0} starts several jobs at once, and the plan is for one that has its nodes to itself"
    )]
    Concurrent(usize),
    #[error("line {0} runs several times with different options, which one plan would make alike")]
    Varying(usize),
    #[error("the plan or line {0} has several programs; write a new script without --into")]
    SeveralPrograms(usize),
    #[error("the options of line {0} cannot all be told from its program")]
    UnreadableLine(usize),
    #[error("an option of line {0} is worked out or stands in another file, and cannot be edited")]
    UnwrittenOption(usize),
    #[error(
        "its directives ask for nodes in a way that cannot be edited, such as in several parts"
    )]
    UneditableHeader,
    #[error("rankplan wrote its program into `start_rank`; write it anew without --into")]
    ProgramInFunction,
    #[error("Cray MPICH takes this order of ranks from a file; write a new script without --into")]
    Renumbered,
    #[error("the plan needs lines of bash, and the script is for another shell")]
    NotBash,
    #[error(
        "its wrapper on line {0} cannot be read, and may pick other GPUs; put it beside the script, or remove it"
    )]
    UnreadWrapper(usize),
    #[error("line {line} would not give the plan: {cause}")]
    Differs { line: usize, cause: Mismatch },
    #[error("with the plan the job would fail: {0}")]
    WouldFail(String),
}
