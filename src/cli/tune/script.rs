//! `--script`: the batch script that runs a tuning.

use std::path::Path;
use std::process::ExitCode;
use std::slice;

use rankplan_check::{Checker, Input, Preflight, check};
use rankplan_launchers::{NamedHeader, NamedLauncher};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::JobOptions;
use rankplan_model::source::Environment;
use rankplan_model::units::{Seconds, TimeLimit};
use rankplan_tuning::Metric;

use super::args::{Args, Format, RESULTS};
use super::list;
use super::program::{Program, texts};
use crate::cli::error::Error;
use crate::cli::header::HeaderArgs;
use crate::cli::job::{self, Request};
use crate::cli::script::{Planned, protect_inputs};
use crate::system::{self, RealSystem};
use crate::tune;

pub fn write(args: &Args, path: &Path) -> Result<ExitCode, Error> {
    let mut request = args.job.read()?;
    request.planner.allocation = None;
    let (judge, program) = (args.strictness.judge(&request.planner), Program::of(args, &request)?);
    let JobOptions { node, ranks, .. } = &request.options;
    let is_open = node.nodes.or(*ranks).is_none() && !node.lists_hosts() && request.saved.is_none();
    let mut findings = Vec::new();
    if is_open && program.own_line.is_some() {
        request.options.node.nodes = nodes_of_own_line(&request, &program);
        let note =
            Code::Assumed.note("the header asks for 1 node, which may be too few for your line");
        findings.extend(request.options.node.nodes.is_none().then(|| note.advice("give -N")));
    }
    let field = list::on_machine(&mut request, &program, &judge)?;
    findings.extend(field.findings());
    let subject = field.entries.first().map(|entry| &entry.prepared.subject);
    let Some((subject, plan)) = subject.and_then(|it| Some((it, it.plan()?))) else {
        return Ok(judge.report(&findings).map(|_| ExitCode::FAILURE)?);
    };

    let (options, site) = (&subject.job.options, request.planner.site.as_ref());
    let named = NamedLauncher::of(&options.launch);
    let implied = NamedHeader::at(site).0.or(named.and_then(|it| NamedHeader::of_launcher(it).0));
    let scheduler = args.header.header.unwrap_or(NamedHeader(implied.or(NamedHeader::usual().0)));
    let launcher = named.or(job::site_launcher(options, site, Some(scheduler))?);
    let launcher = launcher.or(scheduler.launcher()).unwrap_or_default();
    let budget = args.budget.and_then(|it| it.0);
    let time = args.header.time.or(budget.map(time_for));
    let (header, command) = (HeaderArgs { time, ..args.header.clone() }, texts(&args.command));
    let planned = Planned::new(&header, &command, subject, plan, site, launcher, Some(scheduler))?;
    findings
        .extend(planned.header.vet(&planned.start().target, &subject.job).err().map(Finding::from));
    findings.extend(planned.header.findings.clone());

    let budget = args.budget.or(planned.header.request.time.and_then(budget_for));
    let words = [words(args, budget)?, vec!["--".into()], command.clone()].concat();
    let comment = "If the time runs out, submit this again: the tuning goes on where it stopped.";
    let (target, input) = (&planned.start().target, tune::Input::redirection());
    let text =
        rankplan_emit::own_job(&planned.header, target, &header.setup, comment, &words, input);
    match text {
        Ok(text) if judge.passes(&findings) => {
            let programs = texts(&program.words);
            protect_inputs(slice::from_ref(&programs), command.iter().chain(&header.setup), None);
            system::write_program(path, |out| out.write_all(text.as_bytes()))?
        }
        Ok(_) => {}
        Err(limit) => findings.push(limit.into()),
    }
    Ok(judge.report(&findings)?)
}

/// The header must ask for them, or the baseline fails after its wait in the queue.
fn nodes_of_own_line(request: &Request, program: &Program) -> Option<u32> {
    let line = [program.own_line.clone()?.0, texts(&program.words)].concat();
    let mut options = JobOptions { site: request.options.site.clone(), ..JobOptions::default() };
    options.node.topology.clone_from(&request.options.node.topology);
    options.node.partition.clone_from(&request.options.node.partition);
    let checker = Checker {
        planner: &request.planner,
        options: &options,
        mpis: &[],
        slurms: &[],
        environment: &Environment::new(),
        preflight: &Preflight::new(&RealSystem, Some(false)),
        ignored: &[],
        is_strict: false,
    };
    let checked = check(&checker, &Input::command(&RealSystem, &line).ok()?).ok()?;
    checked.launches.iter().filter_map(|it| Some(it.subject.as_ref()?.plan()?.node_count())).max()
}

/// For the job's start, and for the report at its end.
fn margin(seconds: u64) -> u64 {
    (seconds / 20).clamp(15, 300)
}

fn time_for(budget: u64) -> TimeLimit {
    TimeLimit::Minutes((budget + margin(budget)).div_ceil(60))
}

fn budget_for(time: TimeLimit) -> Option<Seconds> {
    let TimeLimit::Minutes(minutes) = time else { return None };
    Some(Seconds(Some(minutes * 60 - margin(minutes * 60))))
}

/// The same call without `--script` and the header, up to the program.
fn words(args: &Args, budget: Option<Seconds>) -> Result<Vec<String>, Error> {
    let text = |path: &Path| path.display().to_string();
    let format = match args.format {
        Format::Table => None,
        Format::Json => Some("json".to_owned()),
        Format::Html => Some("html".to_owned()),
    };
    let values = [
        ("--budget", budget.map(|it| it.to_string())),
        ("--timeout", args.timeout.map(|it| it.to_string())),
        ("--metric", args.metric.as_ref().map(Metric::pattern).map(str::to_owned)),
        ("--baseline", args.baseline.as_ref().map(|it| it.text())),
        ("--prepare", args.prepare.clone()),
        ("--results", (args.results != Path::new(RESULTS)).then(|| text(&args.results))),
        ("--save", args.save.as_deref().map(text)),
        ("--format", format),
    ];
    let mut words = vec![text(&std::env::current_exe()?), "tune".into()];
    words.extend(args.job.words_with(JobOptions::default()));
    for (flag, value) in values.into_iter().filter_map(|(flag, value)| Some((flag, value?))) {
        match value.starts_with('-') {
            true => words.push(format!("{flag}={value}")),
            false => words.extend([flag.into(), value]),
        }
    }
    words.extend(args.maximize.then(|| "--maximize".into()));
    words.extend(args.strictness.words());
    Ok(words)
}
