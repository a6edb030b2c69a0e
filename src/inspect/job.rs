//! Asks each node of a Slurm job, through a step beside the job's own.

use std::collections::HashMap;
use std::env;
use std::io::Write;
use std::process::{Command, ExitCode};
use std::time::Duration;

use itertools::Itertools;
use rankplan_inspect::{JobMarks, Node, Survey, Target};
use rankplan_launchers::slurm::running::{JobId, misleads_srun, tasks_on_this_node};
use rankplan_model::topology;
use serde::{Deserialize, Serialize};

use super::error::InspectError;
use super::{node, processes};
use crate::packed;
use crate::run::probes::{self, Answer, Answers};
use crate::run::sighting::Sighting;
use crate::system::RealSystem;

/// The first argument of a rankplan that is to watch a job on its node. The second is a [`Question`].
pub const PROBE_COMMAND: &str = "__inspect";

/// A probe needs these to find lstopo and its libraries, and to answer.
const PASSED: [&str; 3] = ["PATH", "LD_LIBRARY_PATH", probes::ADDRESS_VARIABLE];
/// How long a probe waits for the node's step daemons to list their tasks.
const LISTING: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
struct Question {
    ids: Vec<String>,
    interval: Duration,
    rank_variable: String,
}

impl Answer for Node {
    fn host(&self) -> &str {
        &self.host
    }
}

/// `timeout` is for Slurm and for the nodes, each.
pub fn survey_job(
    id: &JobId,
    interval: Duration,
    timeout: Duration,
) -> Result<Survey, InspectError> {
    let job = id.look_up(&RealSystem, timeout)?;
    let ids = job.components.iter().flat_map(|it| it.ids.clone()).unique().collect_vec();
    let (target, limit) = (format!("job {}", job.name), timeout + interval);
    let mut survey = Survey { target, is_scheduled: true, interval, ..Survey::default() };
    let mut positions = HashMap::new();
    for component in &job.components {
        let line = component.overlapping_step(&PASSED, limit);
        let question =
            Question { ids: ids.clone(), interval, rank_variable: line.rank_variable.into() };
        let prepare = |srun: &mut Command| {
            srun.args([PROBE_COMMAND, &packed::pack(&question)]);
            let names = env::vars_os().map(|(name, _)| name);
            names
                .filter(|it| it.to_str().is_some_and(misleads_srun))
                .for_each(|it| _ = srun.env_remove(it));
        };
        let hosts = component.hosts.iter().collect_vec();
        let Answers::<Node> { each, complaint } =
            probes::ask(&line, &hosts, Some(limit), prepare).map_err(InspectError::Srun)?;
        for (host, node) in hosts.into_iter().zip(each) {
            let Some(node) = node else {
                survey.silent.push(host.to_string());
                survey.complaint.clone_from(&complaint);
                continue;
            };
            let node = Node { counted_gpus: component.gpus.get(host).copied(), ..node };
            match positions.get(host) {
                Some(&position) => Node::add_grant_of(&mut survey.nodes[position], &node),
                None => {
                    positions.insert(host, survey.nodes.len());
                    survey.nodes.push(node);
                }
            }
        }
    }
    if survey.nodes.is_empty() {
        // The job's end takes the probes with it.
        id.look_up(&RealSystem, timeout)?;
        return Err(InspectError::Silent { job: job.name, complaint: survey.complaint });
    }
    Ok(survey)
}

pub fn probe(question: &str, out: &mut dyn Write) -> ExitCode {
    let Some(Question { ids, interval, rank_variable }) = packed::unpack(question) else {
        return ExitCode::FAILURE;
    };
    let sighting = Sighting::of(topology::whole_host(&RealSystem));
    let tasks = ids.iter().flat_map(|id| tasks_on_this_node(&RealSystem, id, LISTING)).collect();
    let (node_name, cgroups) = (sighting.host.clone(), processes::own_cgroups());
    let marks = JobMarks { ids, node_name, cgroups, tasks };
    let granted = sighting.affinity.clone().unwrap_or_default();
    let Ok(node) = node::watch(&Target::Job(marks), sighting, granted, interval) else {
        return ExitCode::FAILURE;
    };
    let counted_cpus = env::var("SLURM_CPUS_ON_NODE").ok().and_then(|count| count.parse().ok());
    probes::answer(&rank_variable, Node { counted_cpus, ..node }, out)
}
