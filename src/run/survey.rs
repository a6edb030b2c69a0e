//! Asks every node of an allocation what it is and what the job has of it.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use itertools::Itertools;
use rankplan_launchers::write::{Argument, LaunchLine};
use rankplan_launchers::{ChosenLauncher, ProbeStep, Writer};
use rankplan_model::hostlist::Host;
use rankplan_model::prose::listed;

use super::command::{self, UnnamedFile};
use super::running_job::RunningJob;
use super::sighting::{self, ProbeAnswer, Sighting, gpu_lists};
use super::{channel, signal, supervise};
use crate::system::{self, RealSystem};

/// How long the launcher may stay once every node has answered. One that hangs is not needed.
const LINGER: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(10);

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
        line.forward([channel::VARIABLE]);
        // Launchers hand this node's lists to the others.
        line.unset.extend(gpu_lists());
        let (sightings, said) = ask(&line, &tasks)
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

/// Starts a probe on each of `hosts`. Also returns the launcher's first complaint.
fn ask(line: &LaunchLine, hosts: &[&Host]) -> io::Result<(Vec<Option<Sighting>>, String)> {
    let (sender, answers) = mpsc::channel();
    let receiver = sender.clone();
    let address =
        channel::listen(!hosts.iter().all(|host| system::is_this_host(host)), move |answer| {
            receiver.send(answer).ok();
        })?;
    let hostfile = UnnamedFile::new(|out| writeln!(out, "{}", hosts.iter().format("\n")))?;
    let mut errors = tempfile::tempfile()?;

    let mut command = command::starting_rankplan(line, Some(&hostfile))?;
    command.args([sighting::COMMAND, line.rank_variable]);
    command.envs([address.variable()]).stdin(Stdio::null()).stdout(Stdio::piped());
    supervise::end_with_parent(&mut command);
    let mut launcher = command.stderr(errors.try_clone()?).spawn()?;

    let output = launcher.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let reader = thread::spawn(move || {
        let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
        let lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
        sighting::answers_in(lines, address.token).all(|answer| sender.send(answer).is_ok())
    });
    let sightings = collect(&mut launcher, hosts, &answers, || reader.is_finished())?;

    let mut said = Vec::new();
    errors.rewind()?;
    errors.read_to_end(&mut said)?;
    let said = String::from_utf8_lossy(&said);
    let words = said.lines().map(str::trim).filter(|line| line.contains(char::is_alphabetic));
    Ok((sightings, words.take(2).join(" ")))
}

fn collect(
    launcher: &mut Child,
    hosts: &[&Host],
    answers: &Receiver<ProbeAnswer>,
    has_read_all: impl Fn() -> bool,
) -> io::Result<Vec<Option<Sighting>>> {
    // A launcher may order hosts its own way, but follows a hostfile that repeats them.
    let by_name = hosts.iter().map(|host| host.short()).zip(0..);
    let position: HashMap<&str, usize> =
        if hosts.iter().all_unique() { by_name.collect() } else { HashMap::new() };
    let mut sightings = vec![None; hosts.len()];
    let mut nearly_over = None::<Instant>;
    loop {
        let has_ended = launcher.try_wait()?.is_some();
        let is_over =
            has_ended && has_read_all() || nearly_over.is_some_and(|it| it.elapsed() > LINGER);
        for (rank, sighting) in answers.try_iter() {
            let by_name =
                sighting.host.parse::<Host>().ok().and_then(|it| position.get(it.short()).copied());
            if let Some(slot) = by_name.or(rank).and_then(|node| sightings.get_mut(node)) {
                *slot = Some(sighting);
            }
        }
        if is_over {
            if !has_ended {
                signal::send(launcher, libc::SIGKILL);
                launcher.wait()?;
            }
            return Ok(sightings);
        }
        if has_ended || sightings.iter().all(Option::is_some) {
            nearly_over.get_or_insert_with(Instant::now);
        }
        thread::sleep(POLL);
    }
}
