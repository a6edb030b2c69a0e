//! `rankplan inspect`: reads a running job, and reports.

mod args;
mod json;

use std::io;
use std::process::ExitCode;

use itertools::Itertools;
use rankplan_inspect::Inspection;
use rankplan_launchers::slurm::running::JobId;
use rankplan_model::job::JobOptions;
use rankplan_planner::Planner;
use rankplan_render::document::Part;
use rankplan_render::html::{self, Page};
use rankplan_render::{concise, inspection as render, rows, sarif, svg};

pub use self::args::Args;
#[cfg(test)]
pub use self::json::Report;
use super::check::Format;
use super::error::Error;
use super::output;
use crate::inspect::{InspectError, survey_job, survey_process};
use crate::system::RealSystem;

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let options = JobOptions { site: args.site.clone(), ..JobOptions::default() };
    let severities = args.strictness.judge(&Planner::new(&RealSystem, &options)?).severities;
    let survey = match (args.pid, args.jobid.clone().or_else(|| JobId::current(&RealSystem))) {
        (Some(pid), _) => survey_process(pid, args.interval),
        (None, Some(job)) => survey_job(&job, args.interval, args.timeout),
        (None, None) => Err(InspectError::NoTarget),
    };
    let inspection = Inspection::new(survey?, &severities)?;
    write(args, &inspection)?;
    Ok(args.strictness.status(&inspection.findings))
}

fn write(args: &Args, inspection: &Inspection) -> io::Result<()> {
    let Inspection { scene, findings, .. } = inspection;
    let (parts, verdict) = (|| render::parts(scene, args.verbose), render::verdict(inspection));
    match args.format.chosen() {
        Format::Table => {
            output::report(&parts())?;
            output::findings_as_data(findings)?;
            output::lines(vec![verdict])
        }
        Format::Concise => output::coloured(|out| concise::write(findings, out)),
        Format::Json => output::data(|out| rows::write_json(&json::Report::of(inspection), out)),
        Format::Sarif => output::data(|out| sarif::write(&findings.iter().collect_vec(), &[], out)),
        Format::Csv => {
            output::data(|out| render::write_csv(scene, out))?;
            output::findings_aside(findings)
        }
        Format::Svg => {
            let parts = parts().into_iter().chain([Part::Line(verdict)]).collect_vec();
            output::data(|out| svg::write(&parts, out))?;
            output::findings_aside(findings)
        }
        Format::Html => {
            let title = format!("Inspection of {}", scene.survey.target);
            let page =
                Page { title, verdict: Some(&verdict), parts: &parts(), findings, launches: &[] };
            output::data(|out| html::write(&page, out))
        }
    }
}
