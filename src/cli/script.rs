use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use itertools::Itertools;
use rankplan_emit::{
    DirectiveText, Header, HeaderError, HeaderKind, Hosts, Script, Submission, Target,
};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::release::Launcher;
use rankplan_model::system::System;
use rankplan_model::units::TimeLimit;
use rankplan_planner::Subject;

use super::Error;
use super::job::{self, JobArgs};
use super::output::{self, Strictness};
use crate::run::{library, srun_plugin};
use crate::system::RealSystem;

/// Follows the header of every script that is written.
const OWN_COMMENT: &str = "# Planned by rankplan for ";
const MAX_HEADER_BYTES: u64 = 1 << 20;

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,

    /// The scheduler's directives at the top [default: the launcher's scheduler's if srun, a Slurm site, -t, -A, -J or -p calls for one]
    #[arg(long, ignore_case = true, help_heading = "Header")]
    header: Option<HeaderKind>,

    /// The time limit, as Slurm writes it
    #[arg(short, long, help_heading = "Header")]
    time: Option<TimeLimit>,

    /// The account to charge
    #[arg(short = 'A', long, value_name = "NAME", help_heading = "Header")]
    account: Option<DirectiveText>,

    /// The job's name in the queue
    #[arg(short = 'J', long, value_name = "NAME", help_heading = "Header")]
    job_name: Option<DirectiveText>,

    /// Write to this file, whole or not at all; - is standard output
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,

    #[command(flatten)]
    strictness: Strictness,

    /// The program and its arguments; several programs are parted by `:`
    #[arg(last = true, required = true, value_name = "PROGRAM")]
    command: Vec<String>,
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let mut request = args.job.read()?;
    let is_slurm = request.planner.site.as_ref().is_some_and(|site| site.slurm.is_some());
    let usual = if is_slurm && request.options.work.split.is_none() {
        Launcher::Srun
    } else {
        Launcher::Mpirun
    };
    let launcher = *request.options.launch.launcher.get_or_insert(usual);
    // The script is for a job to come, not for an allocation that happens to be around.
    request.planner.allocation = None;
    let subject = request.plan_for_launch()?;
    let mut findings = request.planner.findings(&subject);
    findings.extend(args.time.and_then(|time| too_long(&subject, time)));
    let Some(plan) = subject.plan().filter(|_| args.strictness.passes(&findings)) else {
        output::findings_aside(&findings)?;
        return Ok(ExitCode::FAILURE);
    };

    // At a site, -p also chooses the machine.
    let chose_machine = subject.job.groups.iter().any(|group| group.partition.is_some());
    if args.header == Some(HeaderKind::None) && args.job.partition().is_some() && !chose_machine {
        return Err(HeaderError::NoHeader("-p").into());
    }
    let submission = Submission {
        kind: args.header,
        account: args.account.clone(),
        job_name: args.job_name.clone(),
        time: args.time,
    };
    let header = Header::new(submission, &subject.job, plan, &subject.hosts, launcher, is_slurm)?;
    if let Some(refusal) = header.refusal() {
        output::findings_aside(&[vec![refusal], findings].concat())?;
        return Ok(ExitCode::FAILURE);
    }

    let is_scheduled =
        header.kind != HeaderKind::None || !matches!(launcher, Launcher::Mpirun | Launcher::Intel);
    let hosts = match job::hosts(&subject) {
        Hosts::Unknown if is_scheduled => Hosts::Pending,
        Hosts::Unknown if plan.node_count() > 1 => {
            let note = Code::LauncherLimit
                .note("no hosts are named, so the script must run inside a scheduler's allocation");
            findings.push(
                note.advice("add --header sbatch or --header pbs, or name the hosts with -w"),
            );
            Hosts::Pending
        }
        hosts => hosts,
    };
    let site_plugin = request.planner.site.as_ref().and_then(|site| site.srun_mpi.as_deref());
    let srun_mpi = site_plugin.or_else(|| srun_plugin(subject.known_mpi?, None));
    let options = &subject.job.options.launch;
    let executable = options.launcher_path.as_deref();
    let target =
        Target { plan, launcher, mpi: subject.mpi(), executable, hosts, srun_mpi, can_wrap: true };

    let programs = job::programs(&args.command, plan)?;
    programs.iter().for_each(|words| protect_program(&words[0]));
    if !args.output.as_deref().is_some_and(is_own_script) {
        args.command.iter().for_each(|word| protect_files_in(word));
    }
    let library = options.preloads().then(|| library::find(subject.known_mpi, &args.command));
    let library = library.transpose()?;
    let script = Script::new(target, &header, &subject.job, &programs);
    match (script.map(|script| script.loading(library)), &args.output) {
        (Ok(script), Some(path)) => crate::system::write_file(path, |out| script.write(out))?,
        (Ok(script), None) => output::data(|out| script.write(out))?,
        (Err(limit), _) => findings.insert(0, limit.into()),
    }
    output::findings_aside(&findings)?;
    Ok(args.strictness.status(&findings))
}

fn protect_program(name: &str) {
    RealSystem.protect(Path::new(name));
    which::which(name).iter().for_each(|program| RealSystem.protect(program));
}

/// Any file that a word may name: whole, as an option's value, in a list, or in a line of shell.
fn protect_files_in(word: &str) {
    let in_line = shlex::split(word).unwrap_or_default();
    for word in in_line.iter().map(String::as_str).chain([word]).unique() {
        let value = word.split_once('=').map(|(_, value)| value);
        let attached = word.strip_prefix('-').and_then(|option| option.get(1..));
        let parts = word.split(|c: char| c.is_whitespace() || "=,:;@&|<>()`'\"".contains(c));
        let names = parts.chain(value).chain(attached).chain(word.strip_prefix('@')).chain([word]);
        names.unique().for_each(protect_program);
    }
}

/// An earlier result of this command, which may be written again even if the program is told its name.
fn is_own_script(path: &Path) -> bool {
    let is_comment = |line: &String| line.is_empty() || line.starts_with('#');
    let file = Some(path).filter(|path| path.is_file()).and_then(|path| File::open(path).ok());
    file.is_some_and(|file| {
        let lines = BufReader::new(file.take(MAX_HEADER_BYTES)).lines().map_while(Result::ok);
        lines.take_while(is_comment).any(|line| line.starts_with(OWN_COMMENT))
    })
}

fn too_long(subject: &Subject, time: TimeLimit) -> Option<Finding> {
    let partitions = subject.job.groups.iter().filter_map(|group| group.partition.as_ref());
    let (limit, name) = partitions
        .filter_map(|p| Some((p.max_time?, &p.name)))
        .min()
        .filter(|&(limit, _)| time > limit)?;
    let finding =
        Code::DoesNotFit.error(format!("{time} asked of partition {name}, which allows {limit}"));
    Some(finding.advice(format!(
        "give --time {limit} or less; Slurm would accept the job and never start it"
    )))
}
