use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use rankplan_check::Takeover;
use rankplan_emit::PreloadLibrary;
use rankplan_launchers::write::Hosts;
use rankplan_launchers::{ChosenLauncher, NamedLauncher};
use rankplan_model::finding::Finding;
use rankplan_model::plan::Plan;
use rankplan_model::release::Mpi;
use rankplan_planner::PlanningError;
use rankplan_planner::Subject;

use super::error::{Error, complain};
use super::job::{self, JobArgs};
use super::judge::{Judge, Strictness};
use super::output;
use crate::run::library::{self, LibraryError};
use crate::run::linked;
use crate::run::{Failure, Fit, Fitted, Launch, OnMismatch, Payload};
use crate::system::RealSystem;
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
    let mut request = args.job.read_files()?;
    request.use_installed_mpi();
    let words = args.command.iter().map(|word| word.to_string_lossy().into_owned());
    let words: Vec<_> = words.collect();
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.to_str()?.into())));
    let takeover = request.read_programs(&words, Some(variables.collect()));
    if request.planner.allocation.is_none() {
        request.prefer_torchrun(&takeover);
    }
    let asked = request.planner.resolve(request.options.clone())?;
    let splits = asked.options.work.split.is_some() || args.command.is_empty();
    let planner = &request.planner;
    let allocation = planner.allocation.as_ref();
    let chosen = ChosenLauncher::find(&RealSystem, &asked, allocation, splits);
    if let Ok(chosen) = &chosen {
        chosen.record(&mut request.options.launch, asked.mpi);
    }

    if let Some(allocation) = allocation.filter(|_| request.saved.is_none()) {
        allocation.lend_gpu_counts(&mut request.options);
    }
    let fit = Fit {
        planner,
        options: &request.options,
        chosen: chosen.as_ref().ok(),
        is_saved: request.saved.is_some(),
        is_dry: args.dry_run,
        starts_runtime: args.starts_runtime(),
    };
    let whole = match request.plan() {
        // The machine may be a login node, which says nothing of the allocation's nodes.
        Err(Error::Planning(error @ PlanningError::Request(_))) if allocation.is_some() => {
            Err(error)
        }
        whole => Ok(whole?),
    };
    let Fitted { subject, settled, mut findings } = fit.apply(whole)?;
    findings.extend(takeover.findings(subject.plan()));
    findings.extend(job::cut_off(&takeover.command(&words), &subject));
    let judge = args.strictness.judge(planner);
    let refuse = |findings: &[Finding]| Ok(judge.report(findings).map(|_| ExitCode::FAILURE)?);
    // An error in the job matters more than a missing launcher.
    let Some(settled) = settled.filter(|_| judge.passes(&findings)) else {
        return refuse(&findings);
    };
    let chosen = chosen?;
    findings.extend(chosen.notes(&asked));
    if settled.plan.rank_count() > 1 {
        findings.extend(linked::of_other_mpi(&chosen.path, &args.command));
    }

    let hosts = match job::hosts(&subject) {
        Hosts::Granted(hosts)
            if settled.pins_hosts && !chosen.writer().properties().reorders_hosts =>
        {
            Hosts::Listed(hosts)
        }
        hosts => hosts,
    };
    let target = chosen.target(&RealSystem, &settled.plan, hosts, planner.site.as_ref());
    let library = subject.job.options.launch.preloads().then(|| args.library(chosen.mpi));
    let payload = Payload {
        library: library.transpose()?,
        ..args.payload(&subject, target.plan, chosen.launcher, &takeover)?
    };
    let launch = match Launch::new(
        chosen.launcher,
        target,
        &subject.job,
        planner,
        &settled.is_proven,
        payload,
        args.on_mismatch,
    ) {
        Ok(launch) => launch,
        Err(limit) => return refuse(&[vec![limit.into()], findings].concat()),
    };
    findings.extend_from_slice(&launch.warnings);
    if !judge.passes(&findings) {
        return refuse(&findings);
    }
    judge.report(&findings)?;
    args.carry_out(&launch, &judge)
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

    fn payload(
        &self,
        subject: &Subject,
        plan: &Plan,
        launcher: NamedLauncher,
        takeover: &Takeover,
    ) -> Result<Payload, Error> {
        // The nodes may not see the framework's configuration, so what it said is written out.
        let work = subject.job.work.clone();
        let preload = subject.job.options.launch.preloads();
        let workload = Workload { plan: plan.clone(), launcher, preload, work };
        if self.command.is_empty() {
            return Ok(Payload::runtime(&workload, self.dry_run)?);
        }
        let variables = if self.starts_runtime() { workload.variables() } else { Vec::new() };
        let programs = job::programs(&takeover.command(&self.command), plan)?;
        Ok(Payload { programs, variables, library: None })
    }

    fn carry_out(&self, launch: &Launch, judge: &Judge) -> Result<ExitCode, Error> {
        if self.dry_run {
            output::data(|out| launch.describe(out))?;
            return Ok(ExitCode::SUCCESS);
        }
        let (failure, note) = launch.start()?;
        judge.report(note.as_slice())?;
        Ok(failure.inspect(|failure| complain(failure)).map_or(0, Failure::exit_status).into())
    }
}
