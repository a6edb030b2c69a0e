//! The end of a tuning: its reports, its saved plan and its exit status.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::ExitCode;
use std::rc::Rc;

use itertools::Itertools;
use libc::c_int;
use rankplan_model::finding::{Finding, Severity};
use rankplan_model::job::{JobOptions, Options, Site};
use rankplan_model::plan::{Machine, SavedPlan};
use rankplan_model::quoting;
use rankplan_planner::Subject;
use rankplan_render::document::Part;
use rankplan_render::html::{self, Page};
use rankplan_render::launch::LaunchSummary;
use rankplan_render::tuning::{self as render, Refused};
use rankplan_render::{one_line, rows};
use rankplan_tuning::{BASELINE, Candidate, Conclusion, End, Tuned};
use serde::Serialize;

use super::args::{Args, Format};
use super::field::{Entry, Field};
use super::program::{Program, texts};
use crate::cli::error::{Error, complain};
use crate::cli::judge::Judge;
use crate::cli::{launch_lines, output};
use crate::run::Failure;
use crate::system;
use crate::tune::{Input, Journal};

/// Of the log of a baseline that fails.
const LINES_SHOWN: usize = 12;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Report<'a> {
    #[serde(flatten)]
    conclusion: Conclusion,
    refused: &'a [Refused],
    /// The warnings about the best candidate.
    findings: Vec<Finding>,
    /// For a shell. It runs the best candidate as it was timed.
    command: String,
    /// The same without rankplan. Null for the user's own line, and where no script could be written.
    launch: Option<LaunchSummary>,
    /// The file with the saved plan of the best candidate. Null for the user's own line.
    plan: Option<String>,
    /// The folder with the logs.
    results: String,
}

pub struct Reporter<'a> {
    pub args: &'a Args,
    pub program: &'a Program,
    /// What the candidates took from the user's own line.
    pub implied: JobOptions,
    pub field: &'a Field,
    pub candidates: &'a [Candidate],
    pub site: Option<&'a Site>,
    pub judge: &'a Judge<'a>,
    pub interruption: Option<c_int>,
}

impl Reporter<'_> {
    pub fn conclude(&self, tuned: &Tuned, journal: &mut Journal) -> Result<ExitCode, Error> {
        let folder = journal.folder.clone();
        let best = self.field.entries.iter().find(|it| it.candidate.number == tuned.best());
        let saved = best.and_then(|it| saved_plan(&it.prepared.subject)).map(|it| it.at(self.site));
        let (kept, failure) = (folder.join("plan.json"), self.failure(tuned, &folder));
        let asked = self.args.save.as_ref().filter(|_| failure.is_none());
        let plan = saved.as_ref().map(|_| asked.unwrap_or(&kept).display().to_string());
        let report = self.report(tuned, best, plan, &folder);

        saved.iter().try_for_each(|saved| system::write_file(&kept, |out| saved.write(out)))?;
        system::write_file(&folder.join("report.json"), |out| rows::write_json(&report, out))?;
        system::write_file(&folder.join("report.html"), |out| self.page(&report, out))?;
        if tuned.end == End::Finished {
            journal.finish()?;
        }
        match self.args.format {
            _ if asked.is_some_and(|path| system::is_standard_output(path)) => {}
            Format::Json => output::data(|out| rows::write_json(&report, out))?,
            Format::Html => output::data(|out| self.page(&report, out))?,
            Format::Table if report.conclusion.runs.iter().all(|it| it.value().is_none()) => {}
            Format::Table => self.print(&report)?,
        }
        match asked.map(|path| (path, saved)) {
            Some((path, Some(saved))) => system::write_file(path, |out| saved.write(out))?,
            Some((_, None)) => output::aside("No plan is saved, since your own line stays.")?,
            None => {}
        }
        Ok(failure.inspect(|(message, _)| complain(message)).map_or(0, |(_, status)| status).into())
    }

    /// A message, and the exit status.
    fn failure(&self, tuned: &Tuned, folder: &Path) -> Option<(String, u8)> {
        let last = tuned.history.of(BASELINE).filter(|run| run.value().is_none()).last();
        match (tuned.end, self.interruption.map(Failure::Interrupted)) {
            (End::Finished, _) => None,
            (_, Some(failure)) => {
                Some((format!("{failure}; the same command goes on"), failure.exit_status()))
            }
            (End::BaselineFailed, _) => {
                let trouble = last
                    .map(|run| render::trouble(run, folder) + &last_lines(&folder.join(&run.log)));
                let trouble = trouble.unwrap_or_default();
                Some((
                    format!("the baseline does not run, so nothing can be compared: {trouble}"),
                    1,
                ))
            }
            (End::Paused, _) => tuned.history.0.iter().all(|it| it.value().is_none()).then(|| {
                let message =
                    "the budget ended before the first run did; give the program less work";
                (format!("{message}, or see its log in {}", folder.display()), 1)
            }),
        }
    }

    fn report(
        &self,
        tuned: &Tuned,
        best: Option<&Entry>,
        plan: Option<String>,
        folder: &Path,
    ) -> Report<'_> {
        let program = texts(&self.program.filled(&self.candidates[tuned.best()]));
        let starter = match best {
            Some(Entry { flags, .. }) => {
                let flags = flags.clone().or(self.implied.clone());
                let (job, own) = (self.args.job.words_with(flags), ["rankplan", "run"]);
                let words = own.map(str::to_owned).into_iter().chain(job);
                words.chain(self.args.strictness.words()).chain(["--".into()]).collect()
            }
            None => self.program.own_line.clone().map(|line| line.0).unwrap_or_default(),
        };
        let command = quoting::join(starter.iter().chain(&program));
        let mut findings = best.map(|it| self.judge.grade(&it.prepared.findings).findings);
        // Their fixes would lead away from what was measured.
        findings.iter_mut().flatten().for_each(|finding| finding.fixes.clear());
        Report {
            conclusion: tuned.conclusion(self.candidates),
            refused: &self.field.refused,
            findings: findings
                .into_iter()
                .flatten()
                .filter(|it| it.severity > Severity::Note)
                .collect(),
            command: [command].into_iter().chain(Input::redirection()).join(" "),
            launch: best.and_then(|it| launch_lines::summary(&it.prepared.subject, self.site)),
            plan,
            results: folder.display().to_string(),
        }
    }

    fn ranking<'a>(&self, report: &Report) -> Vec<Part<'a>> {
        render::ranking(&report.conclusion, report.refused, Path::new(&report.results))
    }

    fn next_steps<'a>(&self, report: &Report) -> Vec<Part<'a>> {
        let Report { conclusion, command, launch, plan, results, .. } = report;
        let line = |text: &str| Part::Line(one_line(text));
        let doubt = render::doubt(conclusion, Path::new(results));
        let mut parts = Vec::from_iter(doubt.as_deref().map(line));
        if !conclusion.finished {
            parts.push(line("The tuning is not finished. The same command goes on from here."));
        }
        parts.push(line(&format!("Each run's output and report.html are in {results}.")));
        let best = match conclusion.best.candidate.number {
            BASELINE => "the baseline".to_owned(),
            number => format!("#{number}"),
        };
        parts.extend([
            Part::Gap,
            line(&format!("To run {best}:")),
            Part::Code(vec![command.clone()]),
        ]);
        parts.extend(launch.iter().flat_map(LaunchSummary::parts));
        if let Some(plan) = plan {
            let command = format!("rankplan script --plan {} --into job.sh", quoting::quote(plan));
            let caption = line("To give it to a script of yours:");
            parts.extend([Part::Gap, caption, Part::Code(vec![command])]);
        }
        parts
    }

    fn print(&self, report: &Report) -> io::Result<()> {
        let verdict = [Part::Gap, Part::Line(render::verdict(&report.conclusion))];
        let parts = [Part::Gap].into_iter().chain(self.ranking(report)).chain(verdict);
        output::report(&Vec::from_iter(parts))?;
        output::findings_as_data(&report.findings)?;
        output::report(&self.next_steps(report))
    }

    fn page(&self, report: &Report, out: &mut dyn Write) -> io::Result<()> {
        let mut parts = self.ranking(report);
        parts.push(Part::Heading("What next".into()));
        parts.extend(self.next_steps(report));
        let name = self.program.words.first().map(Path::new).and_then(Path::file_name);
        let page = Page {
            title: format!("Tuning of {}", name.unwrap_or_default().display()),
            verdict: Some(&render::verdict(&report.conclusion)),
            parts: &parts,
            findings: &report.findings,
            launches: &[],
        };
        html::write(&page, out)
    }
}

/// It will be read on a login node, so "this host" becomes the node that it was measured on.
fn saved_plan(subject: &Subject) -> Option<SavedPlan> {
    let mut saved = subject.to_saved()?;
    if let Some(host) = subject.hosts.first().filter(|_| subject.job.hosts_are_allocated) {
        let here = saved.plan.machines.iter_mut().filter(|it| it.name == Machine::THIS_HOST);
        here.for_each(|machine| Rc::make_mut(machine).name = host.to_string());
    }
    Some(saved)
}

/// Each starts a line of its own.
fn last_lines(log: &Path) -> String {
    let lines = File::open(log).into_iter().flat_map(|log| BufReader::new(log).split(b'\n'));
    let lines = lines.map_while(Result::ok).filter(|it| it.iter().any(u8::is_ascii_alphanumeric));
    lines
        .tail(LINES_SHOWN)
        .map(|line| format!("\n  {}", String::from_utf8_lossy(&line).trim_end()))
        .collect()
}
