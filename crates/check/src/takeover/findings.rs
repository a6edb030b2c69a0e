//! Where a plan is not what a torchrun line asks for.

use rankplan_launchers::torchrun::{Request, Workers};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::{NodeKind, Plan};
use rankplan_model::prose::{count, listed, span};

use super::Takeover;

impl Takeover {
    pub fn findings(&self, plan: Option<&Plan>) -> Vec<Finding> {
        let mut findings = Vec::from_iter(self.refusal.clone());
        let Some(plan) = plan.filter(|_| !findings.iter().any(Finding::is_error)) else {
            return findings;
        };
        let plan = &*plan.first_copy();
        match &self.request {
            None if self.starts_workers => findings.extend(launcher_in_every_rank(plan)),
            None => {}
            Some(request) if self.starts_workers => findings.extend(as_written(request, plan)),
            Some(request) => {
                findings.extend(self.other_numbers(request, plan));
                findings.extend(too_few_gpus(request, plan));
                findings.extend(left_out(request));
            }
        }
        findings
    }

    pub(super) fn other_numbers(&self, request: &Request, plan: &Plan) -> Vec<Finding> {
        let mut findings = Vec::new();
        let once = |it: Finding| it.advice("give the number once, to rankplan or to torchrun");
        let each = || plan.nodes.iter().map(|run| run.ranks);
        let differs = |workers: &str| {
            format!("torchrun is to start {workers}, and the plan has {}", span(each()))
        };
        let (workers, is_on_cpus) = match (request.workers, self.seen_gpus) {
            (Some(Workers::Count(workers)), _) => (Some(workers), false),
            (Some(Workers::OnGpus | Workers::OnGpusOrCpus), gpus @ 1..) => (Some(gpus), false),
            (Some(Workers::OnCpus | Workers::OnGpusOrCpus), _) => (None, true),
            (Some(Workers::OnGpus) | None, _) => (None, false),
        };
        if let Some(workers) = workers.filter(|&workers| each().any(|ranks| ranks != workers)) {
            let message = differs(&format!("{} on each node", count(workers, "worker")));
            findings.push(once(Code::LauncherLimit.error(message)));
        }
        let has_spare_cpus = |kind: &NodeKind| kind.ranks.len() < kind.topology().cpus().len();
        if is_on_cpus && self.is_sized_by_job && plan.kinds().iter().any(has_spare_cpus) {
            let message = differs("a worker on each CPU of a node");
            findings.push(once(Code::SilentlyChanged.warning(message)));
        }
        let nodes = plan.node_count();
        if let Some((least, most)) = request.nodes.filter(|it| !(it.0..=it.1).contains(&nodes)) {
            let asked = count(span([least, most]), "node");
            let message = format!("torchrun is to run on {asked}, and the plan has {nodes}");
            findings.push(once(Code::LauncherLimit.error(message)));
        }
        findings
    }
}

fn launcher_in_every_rank(plan: &Plan) -> Option<Finding> {
    plan.nodes.iter().any(|run| run.ranks > 1).then(|| {
        Code::TooManyWorkers
            .warning(
                "the program is a launcher, and each rank of a node would start workers of its own",
            )
            .advice("give the script itself after --, with --framework")
            .advice("for one launcher on each node, add --ranks-per-node 1")
    })
}

/// For ranks that each run the line.
fn as_written(request: &Request, plan: &Plan) -> Vec<Finding> {
    let ranks = plan.rank_count();
    let note = Code::LauncherLimit
        .note("each rank runs torchrun as it is written, and its workers share that rank's CPUs")
        .detail("they also inherit its OMP_NUM_THREADS");
    let fault = match (ranks == 1 || request.joins(ranks), request.is_for_one_node()) {
        (true, _) => return vec![note],
        (false, true) => Code::SeparateJobs
            .warning(format!("the ranks start {ranks} separate jobs that run the same command")),
        (false, false) => Code::RendezvousFails
            .warning(format!("the line does not let {ranks} copies of torchrun meet"))
            .detail("this fails unless PET_ variables that are set elsewhere make up for it"),
    };
    let advice = format!(
        "for one job, give torchrun --nnodes {ranks} --rdzv-backend c10d --rdzv-endpoint FIRST-HOST"
    );
    vec![fault.advice(advice).advice("or plan a rank for each worker"), note]
}

fn too_few_gpus(request: &Request, plan: &Plan) -> Option<Finding> {
    (request.workers != Some(Workers::OnCpus)).then_some(())?;
    let kind = plan.kinds().into_iter().find(|kind| kind.used_gpus() == 0)?;
    let gpus: usize = kind.topology().job_gpus().map(|gpu| gpu.ids(true).count()).sum();
    let message =
        format!("{} workers on a node would use {}", kind.ranks.len(), count(gpus, "GPU"));
    (1..kind.ranks.len()).contains(&gpus).then(|| Code::TooManyWorkers.warning(message))
}

fn left_out(request: &Request) -> Vec<Finding> {
    let named = |options: &[String]| (!options.is_empty()).then(|| listed(options, 8).to_string());
    let lost = named(&request.other_options).map(|options| {
        Code::SilentlyChanged
            .warning(format!(
                "rankplan starts the workers in its own way, and leaves out {options}"
            ))
            .advice("to run the line as it is written, add --ranks-per-node 1")
    });
    let replaced = named(&request.addresses).map(|options| {
        Code::SilentlyChanged
            .note(format!("rankplan says where the workers meet, in place of {options}"))
    });
    lost.into_iter().chain(replaced).collect()
}
