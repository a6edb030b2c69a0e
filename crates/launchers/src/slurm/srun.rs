//! What srun does, inside a job or asking for its own.

use itertools::Itertools;
use rankplan_model::source::{Environment, Text};

use super::batch_job::BatchJob;
use super::srun_call::{Context, SrunCall};
use super::step::Step;
use super::{heterogeneous, pitfalls, srun_fixes};
use crate::surroundings::Cluster;
use crate::{Call, Launched};

/// Without a `job`, srun asks for an allocation itself.
pub fn srun(call: &Call, job: Option<&BatchJob>, cluster: &Cluster) -> Launched {
    let context = Context { job, cluster };
    match heterogeneous::applies(call, context) {
        true => heterogeneous::launch(call, context, &|call, job| {
            one_step(call, Context { job, cluster })
        }),
        false => one_step(call, context),
    }
}

fn one_step(call: &Call, context: Context) -> Launched {
    let srun = match context.read(call) {
        Ok(Some(srun)) => srun,
        Ok(None) => return Launched::default(),
        Err(obstacle) => {
            return Launched::default().with(srun_fixes::explain_words(&obstacle, call, context));
        }
    };
    let launched = match srun.step() {
        Ok(step) => {
            let findings = pitfalls::of_step(&srun, &step, call, context);
            let mut variables = srun.request.exports().changes(call.environment);
            variables.extend(sizes(&step, call.environment));
            let mut launched = Launched { variables: vec![variables], ..started(&srun, step) };
            launched.is_binding_unknown = srun.job.is_approximate;
            launched.is_size_guessed = srun.job.request.is_size_open;
            match srun.request.unknown_binding.clone() {
                Some(unknown) => launched.without_binding(unknown.into()),
                None => launched.with(findings),
            }
        }
        Err(obstacle) => {
            Launched::stopped(srun_fixes::explain_step(&obstacle, &srun, call, context))
        }
    };
    let launched = launched.with(srun.request.settings.doubts_about_plugins());
    match context.job {
        Some(_) => launched,
        None => launched.with(srun.job.findings.clone()).with(context.release().doubt()),
    }
}

/// What the tasks are told of their step, where the script was told otherwise of its job.
fn sizes(step: &Step, own: &Environment) -> Environment {
    let number = |count: usize| Text::from(count.to_string());
    let gpus = match step.seatings.iter().map(|seating| seating.held_gpus).all_equal_value() {
        Ok(gpus) => (gpus > 0).then(|| number(gpus)),
        Err(_) => Some(Text::unknown("$SLURM_GPUS_ON_NODE")),
    };
    let counts = [
        ("SLURM_NNODES", step.nodes.len()),
        ("SLURM_STEP_NUM_NODES", step.nodes.len()),
        ("SLURM_NTASKS", step.tasks),
        ("SLURM_NPROCS", step.tasks),
    ];
    let all = counts.map(|(name, count)| (name, number(count))).into_iter();
    all.chain(gpus.map(|gpus| ("SLURM_GPUS_ON_NODE", gpus)))
        .filter(|(name, value)| own.get(*name).is_none_or(|it| it.is_known() && it != value))
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

fn started(srun: &SrunCall, step: Step) -> Launched {
    let hosts = step.nodes.iter().map(|&node| srun.job.hosts[node].clone()).collect();
    let nodes = step.seatings.iter().map(|seating| seating.tasks.clone()).collect_vec();
    Launched::on_nodes(
        &srun.job.node.machine,
        hosts,
        &nodes,
        step.order,
        vec![srun.program.clone()],
    )
}
