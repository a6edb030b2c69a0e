//! What the model of a job's allocation leaves out.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::MAX_NODE_GPUS;

use super::job_resources::JobResources;
use super::misfit::GPU_OPTIONS;
use super::options::Opt;

impl JobResources {
    pub fn doubts(&self) -> Vec<Finding> {
        let (request, node) = (&self.request, &self.node);
        let is_shared = !self.shares.iter().all(|share| self.is_whole(share));
        let shared =
            "the job shares its nodes: the CPUs shown are those that an idle node would give";
        let unmodelled: [(_, &[Opt], _); 9] = [
            (
                self.policy.gpus > Some(MAX_NODE_GPUS) && request.gpus.is_wanted(),
                GPU_OPTIONS,
                "the site profile's `gpus` is more than any node has, so it cannot vouch for the job's GPUs",
            ),
            (
                !node.cores.iter().map(Vec::len).all_equal(),
                &[],
                "the cores differ in their threads, and how Slurm counts them is not modelled",
            ),
            (
                node.gpus.is_none() && request.gpus.is_wanted(),
                GPU_OPTIONS,
                "the topology shows no GPUs, so the job's GPUs are not checked",
            ),
            (
                request.nodes.is_some_and(|nodes| nodes.is_range()),
                &[Opt::Nodes],
                "the number of nodes depends on the queue; this is the job on an idle cluster",
            ),
            (
                request.overcommit
                    && request.cpus_per_task.is_some()
                    && request.release.may_refuse_overcommit_with_cpus,
                &[Opt::Overcommit],
                "whether Slurm takes --overcommit beside --cpus-per-task is not modelled",
            ),
            (
                request.gpus.tasks_each.is_some()
                    && request.release.miscounts_cpus_of_gpu_tasks
                    && is_shared
                    && request.cpus_each() > 1
                    && !request.settings.has(Opt::Ntasks),
                &[Opt::NtasksPerGpu],
                "--ntasks-per-gpu with --cpus-per-task and no --ntasks is not modelled; Slurm may grant too few CPUs, or never start the job",
            ),
            (
                request.settings.has(Opt::CpusPerGpu)
                    && self.hosts.len() > 1
                    && (request.exclusive
                        || request.gpus.per_task.or(request.gpus.total).is_some()),
                &[Opt::CpusPerGpu],
                "--cpus-per-gpu on several nodes, beside --exclusive, --gpus or --gpus-per-task, is not modelled; Slurm refuses some such jobs",
            ),
            (
                request.settings.has(Opt::SpreadJob),
                &[Opt::SpreadJob],
                "--spread-job is not modelled",
            ),
            (
                is_shared && request.settings.has(Opt::GresFlags),
                &[Opt::GresFlags],
                "--gres-flags is not modelled",
            ),
        ];
        let notes = unmodelled.into_iter().filter(|(applies, ..)| *applies);
        let notes = notes.map(|(_, options, message)| {
            Code::NotModelled.note(message).at(request.settings.place_of_any(options))
        });
        notes.chain(is_shared.then(|| Code::PartialNode.note(shared))).collect()
    }
}
