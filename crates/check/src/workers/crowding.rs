//! More workers on a node than it has GPUs for, or CPUs.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Loss};
use rankplan_model::prose::count;
use rankplan_model::source::Place;

use super::meeting::ONE_TASK_EACH;
use super::recount::recounted;
use super::tasks::Task;

/// Of the node where it is worst.
pub struct Crowding {
    agents: usize,
    workers: usize,
    gpus: usize,
    /// A worker's local rank is past the GPUs that it sees.
    overflows: bool,
    needs_gpu_each: bool,
    place: Place,
}

impl Crowding {
    pub fn worst(tasks: &[Task]) -> Option<Self> {
        let agents = tasks.iter().filter(|task| task.agent.rendezvous.is_some());
        let by_node =
            agents.into_group_map_by(|task| task.node).into_iter().sorted_by_key(|it| it.0);
        let crowded = by_node.filter_map(|(_, tasks)| Self::on_node(&tasks));
        crowded.rev().max_by_key(|it| (it.overflows, it.workers - it.gpus))
    }

    fn on_node(tasks: &[&Task]) -> Option<Self> {
        let seen: Vec<_> = tasks.iter().map(|task| task.worker_gpus()).collect::<Option<_>>()?;
        let each = || tasks.iter().zip(&seen);
        let used = each().flat_map(|(task, gpus)| gpus.iter().take(task.workers()));
        let (workers, gpus) = (tasks.iter().map(|it| it.workers()).sum(), used.unique().count());
        // With no GPU at all, the workers run on CPUs.
        (gpus > 0 && workers > gpus).then_some(())?;
        Some(Self {
            agents: tasks.len(),
            workers,
            gpus,
            overflows: each().any(|(task, gpus)| task.workers() > gpus.len()),
            needs_gpu_each: tasks[0].agent.needs_gpu_each,
            place: tasks[0].team()?.place.clone(),
        })
    }

    /// `picks_gpu` says that the program is known to take the GPU of its local rank.
    pub fn findings(&self, picks_gpu: bool) -> Vec<Finding> {
        let Self { agents, workers, gpus, .. } = *self;
        let message = format!("{workers} workers on a node would use {}", count(gpus, "GPU"));
        let is_certain = self.overflows && (picks_gpu || self.needs_gpu_each);
        let finding = match is_certain {
            true => Code::TooManyWorkers.error(message),
            false => Code::TooManyWorkers.warning(message),
        };
        let finding = match agents {
            1 => finding
                .lossy_fix(
                    Loss::of(workers as u64, gpus as u64),
                    format!("start {} on each node", count(gpus, "worker")),
                    recounted(&self.place, gpus),
                )
                .advice(more_gpus(workers)),
            _ => finding
                .detail(format!("each of the node's {agents} tasks runs a launcher, which numbers its own workers from 0"))
                .advice(format!("{ONE_TASK_EACH}, with all its CPUs and GPUs")),
        };
        let finding = finding.at(self.place.clone());
        if is_certain {
            return vec![finding];
        }
        let doubt = "whether the program lets workers share a GPU is not known";
        vec![
            finding.detail(
                "this fails if each worker takes the GPU of its local rank, as most programs do",
            ),
            Code::NotModelled.note(doubt),
        ]
    }
}

pub fn more_gpus(gpus: usize) -> String {
    format!("ask for {gpus} GPUs on each node")
}

/// Whether the workers that share CPUs have one each.
pub fn has_cpus_for_all(tasks: &[Task]) -> bool {
    let pools = tasks.iter().map(|task| ((task.node, &task.command.binding.cpus), task.workers()));
    pools.into_grouping_map().sum().into_iter().all(|((_, cpus), workers)| workers <= cpus.len())
}
