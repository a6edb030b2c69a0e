//! `check --format json`.

use rankplan_check::{Applied, CheckedLine};
use rankplan_model::finding::{Code, Finding, Safety};
use serde::Serialize;

use super::session::Outcome;
use crate::cli::plan;
use crate::cli::threads::Threads;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Report<'a> {
    findings: &'a [Finding],
    /// The findings that a comment, `--ignore` or the site keeps out of `findings`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    silenced: Vec<Finding>,
    /// Some of the input could not be followed.
    partial: bool,
    /// What was not looked at, and could still stop the job.
    unexamined: Vec<String>,
    launches: Vec<LaunchReport<'a>>,
    /// What `--fix` has done. The rest of the report is of the script after that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fixed: Vec<FixedReport<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct FixedReport<'a> {
    code: Code,
    message: &'a str,
    summary: &'a str,
    safety: Safety,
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

impl<'a> Report<'a> {
    pub fn of(Outcome { checked, findings, fixed, .. }: &'a Outcome) -> Self {
        Self {
            findings,
            silenced: checked.all_silenced(),
            partial: checked.is_partial(),
            unexamined: checked.all_unexamined(),
            launches: checked.launches.iter().map(LaunchReport::of).collect(),
            fixed: fixed.iter().map(FixedReport::of).collect(),
        }
    }
}

impl<'a> FixedReport<'a> {
    fn of(Applied { finding, fix }: &'a Applied) -> Self {
        Self {
            code: finding.code,
            message: &finding.message,
            summary: &fix.summary,
            safety: fix.safety,
        }
    }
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
