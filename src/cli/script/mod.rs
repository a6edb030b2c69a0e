mod args;
mod inputs;
mod into;
mod outcome;
mod planned;

use std::process::ExitCode;

use rankplan_check::Takeover;
use rankplan_emit::{HeaderError, Script};
use rankplan_launchers::{NamedHeader, NamedLauncher};
use rankplan_model::finding::{Code, Finding};

pub use self::args::Args;
pub use self::inputs::protect as protect_inputs;
use self::outcome::Outcome;
pub use self::planned::Planned;
use super::error::Error;
use super::job::{self, Request};
use super::output;
use crate::system;

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let mut request = args.job.read()?;
    if args.into.is_some() {
        request.refuse_copies("script --into")?;
    }
    // The script is for a job to come, not for an allocation that happens to be around.
    request.planner.allocation = None;
    let takeover = request.read_programs(&args.command, None);
    let attempt = |request: &mut Request| match &args.into {
        Some(path) => into::apply(args, path, request),
        None => write(args, request, &takeover),
    };
    let mut outcome = attempt(&mut request);
    let is_refused =
        matches!(outcome, Ok(Outcome::Refused(_)) | Err(Error::Planning(_) | Error::Header(_)));
    if is_refused && request.planner.ask_slurm_again(&request.options)? {
        output::findings_aside(request.planner.slurm_answer.note().as_slice())?;
        outcome = attempt(&mut request);
    }
    let judge = args.strictness.judge(&request.planner);
    Ok(match outcome? {
        Outcome::Refused(findings) => judge.report(&findings).map(|_| ExitCode::FAILURE)?,
        Outcome::Finished(findings) => judge.report(&findings)?,
    })
}

/// A torchrun job needs no MPI where torchrun or a scheduler's launcher can start it.
fn launcher(
    args: &Args,
    request: &mut Request,
    takeover: &Takeover,
) -> Result<NamedLauncher, Error> {
    if let Some(named) = NamedLauncher::of(&request.options.launch) {
        return Ok(named);
    }
    let of_site =
        job::site_launcher(&request.options, request.planner.site.as_ref(), args.top.header)?;
    if of_site.is_some() || !takeover.is_of_torchrun() {
        return Ok(of_site.unwrap_or_default());
    }
    request.prefer_torchrun(takeover);
    let options = &request.options;
    let is_open = !options.node.lists_hosts() && options.launch.launcher_path.is_none();
    let of_header = args.top.header.unwrap_or(NamedHeader::usual()).launcher().filter(|_| is_open);
    Ok(NamedLauncher::of(&options.launch).or(of_header).unwrap_or_default())
}

fn write(args: &Args, request: &mut Request, takeover: &Takeover) -> Result<Outcome, Error> {
    let launcher = launcher(args, request, takeover)?;
    if launcher.is_mpirun() {
        request.use_installed_mpi();
    }
    request.options.launch.launcher = Some(launcher.into());
    let subject = request.plan_for_launch()?;
    let mut findings = request.planner.findings(&subject);
    findings.extend(takeover.findings(subject.plan()));
    findings.extend(job::cut_off(&takeover.command(&args.command), &subject));
    let judge = args.strictness.judge(&request.planner);
    let Some(plan) = subject.plan().filter(|_| judge.passes(&findings)) else {
        return Ok(Outcome::Refused(findings));
    };

    // At a site, -p also chooses the machine.
    let chose_machine = subject.job.groups.iter().any(|group| group.partition.is_some());
    let wants_none = matches!(args.top.header, Some(NamedHeader(None)));
    if wants_none && args.job.partition().is_some() && !chose_machine {
        return Err(HeaderError::NoHeader("-p").into());
    }
    let site = request.planner.site.as_ref();
    let planned =
        Planned::new(&args.top, &args.command, &subject, plan, site, launcher, args.top.header)?;
    let refusal =
        planned.header.vet(&planned.start().target, &subject.job).err().map(Finding::from);
    findings = refusal.into_iter().chain(planned.header.findings.clone()).chain(findings).collect();
    findings.extend(planned.start().drawback());
    if !judge.passes(&findings) {
        return Ok(Outcome::Refused(findings));
    }
    findings.extend(planned.lacks_nodes().then(|| {
        Code::LauncherLimit
            .note("no hosts are named, so the script must run inside a scheduler's allocation")
            .advice("add --header sbatch or --header pbs, or name the hosts with -w")
    }));

    let programs = match args.command.is_empty() && plan.program_count() == 1 {
        true => Vec::new(),
        false => job::programs(&takeover.command(&args.command), plan)?,
    };
    inputs::protect(&programs, args.command.iter().chain(&args.top.setup), args.output.as_deref());
    match (Script::new(planned.start(), &subject, &programs, &args.top.setup), &args.output) {
        (Ok(script), Some(path)) => system::write_program(path, |out| script.write(out))?,
        (Ok(script), None) => output::data(|out| script.write(out))?,
        (Err(limit), _) => findings.insert(0, limit.into()),
    }
    Ok(Outcome::Finished(findings))
}
