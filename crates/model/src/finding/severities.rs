//! How grave each kind of finding is taken to be, where a site or a user differs from rankplan.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use super::{Code, Finding, Severity};
use crate::prose::{UnknownName, pick};

/// After one of these errors there is no plan or no launch line, or it has CPUs that are not the job's.
const REFUSALS: [Code; 3] = [Code::DoesNotFit, Code::LauncherLimit, Code::WrongNode];

/// A code without a severity is silenced.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Severities(HashMap<Code, Option<Severity>>);

/// Findings as they are reported.
#[derive(Default)]
pub struct Graded {
    /// Errors first.
    pub findings: Vec<Finding>,
    pub silenced: Vec<Finding>,
}

impl TryFrom<BTreeMap<String, String>> for Severities {
    type Error = UnknownName;

    fn try_from(table: BTreeMap<String, String>) -> Result<Self, UnknownName> {
        let choices = [
            ("error", Some(Severity::Error)),
            ("warning", Some(Severity::Warning)),
            ("note", Some(Severity::Note)),
            ("ignore", None),
        ];
        let each =
            table.iter().map(|(code, it)| Ok((code.parse()?, pick("severity", it, choices)?)));
        each.collect::<Result<_, _>>().map(Self)
    }
}

impl Severities {
    pub fn ignoring(mut self, codes: &[Code]) -> Self {
        self.0.extend(codes.iter().map(|&code| (code, None)));
        self
    }

    /// For findings about a script of the user's.
    pub fn grade(&self, findings: impl IntoIterator<Item = Finding>) -> Graded {
        self.grade_unless(findings, |_| false)
    }

    /// For findings about a job that rankplan itself is to plan, write or start.
    pub fn grade_job(&self, findings: impl IntoIterator<Item = Finding>) -> Graded {
        self.grade_unless(findings, |it| it.is_error() && REFUSALS.contains(&it.code))
    }

    fn grade_unless(
        &self,
        findings: impl IntoIterator<Item = Finding>,
        must_stand: fn(&Finding) -> bool,
    ) -> Graded {
        let mut graded = Graded::default();
        for finding in findings {
            match self.0.get(&finding.code) {
                None | Some(Some(Severity::Error)) if must_stand(&finding) => {
                    graded.findings.push(finding)
                }
                Some(_) if must_stand(&finding) => graded
                    .findings
                    .push(finding.detail("rankplan cannot go on, so this error is not silenced")),
                Some(None) => graded.silenced.push(finding),
                Some(&Some(severity)) => graded.findings.push(regraded(finding, severity)),
                None => graded.findings.push(finding),
            }
        }
        graded.findings.sort_by_key(|finding| Reverse(finding.severity));
        graded
    }
}

fn regraded(finding: Finding, severity: Severity) -> Finding {
    let own = finding.severity;
    if own == severity {
        return finding;
    }
    let how = if own < severity { "raises" } else { "lowers" };
    Finding { severity, default_severity: Some(own), ..finding }
        .detail(format!("the site's profile {how} this from {own} to {severity}"))
}
