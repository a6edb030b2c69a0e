//! Asks every node of an allocation what it is and what the job has of it.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rankplan_launchers::write::Argument;
use rankplan_launchers::{ChosenLauncher, ProbeStep, Writer};
use rankplan_model::hostlist::Host;
use rankplan_model::prose::listed;

use super::probes::{self, Answers};
use super::running_job::RunningJob;
use super::sighting::{self, Sighting, gpu_lists};
use crate::system::RealSystem;

#[derive(Debug, thiserror::Error)]
pub enum SurveyError {
    #[error("cannot start {}: {cause}", program.display())]
    Start { program: PathBuf, cause: io::Error },
    #[error("{} brought no answer from {hosts}{}{said}", program.display(), if said.is_empty() { "" } else { ": " })]
    Silent { program: PathBuf, hosts: String, said: String },
    #[error("{launcher} cannot start tasks on each host of a job of {scheduler}'s")]
    OtherScheduler { launcher: &'static str, scheduler: &'static str },
}

/// One sighting for each of the allocation's hosts, in their order.
pub fn take(job: &RunningJob, chosen: &ChosenLauncher) -> Result<Vec<Sighting>, SurveyError> {
    let hosts = job.allocation.hosts.iter().map(|entry| &entry.host).collect_vec();
    let (launcher, program) = probe_launcher(job, chosen)?;
    let mut found = HashMap::<&Host, Sighting>::new();
    for ProbeStep { tasks, gpus } in job.scheduler.probe_steps(&RealSystem, &hosts) {
        let mut line = launcher.bare_line(Some(&program));
        launcher.write_probe(&tasks, &mut line);
        line.variables.extend(gpus.map(|(name, count)| (name, Argument::Text(count.to_string()))));
        line.forward([probes::ADDRESS_VARIABLE]);
        // Launchers hand this node's lists to the others.
        line.unset.extend(gpu_lists());
        let words = [sighting::COMMAND, line.rank_variable];
        let Answers::<Sighting> { each: sightings, complaint: said } =
            probes::ask(&line, &tasks, None, |command| _ = command.args(words))
                .map_err(|cause| SurveyError::Start { program: program.clone(), cause })?;
        let silent = tasks.iter().zip(&sightings).filter(|(_, sighting)| sighting.is_none());
        let silent = listed(silent.map(|(host, _)| host).unique(), 4);
        if !silent.is_empty() {
            return Err(SurveyError::Silent { program, hosts: silent, said });
        }
        let by_host = tasks.into_iter().zip(sightings.into_iter().flatten()).into_grouping_map();
        found.extend(by_host.reduce(|first, _, other| first.with_gpus_of(&other)));
    }
    Ok(hosts.into_iter().filter_map(|host| found.remove(host)).collect())
}

/// The launcher that starts the probes, and its executable.
fn probe_launcher(
    job: &RunningJob,
    chosen: &ChosenLauncher,
) -> Result<(&'static dyn Writer, PathBuf), SurveyError> {
    let writer = job.own_launcher().map_or(chosen.writer(), |own| own.writer(None));
    let (launcher, scheduler) = (writer.properties().command, job.allocation.scheduler);
    match writer.properties().part_of() {
        None => Ok((writer, chosen.path.clone())),
        Some(own) if own != scheduler => Err(SurveyError::OtherScheduler { launcher, scheduler }),
        // `--launcher-path` may be a script that adds options meant for the job.
        Some(_) => {
            let is_chosen = job.own_launcher() == Some(chosen.launcher);
            let otherwise = if is_chosen { &chosen.path } else { Path::new(launcher) };
            Ok((writer, which::which(launcher).unwrap_or(otherwise.into())))
        }
    }
}
