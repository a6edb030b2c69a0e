//! A tuning on the nodes that are at hand.

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use itertools::Itertools;
use rankplan_launchers::NamedLauncher;
use rankplan_model::hostlist::Host;
use rankplan_model::job::{Flags, JobOptions, Options};
use rankplan_model::prose::count;
use rankplan_render::one_line;
use rankplan_tuning::{BASELINE, Candidate, Entrant, Metric};
use serde_json::{Value, json};

use super::args::Args;
use super::field::{Field, Gatherer};
use super::program::{Program, texts};
use super::report::Reporter;
use crate::cli::error::Error;
use crate::cli::job::Request;
use crate::cli::judge::Judge;
use crate::cli::output;
use crate::cli::prepare::Preparer;
use crate::run::{Launch, OnMismatch, Supervisor};
use crate::system;
use crate::tune::own_line::OwnLine;
use crate::tune::{Contender, Input, Journal, Limits, Runner, Start, TuneError};

pub fn tune(args: &Args, start: Instant) -> Result<ExitCode, Error> {
    let mut request = args.job.read_files()?;
    let (judge, program) = (args.strictness.judge(&request.planner), Program::of(args, &request)?);
    let own = program.own_line.as_ref().map(|line| observe(line, &request)).transpose()?;
    let (own, implied) = own.unzip();
    let implied = implied.unwrap_or_default();
    request.options.fill_from(implied.clone());
    let field = gather(&mut request, &program, &judge)?;
    judge.report(&field.findings())?;
    if field.entries.is_empty() {
        return Ok(ExitCode::FAILURE);
    }

    let launches = field
        .entries
        .iter()
        .filter_map(|entry| entry.prepared.launch(&request.planner, OnMismatch::Stop, &judge).0);
    let launches = launches.collect_vec();
    if launches.iter().any(Launch::is_allocated) {
        return Err(TuneError::NoAllocation.into());
    }
    let has_other_hosts = launches.iter().any(Launch::has_other_hosts);
    let own_start = program.own_line.iter().map(Start::Own);
    let starts = own_start.chain(launches.into_iter().map(|it| Start::Planned(Box::new(it))));
    let candidates = own.into_iter().chain(field.entries.iter().map(|it| it.candidate.clone()));
    let candidates = candidates.collect_vec();
    let contenders = candidates.iter().zip(starts).map(|(candidate, start)| Contender {
        candidate,
        start,
        program: program.filled(candidate),
        preparation: program.filled_preparation(candidate),
    });
    let entrants =
        candidates.iter().map(|it| Entrant { candidate: it.number, variation_of: it.variation_of });

    let identity = identity(args, &request.options, &candidates);
    let input = Input::keep().map_err(TuneError::Input)?;
    let opened = Journal::open(&args.results, identity, &input, args.fresh)?;
    let folder = opened.journal.folder.clone();
    let layouts = count(candidates.iter().filter(|it| it.variation_of.is_none()).count(), "layout");
    let news = match (opened.history.0.len(), opened.changed) {
        (_, Some(file)) => format!("{file} has changed, so the tuning of {layouts} starts anew"),
        (0, _) => format!("Tuning {layouts}"),
        (runs, _) => format!("Resuming the tuning of {layouts} after {}", count(runs, "run")),
    };
    output::aside(&one_line(&format!("{news}, in {}", folder.display())))?;

    let budget = args.budget.and_then(|it| it.0).map(Duration::from_secs);
    let mut runner = Runner {
        contenders: &contenders.collect_vec(),
        metric: args.metric.as_ref(),
        goal: args.goal(),
        limits: Limits {
            deadline: budget.and_then(|budget| start.checked_add(budget)),
            seconds: args.timeout.map(|it| it.0.map_or(f64::INFINITY, |seconds| seconds as f64)),
        },
        input,
        journal: opened.journal,
        supervisor: Supervisor::new(has_other_hosts)
            .map_err(|cause| TuneError::Start { name: "the tuning".into(), cause })?,
        note: None,
    };
    let (entrants, seed) = (entrants.collect_vec(), fastrand::u64(..));
    let tuned = rankplan_tuning::tune(&mut runner, &entrants, args.goal(), opened.history, seed)?;
    judge.report(runner.note.as_slice())?;
    let reporter = Reporter {
        args,
        program: &program,
        implied,
        field: &field,
        candidates: &candidates,
        site: request.planner.site.as_ref(),
        judge: &judge,
        interruption: runner.interruption(),
    };
    reporter.conclude(&tuned, &mut runner.journal)
}

fn gather(request: &mut Request, program: &Program, judge: &Judge) -> Result<Field, Error> {
    let preparer = Preparer::new(false).doubting_inputs(program.rewrites_inputs());
    let vet = &|request: &mut Request, words: &[OsString]| {
        let mut prepared = preparer.prepare(request, words, judge)?;
        let (launch, findings) = prepared.launch(&request.planner, OnMismatch::Stop, judge);
        let can_start = launch.map(drop).is_some();
        if !can_start {
            prepared.findings = findings;
        }
        Ok((prepared, can_start))
    };
    Gatherer { request, program, judge, vet }.gather()
}

/// The baseline that `line` is, and what the other candidates take from it where the job is silent:
/// its nodes, and its mpirun, since another launcher may not suit the program.
fn observe(line: &OwnLine, request: &Request) -> Result<(Candidate, JobOptions), Error> {
    let (allocation, JobOptions { node, launch, .. }) =
        (request.planner.allocation.as_ref(), &request.options);
    if allocation.is_none() && line.would_queue() {
        return Err(TuneError::NoAllocation.into());
    }
    let (census, mut implied) = (line.census()?, JobOptions::default());
    let (hosts, counts): (Vec<_>, Vec<_>) = census.hosts.into_iter().unzip();
    let is_here = |name: &String| name.parse::<Host>().is_ok_and(|it| system::is_this_host(&it));
    if node.nodes.is_none() && !node.lists_hosts() && request.saved.is_none() {
        match allocation {
            Some(all) if hosts.len() < all.hosts.len() => {
                implied.node.nodes = Some(hosts.len() as u32)
            }
            None if !hosts.iter().all(is_here) => implied.node.nodelist = Some(hosts.join(",")),
            _ => {}
        }
    }
    if launch.launcher.is_none() && launch.launcher_path.is_none() && launch.mpi.is_none() {
        match line.mpirun() {
            Some("mpirun") => {
                implied.launch.launcher = allocation.map(|_| NamedLauncher::Mpirun.into())
            }
            other => implied.launch.launcher_path = other.map(Into::into),
        }
    }
    let (ranks_per_node, threads) = (counts.iter().copied().max().unwrap_or(0), census.threads);
    let baseline = Candidate {
        number: BASELINE,
        idea: line.text(),
        layout: format!("{ranks_per_node} x {}", count(threads, "thread")),
        ranks: counts.iter().sum(),
        nodes: hosts.len() as u32,
        ranks_per_node,
        threads,
        ..Candidate::default()
    };
    Ok((baseline, implied))
}

/// What makes two calls the same tuning. The hosts are left out, so that another job can go on.
fn identity(args: &Args, options: &JobOptions, candidates: &[Candidate]) -> Value {
    let mut options = options.clone();
    (options.node.nodelist, options.node.hostfile) = (None, None);
    json!({
        "directory": std::env::current_dir().ok().map(|it| it.display().to_string()),
        "job": options.to_words(),
        "program": texts(&args.command),
        "prepare": args.prepare,
        "metric": args.metric.as_ref().map(Metric::pattern),
        "goal": args.goal(),
        "candidates": candidates,
    })
}
