use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use super::job::{self, JobArgs};
use super::output::{self, Strictness};
use super::{Error, complain};
use crate::check::Subject;
use crate::emit::{PreloadLibrary, Target};
use crate::finding::Finding;
use crate::job::{Flags, JobOptions};
use crate::launch::library::{self, LibraryError};
use crate::launch::{self, Fit, Launch, OnMismatch, Payload};
use crate::predict::messages::Carrier;
use crate::release::Mpi;
use crate::workload::Workload;

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,

    /// Print what would be done, and start nothing
    #[arg(long, help_heading = "Launch")]
    dry_run: bool,

    /// What a rank does when it finds itself on other CPUs than planned
    #[arg(
        long,
        value_enum,
        default_value_t,
        value_name = "ACTION",
        ignore_case = true,
        help_heading = "Launch"
    )]
    on_mismatch: OnMismatch,

    #[command(flatten)]
    strictness: Strictness,

    /// The program and its arguments; several programs are parted by `:` [default: rankplan-mpi]
    #[arg(last = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let mut request = args.job.read()?;
    let asked = request.planner.resolve(request.options.clone())?;
    let splits = asked.options.work.split.is_some() || args.command.is_empty();
    let choice = launch::choose(&asked, request.planner.allocation.as_ref(), splits);
    if let Ok(choice) = &choice {
        choice.record(&mut request.options.launch, asked.mpi);
    }

    let (planner, mut subject) = (&request.planner, request.plan()?);
    let fit = Fit { planner, is_saved: request.saved.is_some(), is_dry: args.dry_run };
    let mut findings = Vec::from_iter(fit.apply(&mut subject));
    if args.starts_runtime() {
        subject.carrier = Carrier::Runtime;
    }
    findings.extend(planner.findings(&subject));
    // An error in the job matters more than a missing launcher.
    let Some(plan) = subject.plan().filter(|_| args.strictness.passes(&findings)) else {
        return refuse(&findings);
    };
    let choice = choice?;
    findings.extend(choice.notes(&asked));

    let target = choice.target(plan, job::hosts(&subject), planner.site.as_ref());
    let library = subject.job.options.launch.preloads().then(|| args.library(choice.mpi));
    let payload = Payload { library: library.transpose()?, ..args.payload(&subject, &target)? };
    let allocation = planner.allocation.as_ref();
    let launch = match Launch::new(target, &subject.job, allocation, payload, args.on_mismatch) {
        Ok(launch) => launch,
        Err(limit) => return refuse(&[vec![limit.into()], findings].concat()),
    };
    findings.extend_from_slice(&launch.conflicts);
    if !args.strictness.passes(&findings) {
        return refuse(&findings);
    }
    output::findings_aside(&findings)?;
    args.carry_out(&launch)
}

fn refuse(findings: &[Finding]) -> Result<ExitCode, Error> {
    output::findings_aside(findings)?;
    Ok(ExitCode::FAILURE)
}

impl Args {
    fn starts_runtime(&self) -> bool {
        self.command.first().is_none_or(|program| Path::new(program).ends_with(Workload::PROGRAM))
    }

    /// A dry run does not need it to be installed.
    fn library(&self, mpi: Option<Mpi>) -> Result<PreloadLibrary, LibraryError> {
        match library::find(mpi, &self.command) {
            Err(LibraryError::Missing { .. }) if self.dry_run => Ok(PreloadLibrary::placeholder()),
            found => found,
        }
    }

    fn payload(&self, subject: &Subject, target: &Target) -> Result<Payload, Error> {
        let Target { plan, launcher, .. } = *target;
        // The nodes may not see the framework's configuration, so what it said is written out.
        let job = JobOptions { work: subject.job.work.clone(), ..JobOptions::default() };
        let preload = subject.job.options.launch.preloads();
        let workload = Workload { plan: plan.clone(), launcher, preload, job: job.to_words() };
        if self.command.is_empty() {
            return Ok(Payload::runtime(&workload, self.dry_run)?);
        }
        let variable = self.starts_runtime().then(|| (Workload::VARIABLE, workload.encode()));
        let programs = job::programs(&self.command, plan)?;
        Ok(Payload { programs, variables: Vec::from_iter(variable), library: None })
    }

    fn carry_out(&self, launch: &Launch) -> Result<ExitCode, Error> {
        if self.dry_run {
            output::data(|out| launch.describe(out))?;
        } else if let Some(failure) = launch.start(io::stderr())? {
            complain(failure);
            return Ok(failure.exit_status().into());
        }
        Ok(ExitCode::SUCCESS)
    }
}
