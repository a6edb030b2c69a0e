use std::path::PathBuf;
use std::process::ExitCode;

use rankplan_model::finding::{Finding, Graded};
use rankplan_model::job::Sharding;
use rankplan_model::plan::SavedPlan;
use rankplan_model::release::{Library, Mpi};
use rankplan_planner::Subject;
use rankplan_planner::order::Comparison;
use rankplan_render::document::Part;
use rankplan_render::html::{self, Page};
use rankplan_render::launch::LaunchSummary;
use rankplan_render::plan::SpareCpus;
use rankplan_render::splits::{self, Summary};
use rankplan_render::work::{Memory, Work};
use rankplan_render::{self as render, rows, svg, verdict};
use serde::Serialize;

use super::error::Error;
use super::job::JobArgs;
use super::judge::Strictness;
use super::launch_lines;
use super::output::{self, ReportFormat as Format};
use crate::system;

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,

    /// Keep the plan in this file, for --plan; - writes it in place of the report
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    save: Option<PathBuf>,

    /// How to write the plan
    #[arg(long, value_enum, default_value_t, ignore_case = true, help_heading = "Output")]
    format: Format,

    #[command(flatten)]
    strictness: Strictness,

    /// The program and its arguments, if it is a known application whose own rules should apply
    #[arg(last = true, value_name = "PROGRAM")]
    command: Vec<String>,
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let mut request = args.job.read()?;
    let takeover = request.read_programs(&args.command, None);
    let shows_launch = matches!(args.format, Format::Html);
    let subject = if shows_launch { request.plan_for_launch() } else { request.plan() }?;
    let site = request.planner.site.as_ref();
    let mut raised =
        [request.planner.findings(&subject), takeover.findings(subject.plan())].concat();
    raised.extend(launch_lines::drawback(&subject, site));
    let judge = args.strictness.judge(&request.planner);
    let Graded { findings, silenced } = judge.grade(&raised);
    if let Some(path) = &args.save {
        let saved = subject.to_saved().map(|saved| saved.at(site));
        saved.map(|saved| system::write_file(path, |out| saved.write(out))).transpose()?;
        if system::is_standard_output(path) {
            return Ok(judge.report(&raised)?);
        }
    }
    let can_start = args.strictness.passes(&findings);
    let launch = || can_start.then(|| launch_lines::summary(&subject, site)).flatten();
    match args.format {
        Format::Table => {
            if subject.plan().is_some() {
                let mut parts = illustrated(&subject);
                parts.extend(launch().map(|launch| launch.parts()).unwrap_or_default());
                parts.extend((!findings.is_empty()).then_some(Part::Gap));
                output::report(&parts)?;
            }
            output::findings_as_data(&findings)?;
            output::lines(Vec::from_iter(verdict::of_silenced(&silenced)))?;
        }
        Format::Json => {
            let mut report = Report { silenced, ..Report::of(Some(&subject), &findings) };
            report.plan = report.plan.map(|saved| saved.at(site));
            let report = ReportWithLaunch { launch: launch(), report };
            output::data(|out| rows::write_json(&report, out))?
        }
        Format::Csv => {
            output::data(|out| rows::write_bindings(subject.plan(), out))?;
            judge.report(&raised)?;
        }
        Format::Svg => {
            output::data(|out| svg::write(&illustrated(&subject), out))?;
            judge.report(&raised)?;
        }
        Format::Html => {
            let page = Page {
                title: title(&subject),
                verdict: Some(&verdict::line(&findings, &silenced, &[])),
                parts: &illustrated(&subject),
                findings: &findings,
                launches: &if can_start {
                    launch_lines::for_page(&subject, site)
                } else {
                    Vec::new()
                },
            };
            output::data(|out| html::write(&page, out))?;
        }
    }
    Ok(args.strictness.status(&findings))
}

/// The JSON form. With a plan, it is also a saved plan.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ReportWithLaunch<'a> {
    #[serde(flatten)]
    report: Report<'a>,
    /// Absent for a job that cannot start.
    #[serde(skip_serializing_if = "Option::is_none")]
    launch: Option<LaunchSummary>,
}

/// What `plan` and `check` both say of a job.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Report<'a> {
    findings: &'a [Finding],
    /// The findings that `--ignore` or the site keeps out of `findings`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    silenced: Vec<Finding>,
    #[serde(flatten)]
    totals: Option<Totals>,
    splits: Vec<Summary>,
    #[serde(flatten)]
    work: Work,
    /// Where the traffic of `--grid` or `--traffic` goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    traffic: Option<Comparison>,
    #[serde(flatten)]
    plan: Option<SavedPlan>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Totals {
    /// Of all copies together.
    rank_count: u32,
    /// Absent unless there are several copies.
    #[serde(skip_serializing_if = "Option::is_none")]
    ranks_per_copy: Option<u32>,
    node_count: u32,
    /// Absent where `check` does not know the binding.
    #[serde(skip_serializing_if = "Option::is_none")]
    usable_cores: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    idle_cores: Option<u64>,
}

impl<'a> Report<'a> {
    pub fn of(subject: Option<&Subject>, findings: &'a [Finding]) -> Self {
        let totals = subject.and_then(Subject::plan).map(|plan| {
            let (usable_cores, idle_cores) = plan.usable_and_idle_cores();
            Totals {
                rank_count: plan.rank_count(),
                ranks_per_copy: (plan.copies > 1).then(|| plan.ranks_per_copy()),
                node_count: plan.node_count(),
                usable_cores: Some(usable_cores),
                idle_cores: Some(idle_cores),
            }
        });
        let splits = subject.map(split_summaries).unwrap_or_default();
        Self {
            findings,
            silenced: Vec::new(),
            totals,
            splits,
            work: subject.map(work).unwrap_or_default(),
            traffic: subject.and_then(Subject::compare_traffic),
            plan: subject.and_then(Subject::to_saved),
        }
    }

    /// What is left if only each rank's node is known.
    pub fn without_binding(self) -> Self {
        let totals = self.totals.map(|it| Totals { usable_cores: None, idle_cores: None, ..it });
        Self { totals, splits: Vec::new(), plan: None, ..self }
    }
}

fn title(subject: &Subject) -> String {
    subject.plan().map_or("The job does not fit".to_owned(), render::plan::title)
}

/// The whole report. Without a plan, it shows the machines that the job did not fit.
fn illustrated(subject: &Subject) -> Vec<Part<'_>> {
    let body = match subject.plan() {
        Some(_) => parts(subject),
        None => subject.machines.iter().flat_map(|m| render::topology::outline(m)).collect(),
    };
    [Part::Heading(title(subject))].into_iter().chain(body).collect()
}

/// The binding map and what follows from it, if there is a plan.
fn parts(subject: &Subject) -> Vec<Part<'_>> {
    let Some(plan) = subject.plan() else { return Vec::new() };
    let mut parts = render::plan::parts(plan, &subject.hosts, SpareCpus::Reserved);
    parts.extend(splits::parts(&split_summaries(subject)));
    parts.extend(work(subject).parts(plan.ranks_per_copy()));
    parts.extend(traffic(subject));
    parts
}

pub fn traffic(subject: &Subject) -> Vec<Part<'static>> {
    let both = subject.compare_traffic().zip(subject.plan());
    both.map(|(comparison, plan)| render::traffic::parts(&comparison, plan)).unwrap_or_default()
}

pub fn work(subject: &Subject) -> Work {
    let memory = subject.memory().map(|(needs, loads)| Memory { needs, loads });
    Work { memory, ..subject.in_one_world(work_of_world) }
}

fn work_of_world(subject: &Subject) -> Work {
    let options = &subject.job.work;
    let mut groups = subject.parallel().map(|parallel| parallel.axes(options)).unwrap_or_default();
    // Plain data parallelism has no groups worth showing.
    groups.truncate(if groups.iter().all(|axis| axis.name == "data") { 0 } else { usize::MAX });
    Work {
        batch: subject.batch().map(|(_, batch)| batch),
        epoch: subject.epoch(),
        groups,
        shards: [Sharding::Global, Sharding::Local]
            .into_iter()
            .filter_map(|mode| subject.shards(mode))
            .collect(),
        chosen_sharding: options.sharding,
        memory: None,
    }
}

/// Unless the MPI is named or matters, showing both families saves asking the one on PATH.
pub fn split_summaries(subject: &Subject) -> Vec<Summary> {
    let split = subject.job.options.work.split;
    let mut stacks = if subject.job.mpi.is_some() || split.is_some() {
        vec![(subject.stack().title(), subject.stack())]
    } else {
        let families = [Library::OpenMpi, Library::Mpich];
        families
            .map(|library| (library.to_string(), subject.stack_with(Mpi::newest(library))))
            .to_vec()
    };
    stacks.retain(|&(_, stack)| !subject.is_scattered_under(stack));
    let of_world = |world: &Subject| Some(splits::summaries(world.plan()?, split, &stacks));
    subject.in_one_world(of_world).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use clap::{Args as _, FromArgMatches};

    use super::*;

    #[test]
    fn the_pictures_in_the_manual_are_current() {
        for (name, job) in [
            ("genoa-3-3-2", "plan --topology genoa-2x24 --map l3:3/3/2"),
            ("frontier", "plan --topology frontier --gpus-per-rank 1"),
        ] {
            let command = Args::augment_args(clap::Command::new("plan"));
            let args = Args::from_arg_matches(&command.get_matches_from(job.split(' '))).unwrap();
            let (mut request, mut picture) = (args.job.read().unwrap(), Vec::new());
            request.planner.allocation = None;
            svg::write(&illustrated(&request.plan().unwrap()), &mut picture).unwrap();
            let path = format!("docs/pictures/{name}.svg");
            rankplan_testing::assert_generated(&path, str::from_utf8(&picture).unwrap());
        }
    }
}
