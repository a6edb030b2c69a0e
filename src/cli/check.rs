use std::path::PathBuf;
use std::process::ExitCode;

use rankplan_check::{Checked, CheckedLine, Checker, Input, Preflight};
use rankplan_launchers::{NamedLauncher, slurm};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::Finding;
use rankplan_model::job::{JobOptions, LaunchOptions, MAX_NODES, NodeOptions, WorkOptions};
use rankplan_model::plan::Plan;
use rankplan_model::release::{Mpi, SlurmVersion};
use rankplan_planner::{Planner, SlurmAnswer, Subject};
use rankplan_render::document::Part;
use rankplan_render::html::{self, Page};
use rankplan_render::plan::SpareCpus;
use rankplan_render::{self as render, rows, svg};
use serde::Serialize;

use super::error::Error;
use super::output::{self, ReportFormat as Format, Strictness};
use super::plan;
use super::threads::Threads;
use crate::flags::{AsFlags, registered};
use crate::system::RealSystem;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// A job script or an Open MPI rankfile, or -
    #[arg(required_unless_present = "command", conflicts_with = "command")]
    file: Option<PathBuf>,

    /// A launcher's command line, or sbatch with its script
    #[arg(last = true)]
    command: Vec<String>,

    /// An hwloc XML file, a built-in machine or an hwloc synthetic string [default: the site's, else this host]
    #[arg(long, value_name = "SOURCE", help_heading = "Surroundings")]
    topology: Option<String>,

    /// A site profile or a built-in centre [default: that of a built-in --topology, else $RANKPLAN_SITE]
    #[arg(long, value_name = "SITE", help_heading = "Surroundings")]
    site: Option<PathBuf>,

    /// The partition, where the input names none
    #[arg(short, long, value_name = "NAME", help_heading = "Surroundings")]
    partition: Option<String>,

    /// The only OS CPUs that a cgroup grants
    #[arg(long, value_name = "LIST", help_heading = "Surroundings")]
    allowed_cpus: Option<CpuSet>,

    /// The nodes of the allocation, for input that has no header
    #[arg(short = 'N', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_NODES)))]
    #[arg(help_heading = "Surroundings")]
    nodes: Option<u32>,

    /// The hosts of that allocation, such as n[1-2] or a:4,b:4
    #[arg(
        short = 'w',
        long,
        value_name = "LIST",
        conflicts_with = "hostfile",
        help_heading = "Surroundings"
    )]
    nodelist: Option<String>,

    /// The same, from a file
    #[arg(long, value_name = "FILE", help_heading = "Surroundings")]
    hostfile: Option<PathBuf>,

    /// The MPI; twice to compare [default: the script's module, else the site's, else the one on PATH]
    #[arg(long, value_name = "NAME[@VERSION]", help_heading = "Surroundings")]
    mpi: Vec<Mpi>,

    #[arg(long, value_name = "VERSION", help_heading = "Surroundings")]
    #[arg(help = format!("Slurm's release; twice to compare [default: the site's, else {}]", slurm::USUAL))]
    slurm: Vec<SlurmVersion>,

    /// Whose mpiexec it is, where the line does not tell
    #[arg(long, ignore_case = true, value_parser = registered::<NamedLauncher>(NamedLauncher::choices()))]
    #[arg(help_heading = "Surroundings")]
    launcher: Option<NamedLauncher>,

    /// A variable that is set outside the input; repeat for each
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment, help_heading = "Surroundings")]
    env: Vec<(String, String)>,

    /// Look for the programs, libraries, modules and files on this host [default: if the site is the one at hand]
    #[arg(long, overrides_with = "no_preflight", help_heading = "Surroundings")]
    preflight: bool,

    /// Do not look for them
    #[arg(long, overrides_with = "preflight", help_heading = "Surroundings")]
    no_preflight: bool,

    #[command(flatten)]
    work: AsFlags<WorkOptions>,

    /// Report only the launch on this line
    #[arg(long, value_name = "N", help_heading = "Output")]
    line: Option<usize>,

    /// How to write the result
    #[arg(long, value_enum, default_value_t, ignore_case = true, help_heading = "Output")]
    format: Format,

    #[command(flatten)]
    strictness: Strictness,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or("expected NAME=VALUE")
}

/// Where the job is submitted from this very shell, its `SBATCH_` variables outrank the header.
fn sbatch_variables(planner: &Planner) -> impl Iterator<Item = (String, String)> + use<> {
    let is_submitted_here = matches!(planner.slurm_answer, SlurmAnswer::Heard { .. });
    let all = std::env::vars_os().filter(move |_| is_submitted_here);
    let all = all.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    all.filter(|(name, _)| name.starts_with("SBATCH_"))
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let input = match &args.file {
        Some(path) => Input::file(&RealSystem, path)?,
        None => Input::command(&RealSystem, &args.command)?,
    };
    let options = args.options();
    let mut planner = Planner::new(&RealSystem, &options)?;
    // The input is for a job to come, not for an allocation that happens to be around.
    planner.allocation = None;
    if !input.is_for_other_scheduler_than_slurm() {
        planner.ask_slurm(&options)?;
    }
    let wanted = (args.preflight || args.no_preflight).then_some(args.preflight);
    let preflight = Preflight::new(&RealSystem, wanted);
    let mut checked = args.check(&planner, &options, &input, &preflight);
    let passes = checked.as_ref().is_ok_and(|it| args.strictness.passes(&it.all_findings()));
    if !passes && planner.ask_slurm_again(&options)? {
        checked = args.check(&planner, &options, &input, &preflight);
    }
    let mut checked = checked?;
    if let Some(line) = args.line {
        checked.launches.retain(|launch| launch.line == Some(line));
        if checked.launches.is_empty() {
            return Err(Error::NoLaunchAt(line));
        }
    }

    let findings = checked.all_findings();
    let unexamined = &checked.all_unexamined();
    let verdict = &output::verdict(&findings, unexamined);
    match args.format {
        Format::Table => {
            output::report(&parts(&input, &checked))?;
            output::findings_as_data(&findings)?;
            output::data(|out| writeln!(out, "{verdict}"))?;
        }
        Format::Svg => {
            let mut parts = parts(&input, &checked);
            parts.push(Part::Line(verdict.to_owned()));
            output::data(|out| svg::write(&parts, out))?;
            output::findings_aside(&findings)?;
        }
        Format::Html => {
            let title = format!("Check of {}", input.name().unwrap_or("a command line"));
            let parts = &parts(&input, &checked);
            let page =
                Page { title, verdict: Some(verdict), parts, findings: &findings, launches: &[] };
            output::data(|out| html::write(&page, out))?;
        }
        Format::Json => {
            let launches = checked.launches.iter().map(LaunchReport::of).collect();
            output::data(|out| {
                rows::write_json(
                    &Report {
                        findings: &findings,
                        partial: checked.is_partial(),
                        unexamined,
                        launches,
                    },
                    out,
                )
            })?;
        }
        Format::Csv => {
            let plans: Vec<Plan> = checked.launches.iter().filter_map(listed_plan).collect();
            output::data(|out| rows::write_bindings(&plans, out))?;
            output::findings_aside(&findings)?;
        }
    }
    Ok(args.strictness.status(&findings))
}

impl Args {
    fn check(
        &self,
        planner: &Planner,
        options: &JobOptions,
        input: &Input,
        preflight: &Preflight,
    ) -> Result<Checked, Error> {
        let environment = sbatch_variables(planner).chain(self.env.iter().cloned());
        let environment = &environment.map(|(name, value)| (name, value.as_str().into())).collect();
        let checker = Checker {
            planner,
            options,
            mpis: &self.mpi,
            slurms: &self.slurm,
            environment,
            preflight,
        };
        Ok(rankplan_check::check(&checker, input)?)
    }

    fn options(&self) -> JobOptions {
        let node = NodeOptions {
            topology: self.topology.clone(),
            partition: self.partition.clone(),
            allowed_cpus: self.allowed_cpus.clone(),
            nodes: self.nodes,
            nodelist: self.nodelist.clone(),
            hostfile: self.hostfile.clone(),
            ..NodeOptions::default()
        };
        let launch =
            LaunchOptions { launcher: self.launcher.map(Into::into), ..LaunchOptions::default() };
        JobOptions {
            node,
            launch,
            site: self.site.clone(),
            work: self.work.0.clone(),
            ..JobOptions::default()
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Report<'a> {
    findings: &'a [Finding],
    /// Some of the input could not be followed.
    partial: bool,
    /// What was not looked at, and could still stop the job.
    unexamined: &'a [String],
    launches: Vec<LaunchReport<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct LaunchReport<'a> {
    line: Option<usize>,
    command: &'a str,
    release: String,
    /// Of the ranks whose threads are known.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    threads: Vec<Threads>,
    #[serde(flatten)]
    plan: plan::Report<'a>,
}

impl<'a> LaunchReport<'a> {
    fn of(launch: &'a CheckedLine) -> Self {
        let plan = plan::Report::of(launch.subject.as_ref(), &launch.findings);
        let plan = if launch.is_binding_unknown { plan.without_binding() } else { plan };
        let threads = launch.subject.as_ref().map(Threads::of).unwrap_or_default();
        Self {
            threads,
            line: launch.line,
            command: &launch.command,
            release: launch.release_name(),
            plan,
        }
    }
}

/// Ranks whose CPUs are not known have none.
fn listed_plan(launch: &CheckedLine) -> Option<Plan> {
    let mut plan = launch.subject.as_ref()?.plan()?.clone();
    let ranks = plan.layouts.iter_mut().flat_map(|layout| &mut layout.ranks);
    ranks.filter(|_| launch.is_binding_unknown).for_each(|rank| rank.cpus = CpuSet::default());
    Some(plan)
}

fn parts<'a>(input: &Input, checked: &'a Checked) -> Vec<Part<'a>> {
    let (mut shown, mut parts): (Vec<&Subject>, _) = (Vec::new(), Vec::new());
    for launch in &checked.launches {
        let Some(subject) = &launch.subject else { continue };
        let place = input.name().zip(launch.line);
        let place: String =
            place.map(|(name, line)| format!("{name}:{line}: ")).unwrap_or_default();
        let command = launch.command.lines().next().unwrap_or_default();
        parts.push(Part::Command(format!("{place}{command}")));
        let heading = |text: &str| Part::Heading(format!("On {}: {text}", launch.release_name()));
        match subject.plan() {
            None => parts.push(heading("no binding")),
            Some(plan) if launch.is_binding_unknown => {
                parts.push(heading(&render::plan::title(plan)));
                parts.extend(render::plan::counts(plan, &subject.hosts));
                parts.extend(plan::work(subject).parts(plan.rank_count()));
            }
            Some(_) if shown.iter().any(|earlier| earlier.placed == subject.placed) => {
                parts.push(heading("the same binding as before"))
            }
            Some(plan) => {
                parts.push(heading(&render::plan::title(plan)));
                parts.extend(render::plan::parts(plan, &subject.hosts, SpareCpus::Ungranted));
                if subject.job.options.work.split.is_some() {
                    parts.extend(render::splits::parts(&plan::split_summaries(subject)));
                }
                parts.extend(plan::work(subject).parts(plan.rank_count()));
            }
        }
        parts.push(Part::Gap);
        shown.extend((!launch.is_binding_unknown).then_some(subject));
    }
    parts
}
