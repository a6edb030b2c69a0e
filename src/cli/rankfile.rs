use std::path::PathBuf;
use std::process::ExitCode;

use rankplan_emit::{EmitError, vet};
use rankplan_launchers::NamedLauncher;
use rankplan_launchers::write::{Hosts, Target};
use rankplan_model::finding::Code;
use rankplan_model::quoting;
use rankplan_model::release::{Library, Mpi};

use super::error::Error;
use super::job::{self, JobArgs};
use super::judge::Strictness;
use super::output;

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,

    /// Write to this file, whole or not at all; - is standard output
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,

    #[command(flatten)]
    strictness: Strictness,
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let mut request = args.job.read()?;
    request.refuse_copies("rankfile")?;
    request.use_installed_mpi();
    let subject = request.plan()?;
    let mut findings = request.planner.findings(&subject);
    let judge = args.strictness.judge(&request.planner);
    let Some(plan) = subject.plan().filter(|_| judge.passes(&findings)) else {
        judge.report(&findings)?;
        return Ok(ExitCode::FAILURE);
    };

    // The file is the same for every release. Asking mpirun which one it is would take longer
    // than writing a large rankfile, so unless the job says, there is a line for each.
    let options = &subject.job.options.launch;
    let is_known = subject.job.mpi.is_some() || options.launcher_path.is_some();
    let releases = match is_known
        .then(|| request.planner.mpi_of(&subject.job))
        .flatten()
        .filter(|mpi| mpi.is_open_mpi())
    {
        Some(mpi) => vec![mpi],
        None => Mpi::typical(Library::OpenMpi).collect(),
    };
    let hosts = job::hosts(&subject);
    let executable = options.launcher_path.as_deref();
    let target = |mpi| Target { plan, mpi, executable, hosts, mpi_plugin: None, can_wrap: false };
    let line = |&mpi| -> Result<_, EmitError> {
        vet(&target(mpi), &subject.job)?;
        Ok(NamedLauncher::Mpirun.launch_line(&target(mpi))?)
    };
    let lines = match releases.iter().map(line).collect::<Result<Vec<_>, _>>() {
        Ok(lines) => lines,
        Err(limit) => {
            findings.insert(0, limit.into());
            judge.report(&findings)?;
            return Ok(ExitCode::FAILURE);
        }
    };

    let write = |out: &mut dyn std::io::Write| {
        lines[0].attachment.iter().try_for_each(|file| file.write(&target(releases[0]), out))
    };
    match &args.output {
        Some(path) => crate::system::write_file(path, write)?,
        None => output::data(write)?,
    }
    if matches!(hosts, Hosts::Unknown) && plan.node_count() > 1 {
        let note = Code::LauncherLimit.note("the nodes are written +n0, +n1, which Open MPI 4 takes only inside a scheduler's allocation");
        findings.push(note.advice("elsewhere, name the hosts with -w or --hostfile"));
    }
    if options.preloads() {
        let warning = Code::LauncherLimit.warning(
            "a rankfile cannot carry --preload, so this mpirun line runs the program without it",
        );
        findings.push(warning.advice("use `rankplan script` or `rankplan run`"));
    }
    let status = judge.report(&findings)?;
    let file = args.output.as_ref().filter(|path| !crate::system::is_standard_output(path));
    let path = file.map_or("RANKFILE".into(), |path| path.to_string_lossy());
    for (line, mpi) in lines.iter().zip(&releases) {
        let words = line.words(&path).chain(["PROGRAM".to_owned()]);
        let variables = rankplan_emit::safety_variables(&target(*mpi)).into_iter();
        let lead: String = variables.map(|(name, value)| name + "=" + &value + " ").collect();
        output::aside(&format!("{lead}{}  # Open MPI {}", quoting::join(words), mpi.version.0))?;
    }
    Ok(status)
}
