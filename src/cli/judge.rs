//! Which findings are reported, and whether a job passes with them.

use std::io;
use std::process::ExitCode;

use rankplan_model::finding::{Code, Finding, Graded, Severities, Severity};
use rankplan_planner::Planner;
use rankplan_render::verdict;

use super::output;

#[derive(clap::Args, Clone, Debug)]
pub struct Strictness {
    /// Make warnings fail like errors
    #[arg(long, help_heading = "Output")]
    strict: bool,

    /// Silence the findings with these codes; may be repeated
    #[arg(
        long = "ignore",
        value_name = "CODE,...",
        value_delimiter = ',',
        help_heading = "Output"
    )]
    pub ignored: Vec<Code>,
}

impl Strictness {
    pub fn is_strict(&self) -> bool {
        self.strict
    }

    /// As they were given.
    pub fn words(&self) -> impl Iterator<Item = String> {
        let ignored = self.ignored.iter().map(|code| format!("--ignore={}", code.name()));
        self.strict.then(|| "--strict".to_owned()).into_iter().chain(ignored)
    }

    /// For a job at the planner's site.
    pub fn judge(&self, planner: &Planner) -> Judge<'_> {
        Judge { strictness: self, severities: planner.severities(&self.ignored) }
    }

    /// For findings that have been silenced and given the site's severities already.
    pub fn passes(&self, reported: &[Finding]) -> bool {
        let failing = if self.strict { Severity::Warning } else { Severity::Error };
        reported.iter().all(|finding| finding.severity < failing)
    }

    pub fn status(&self, reported: &[Finding]) -> ExitCode {
        if self.passes(reported) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

/// Takes a job's findings as they were raised.
pub struct Judge<'a> {
    strictness: &'a Strictness,
    pub severities: Severities,
}

impl Judge<'_> {
    pub fn grade(&self, findings: &[Finding]) -> Graded {
        self.severities.grade_job(findings.iter().cloned())
    }

    pub fn passes(&self, findings: &[Finding]) -> bool {
        self.strictness.passes(&self.grade(findings).findings)
    }

    /// Writes the findings to standard error, and gives the exit status.
    pub fn report(&self, findings: &[Finding]) -> io::Result<ExitCode> {
        let Graded { findings, silenced } = self.grade(findings);
        output::findings_aside(&findings)?;
        verdict::of_silenced(&silenced).iter().try_for_each(|line| output::aside(line))?;
        Ok(self.strictness.status(&findings))
    }
}
