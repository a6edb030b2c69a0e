//! `--into`: plans for a script that exists, and writes it back.

use std::path::Path;

use rankplan_check::{Checker, Existing, Goal, Input, IntoError, Preflight, Replanned};
use rankplan_emit::{Launch, Tie};
use rankplan_launchers::{NamedLauncher, Wanted};
use rankplan_model::finding::Code;
use rankplan_model::job::{JobOptions, LaunchOptions, NodeOptions};
use rankplan_model::prose::count;
use rankplan_model::source::Source;
use rankplan_planner::Planner;
use rankplan_render::one_line;

use super::args::Args;
use super::outcome::Outcome;
use super::planned::Planned;
use crate::cli::error::Error;
use crate::cli::job::Request;
use crate::cli::output;
use crate::system::{self, RealSystem};

pub fn apply(args: &Args, path: &Path, request: &mut Request) -> Result<Outcome, Error> {
    let refused = |cause| Error::Into { path: path.into(), cause: Box::new(cause) };
    let input = Input::file(&RealSystem, path)?;
    let (old, is_batch) = (input.source.clone(), input.is_batch());
    let given = request.options.clone();
    let options = surroundings(&given, is_batch);
    let mut completed = given.clone();
    let existing = with_checker(&request.planner, &options, &given, |checker| {
        let existing = Existing::read(checker, input, args.line)?;
        args.job.launcher().map(|named| existing.vet_launcher(named)).transpose()?;
        existing.complete(checker, &mut completed, request.saved.is_some());
        Ok(existing)
    });
    let existing = existing.map_err(refused)?;
    request.options = completed;

    let judge = args.strictness.judge(&request.planner);
    let subject = request.plan_for_launch()?;
    let mut findings = request.planner.findings(&subject);
    let Some(plan) = subject.plan().filter(|_| judge.passes(&findings)) else {
        return Ok(Outcome::Refused(findings));
    };
    let site = request.planner.site.as_ref();
    let planned = Planned::new(
        &args.top,
        &args.command,
        &subject,
        plan,
        site,
        existing.launcher,
        Some(existing.header()),
    )?;
    if planned.start().renumbering.is_some() {
        return Err(refused(IntoError::Renumbered));
    }
    findings.extend(planned.start().drawback());
    let launch = match Launch::new(planned.start(), &[]) {
        Ok(launch) => launch,
        Err(limit) => return Ok(Outcome::Refused(vec![limit.into()])),
    };
    let labels = labels(args, given.node.partition.clone());
    let goal = Goal { launch: &launch, tie: Tie::of(&subject, launch.start(), &[]), labels };

    let mut options = surroundings(&request.options, is_batch);
    options.node.topology = given.node.topology.clone();
    if !is_batch && plan.node_count() > 1 && !options.node.lists_hosts() {
        options.node.nodes = Some(plan.node_count());
        let nodes = count(plan.node_count() as usize, "whole node");
        let message = format!("the script has no header, so it must run in a job of {nodes}");
        findings.push(Code::LauncherLimit.note(message));
    }
    let replanned =
        with_checker(&request.planner, &options, &given, |checker| existing.apply(checker, &goal));
    let Replanned { script, findings: new } = replanned.map_err(refused)?;
    // Those of the result have their places in the script.
    findings.retain(|own| new.iter().all(|it| it.code != own.code));
    findings.extend(new);
    if !judge.passes(&findings) {
        return Ok(Outcome::Refused(findings));
    }
    deliver(path, args.output.as_deref(), &old, &script, &plan.summary())?;
    Ok(Outcome::Finished(findings))
}

/// What `check` would be told about the script, of all that the job says.
fn surroundings(job: &JobOptions, is_batch: bool) -> JobOptions {
    let NodeOptions { topology, partition, allowed_cpus, node_gpus, nodelist, hostfile, .. } =
        job.node.clone();
    let mut node =
        NodeOptions { topology, partition, allowed_cpus, node_gpus, ..Default::default() };
    if !is_batch {
        (node.nodelist, node.hostfile) = (nodelist, hostfile);
    }
    let is_an_mpis = NamedLauncher::of(&job.launch).is_some_and(|it| it.library().is_some());
    let launcher = job.launch.launcher.clone().filter(|_| is_an_mpis);
    let launch = LaunchOptions { launcher, ..LaunchOptions::default() };
    JobOptions {
        node,
        launch,
        site: job.site.clone(),
        work: job.work.clone(),
        ..Default::default()
    }
}

/// `given` is the job as the user gave it.
fn with_checker<T>(
    planner: &Planner,
    options: &JobOptions,
    given: &JobOptions,
    work: impl FnOnce(&Checker) -> Result<T, IntoError>,
) -> Result<T, IntoError> {
    work(&Checker {
        planner,
        options,
        mpis: given.launch.mpi.as_slice(),
        slurms: &[],
        environment: &Default::default(),
        preflight: &Preflight::new(&RealSystem, Some(false)),
        ignored: &[],
        is_strict: false,
    })
}

fn labels(args: &Args, partition: Option<String>) -> Wanted {
    let qos = args.top.qos.iter().map(|qos| format!("--qos={qos}"));
    let further = qos.chain(args.top.directive.iter().map(|it| it.as_str().to_owned())).collect();
    let account = args.top.account.as_ref().map(|it| it.as_str().to_owned());
    Wanted { time: args.top.time, partition, account, further, ..Wanted::default() }
}

fn deliver(
    path: &Path,
    output: Option<&Path>,
    old: &Source,
    new: &Source,
    summary: &str,
) -> Result<(), Error> {
    let is_itself =
        |to: &Path| to.canonicalize().is_ok_and(|to| path.canonicalize().is_ok_and(|it| it == to));
    let to = output.filter(|to| !is_itself(to)).or((path == Path::new("-")).then_some(path));
    let is_same = old.bytes() == new.bytes();
    match to {
        Some(to) => system::write_program(to, |out| out.write_all(new.bytes()))?,
        None if is_same => {}
        None => system::rewrite_file(path, old.bytes(), new.bytes())?,
    }
    let name = to.filter(|to| !system::is_standard_output(to)).unwrap_or(path).display();
    let verb = if is_same { "already starts" } else { "now starts" };
    Ok(output::aside(&one_line(&format!("{name} {verb} {summary}.")))?)
}
