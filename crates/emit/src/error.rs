//! Why a job cannot be started as it is planned.

use rankplan_launchers::write::{LineError, Target, Unaskable};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{GpuVisibility, Job, NodeGroup, Reserve, Trainer};

#[derive(Debug, thiserror::Error)]
pub enum EmitError {
    #[error(transparent)]
    Line(#[from] LineError),
    #[error(transparent)]
    Request(#[from] Unaskable),
    #[error("the plan needs {planned} nodes, but the allocation has {granted}")]
    TooFewNodes { planned: u32, granted: usize },
    #[error("a batch header cannot ask for nodes of several kinds unless they are named")]
    MixedNodes,
    #[error("{0} picks its GPU by its local rank, which fails if a rank sees only its own")]
    HiddenGpus(Trainer),
    #[error(
        "ranks that see all GPUs pick one by their local rank, which in this plan's order gives them the wrong ones"
    )]
    UnorderedLocalRanks,
    #[error(
        "the job allows or reserves CPUs by number, but the topology does not say which those are"
    )]
    UnnumberedCpus,
}

impl From<EmitError> for Finding {
    fn from(error: EmitError) -> Self {
        Code::LauncherLimit.error(error.to_string()).advice(match error {
            EmitError::Line(error) => return error.into(),
            EmitError::Request(error) => return error.into(),
            EmitError::TooFewNodes { .. } => {
                "ask the scheduler for more nodes, or plan fewer or smaller ranks"
            }
            EmitError::MixedNodes => {
                "name the hosts with -w, or write the header yourself and give --header none"
            }
            EmitError::HiddenGpus(_) => "leave out --visible-gpus own",
            EmitError::UnorderedLocalRanks => {
                "make the plan with the same --framework or --visible-gpus"
            }
            EmitError::UnnumberedCpus => {
                "capture a node with lstopo, or number the last level: \
                 `pu:2(indexes=core)` if the first threads of all cores come first"
            }
        })
    }
}

/// Refuses what no launcher could do for `job`.
pub fn vet(target: &Target, job: &Job) -> Result<(), EmitError> {
    let names_cpus = |group: &NodeGroup| {
        let is_list = |reserve: &Reserve| matches!(reserve, Reserve::Cpus(_));
        group.options.allowed_cpus.is_some() || group.shape.reserve.iter().any(is_list)
    };
    let mut groups = job.groups.iter().zip(&target.plan.machines);
    if groups.any(|(group, machine)| names_cpus(group) && machine.topology.guesses_numbers()) {
        return Err(EmitError::UnnumberedCpus);
    }
    let picks_gpu = target.has_gpus() && job.visible_gpus() == GpuVisibility::All;
    if picks_gpu && !target.plan.order.local_ranks_follow_world_ranks() {
        return Err(EmitError::UnorderedLocalRanks);
    }
    let hides_gpus =
        target.has_gpus() && target.fullest() > 1 && job.visible_gpus() == GpuVisibility::Own;
    match job.launched_for {
        // These call `set_device(local_rank)` themselves.
        Some(trainer @ (Trainer::DeepSpeed | Trainer::Megatron)) if hides_gpus => {
            Err(EmitError::HiddenGpus(trainer))
        }
        _ => Ok(()),
    }
}
