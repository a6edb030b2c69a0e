//! `--list`: the candidates, for a job to come.

use std::ffi::OsString;
use std::process::ExitCode;

use itertools::Itertools;
use rankplan_model::finding::Finding;
use rankplan_model::prose::count;
use rankplan_render::document::Part;
use rankplan_render::html::{self, Page};
use rankplan_render::rows;
use rankplan_render::tuning::{self as render, Refused};
use rankplan_tuning::{Candidate, Standing};
use serde::Serialize;

use super::args::{Args, Format};
use super::field::{Field, Gatherer};
use super::program::{Program, texts};
use crate::cli::error::Error;
use crate::cli::job::Request;
use crate::cli::judge::Judge;
use crate::cli::output;
use crate::cli::prepare::{Prepared, Preparer};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Listing<'a> {
    /// Null if no candidate can run.
    baseline: Option<Standing>,
    candidates: Vec<Standing>,
    refused: &'a [Refused],
    findings: &'a [Finding],
}

pub fn show(args: &Args) -> Result<ExitCode, Error> {
    let mut request = args.job.read()?;
    let (judge, program) = (args.strictness.judge(&request.planner), Program::of(args, &request)?);
    let field = match request.planner.allocation {
        Some(_) => on_grant(&mut request, &program, &judge)?,
        None => on_machine(&mut request, &program, &judge)?,
    };
    let own = program.own_line.iter().map(|it| Candidate { idea: it.text(), ..Default::default() });
    let candidates = own.chain(field.entries.iter().map(|it| it.candidate.clone())).collect_vec();
    let raised = field.findings();
    let findings = judge.grade(&raised).findings;
    let plan = field.entries.first().and_then(|it| it.prepared.subject.plan());
    let title = plan.map_or("No layout can run".to_owned(), |plan| {
        let layouts = candidates.iter().filter(|it| it.variation_of.is_none()).count();
        let (nodes, machine) = (count(plan.node_count(), "node"), &plan.machines[0].name);
        format!("{} on {nodes} of {machine}", count(layouts, "layout"))
    });
    let mut parts = vec![Part::Heading(title.clone())];
    parts.extend(plan.map(|_| render::listing(&candidates, &field.refused)).unwrap_or_default());
    match args.format {
        Format::Table => {
            output::report(&parts)?;
            output::findings_as_data(&findings)?;
        }
        Format::Json => {
            let candidates = candidates.into_iter().map_into().collect_vec();
            let (baseline, refused) = (candidates.first().cloned(), &field.refused);
            let listing = Listing { baseline, candidates, refused, findings: &findings };
            output::data(|out| rows::write_json(&listing, out))?
        }
        Format::Html => {
            let page =
                Page { title, verdict: None, parts: &parts, findings: &findings, launches: &[] };
            output::data(|out| html::write(&page, out))?
        }
    }
    Ok(if plan.is_some() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The job may have only a part of its nodes.
fn on_grant(request: &mut Request, program: &Program, judge: &Judge) -> Result<Field, Error> {
    let preparer = Preparer::new(true).doubting_inputs(program.rewrites_inputs());
    let vet = &|request: &mut Request, words: &[OsString]| {
        let prepared = preparer.prepare(request, words, judge)?;
        let can_start = prepared.ready.is_some();
        Ok((prepared, can_start))
    };
    Gatherer { request, program, judge, vet }.gather()
}

pub fn on_machine(request: &mut Request, program: &Program, judge: &Judge) -> Result<Field, Error> {
    let vet = &|request: &mut Request, words: &[OsString]| {
        let takeover = request.read_programs(&texts(words), None);
        let subject = request.plan()?;
        let mut findings = request.planner.findings(&subject);
        findings.extend(takeover.findings(subject.plan()));
        findings.retain(|it| !program.rewrites_inputs() || it.file().is_none());
        let can_start = subject.plan().is_some() && judge.passes(&findings);
        Ok((Prepared { subject, findings, ready: None }, can_start))
    };
    Gatherer { request, program, judge, vet }.gather()
}
