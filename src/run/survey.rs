//! Asks every node of an allocation what it is and what the job has of it.

use std::collections::HashMap;
use std::env;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use itertools::Itertools;
use rankplan_emit::{CPU_COUNTS, VISIBILITY_VARIABLES};
use rankplan_model::hostlist::Host;
use rankplan_model::job::{Allocation, Scheduler};
use rankplan_model::prose::listed;
use rankplan_model::release::{Launcher, Library};

use super::choose::Choice;
use super::sighting::{self, Answer, GLOBAL_GPU_LISTS, Sighting};
use super::{channel, path_of, signal, slurm, supervise};
use crate::system;

/// How long the launcher may stay once every node has answered. Open MPI 5 sometimes never ends.
const LINGER: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(10);

#[derive(Debug, thiserror::Error)]
pub enum SurveyError {
    #[error("cannot start {}: {cause}", program.display())]
    Start { program: PathBuf, cause: io::Error },
    #[error("{} brought no answer from {hosts}{}{said}", program.display(), if said.is_empty() { "" } else { ": " })]
    Silent { program: PathBuf, hosts: String, said: String },
}

/// Whether the scheduler starts the probes itself, so that the job's launcher is not needed.
pub fn is_by_scheduler(allocation: &Allocation) -> bool {
    matches!(allocation.scheduler, Scheduler::Slurm | Scheduler::Flux)
}

/// One sighting for each of the allocation's hosts, in their order.
pub fn take(allocation: &Allocation, choice: &Choice) -> Result<Vec<Sighting>, SurveyError> {
    let hosts = allocation.hosts.iter().map(|entry| &entry.host).collect_vec();
    let program = match allocation.scheduler {
        Scheduler::Slurm => own_launcher("srun", Launcher::Srun, choice),
        Scheduler::Flux => own_launcher("flux", Launcher::Flux, choice),
        Scheduler::Pbs | Scheduler::Lsf => choice.path.clone(),
    };
    let mut found = HashMap::<&Host, Sighting>::new();
    for slurm::Step { tasks, gpus } in slurm::steps_with_all_gpus(allocation, &hosts) {
        let round = Round { scheduler: allocation.scheduler, choice, tasks: &tasks, gpus };
        let (sightings, said) = ask(&program, &round)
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

/// One launch of probes.
struct Round<'a> {
    scheduler: Scheduler,
    choice: &'a Choice,
    /// The host of each. Only Slurm's may have several.
    tasks: &'a [&'a Host],
    gpus: Option<slurm::GpuCount>,
}

/// `--launcher-path` may be a script that adds options meant for the job.
fn own_launcher(name: &str, launcher: Launcher, choice: &Choice) -> PathBuf {
    let chosen = || if choice.launcher == launcher { choice.path.clone() } else { name.into() };
    which::which(name).unwrap_or_else(|_| chosen())
}

/// Also returns the launcher's first complaint.
fn ask(program: &Path, round: &Round) -> io::Result<(Vec<Option<Sighting>>, String)> {
    let hosts = round.tasks;
    let (sender, answers) = mpsc::channel();
    let receiver = sender.clone();
    let address =
        channel::listen(!hosts.iter().all(|host| system::is_this_host(host)), move |answer| {
            receiver.send(answer).ok();
        })?;
    let (mut hostfile, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    writeln!(hostfile, "{}", hosts.iter().format("\n"))?;

    let mut command = Command::new(program);
    let rank_variable = add_options(&mut command, round, &path_of(&hostfile));
    command.arg(env::current_exe()?).args([sighting::COMMAND, rank_variable]);
    // Launchers hand this node's lists to the others.
    for name in VISIBILITY_VARIABLES.into_iter().chain(GLOBAL_GPU_LISTS) {
        command.env_remove(name);
    }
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
    answers: &Receiver<Answer>,
    has_read_all: impl Fn() -> bool,
) -> io::Result<Vec<Option<Sighting>>> {
    // A launcher may order hosts its own way, but Slurm follows a hostfile that repeats them.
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

/// Makes `command` start the probes, unbound and with all that the job has on their nodes.
/// Returns the variable that holds its rank.
fn add_options(command: &mut Command, round: &Round, hostfile: &str) -> &'static str {
    let Round { scheduler, choice, tasks, gpus } = *round;
    let nodes = &tasks.len().to_string();
    let library = choice.mpi.map_or(Library::OpenMpi, |mpi| mpi.library);
    match (scheduler, choice.launcher, library) {
        (Scheduler::Slurm, ..) => {
            let unset = CPU_COUNTS.into_iter().chain(slurm::GPU_COUNTS).chain(slurm::STEP_HABITS);
            unset.for_each(|name| _ = command.env_remove(name));
            command.envs(gpus.map(|(name, count)| (name, count.to_string())));
            // `--gpu-bind=none` would take the list of GPUs away.
            command.args([
                "--overlap",
                "--mpi=none",
                "--cpu-bind=none",
                "--export=ALL",
                "-n",
                nodes,
            ]);
            if tasks.iter().all_unique() {
                command.args(["-N", nodes, "--nodelist", hostfile]);
                command.args(["--ntasks-per-node=1", "--distribution=cyclic"]);
            } else {
                command.env("SLURM_HOSTFILE", hostfile).env_remove("SLURM_NTASKS_PER_NODE");
                command.args(["--distribution=arbitrary", "--overcommit"]);
            }
            command.arg("--job-name=rankplan-survey");
            "SLURM_PROCID"
        }
        (Scheduler::Flux, ..) => {
            command.args(["run", "--exclusive", "-N", nodes, "-n", nodes]);
            command.arg("--job-name=rankplan-survey");
            "FLUX_TASK_RANK"
        }
        (_, Launcher::Pals, _) | (_, _, Library::Cray) => {
            command.args(["-n", nodes, "--ppn", "1", "--hostfile", hostfile, "--cpu-bind=none"]);
            "PALS_RANKID"
        }
        (_, Launcher::Intel, _) | (_, _, Library::Intel) => {
            command.envs([("I_MPI_PIN", "off"), ("I_MPI_JOB_RESPECT_PROCESS_PLACEMENT", "off")]);
            command.args(["-np", nodes, "-ppn", "1", "-f", hostfile]);
            "PMI_RANK"
        }
        (_, _, Library::Mpich) => {
            command.args(["-np", nodes, "-ppn", "1", "-f", hostfile, "-bind-to", "none"]);
            "PMI_RANK"
        }
        (_, _, Library::OpenMpi) => {
            command.args(["-np", nodes, "--hostfile", hostfile, "--map-by", "ppr:1:node"]);
            command.args(["--bind-to", "none", "-x", channel::VARIABLE]);
            "OMPI_COMM_WORLD_RANK"
        }
    }
}
