//! What srun does, inside a job or asking for its own.

use itertools::Itertools;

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
            let variables = srun.request.exports().changes(call.environment);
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
