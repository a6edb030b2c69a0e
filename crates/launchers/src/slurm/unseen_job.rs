//! An srun line without a header, which runs in an allocation that the input does not show.

use itertools::Itertools;
use rankplan_model::finding::Code;
use rankplan_model::hostlist::{self, Host};
use rankplan_model::prose::count;
use rankplan_model::source::{Environment, Source, Word};

use super::batch_job::BatchJob;
use super::heterogeneous;
use super::job_resources::JobResources;
use super::options::Opt;
use super::release::Release;
use super::sbatch::{Submission, submit};
use super::srun::srun;
use super::srun_call::Context;
use crate::surroundings::Cluster;
use crate::{Call, GrantedNode, Launched};

/// Options that mean nothing to a step, and so show that srun asks for its own allocation.
const OF_A_JOB: [Opt; 4] = [Opt::Account, Opt::Partition, Opt::Qos, Opt::Reservation];

/// The job has whole nodes: those `stated`, or else as many as the line needs.
pub fn srun_in_unseen_job(call: &Call, stated: &[GrantedNode], cluster: &Cluster) -> Launched {
    let hosts = match stated {
        [] => hosts_needed(call, cluster),
        _ => Some(stated.iter().map(|node| node.host.clone()).collect()),
    };
    let Some(hosts) = hosts else { return srun(call, None, cluster) };
    let job = match whole_nodes(&hosts, cluster) {
        Submission { job: Some(job), .. } => job,
        Submission { findings, .. } => return Launched::default().with(findings),
    };
    let assumption = stated.is_empty().then(|| {
        let nodes = count(hosts.len(), "whole node");
        Code::PartialNode
            .note(format!(
                "there is no #SBATCH header, so srun is taken to run in a job of {nodes}"
            ))
            .advice("if srun allocates by itself, check the line alone: rankplan check -- srun ...")
    });
    let environment = &inherited(&job, call.environment);
    srun(&Call { environment, ..*call }, Some(&job), cluster)
        .with(assumption)
        .with(Release::of(cluster.version).doubt())
}

/// Nothing if the line is no step, or fails wherever it runs.
fn hosts_needed(call: &Call, cluster: &Cluster) -> Option<Vec<Host>> {
    if heterogeneous::applies(call, Context { job: None, cluster }) {
        return None;
    }
    let (request, _) = Context { job: None, cluster }.request(call).ok()??;
    if OF_A_JOB.iter().any(|&option| request.settings.has(option)) {
        return None;
    }
    Some(JobResources::grant(&request, cluster).ok()?.hosts)
}

fn whole_nodes(hosts: &[Host], cluster: &Cluster) -> Submission {
    let named = hosts.iter().filter(|host| !host.is_stand_in()).cloned().collect_vec();
    let mut options = vec!["--exclusive".to_owned(), format!("--nodes={}", hosts.len())];
    options
        .extend((!named.is_empty()).then(|| format!("--nodelist={}", hostlist::compress(&named))));
    let options = options.into_iter().map(Word::from).collect_vec();
    submit(&Source::new(None, "#!/bin/sh\n"), &options, &Environment::new(), cluster)
}

fn inherited(job: &BatchJob, own: &Environment) -> Environment {
    job.environment.clone().into_iter().chain(own.clone()).collect()
}
