//! The closing line. It says what the job will do, whatever was silenced or given another severity.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::prose::{count, listed};

const CODES_NAMED: usize = 3;

/// An all-clear names what it leaves open, and what it did not look at.
pub fn line(findings: &[Finding], silenced: &[Finding], unexamined: &[String]) -> String {
    let all = findings.iter().chain(silenced).collect_vec();
    let would_fail = |finding: &Finding| finding.own_severity() == Severity::Error;
    let (reported, raised): (Vec<_>, Vec<_>) =
        findings.iter().filter(|it| it.is_error()).partition(|it| would_fail(it));
    let excused = all.iter().copied().filter(|it| would_fail(it)).collect_vec();
    let outcome = match (reported.is_empty(), excused.is_empty()) {
        (false, _) => "The job would not run as it is.".into(),
        (true, false) => {
            format!("The job may not run: {} would be an error by default.", codes(&excused))
        }
        (true, true) => without_errors(&all),
    };
    let sentences = [
        Some(outcome),
        (reported.is_empty() && !raised.is_empty())
            .then(|| format!("The site's profile makes an error of {}.", codes(&raised))),
        of_silenced(silenced),
        (excused.is_empty() && !unexamined.is_empty())
            .then(|| format!("Not looked at: {}.", unexamined.join("; "))),
    ];
    sentences.into_iter().flatten().join(" ")
}

pub fn of_silenced(silenced: &[Finding]) -> Option<String> {
    let verb = if silenced.len() == 1 { "is" } else { "are" };
    let (findings, codes) = (count(silenced.len(), "finding"), codes(&Vec::from_iter(silenced)));
    (!silenced.is_empty()).then(|| format!("{findings} {verb} silenced: {codes}."))
}

fn codes(findings: &[&Finding]) -> String {
    listed(findings.iter().map(|finding| finding.code.name()).unique(), CODES_NAMED)
}

fn without_errors(findings: &[&Finding]) -> String {
    let lacks_directive =
        |it: &&Finding| (it.code, it.own_severity()) == (Code::JobRefused, Severity::Warning);
    let gaps = findings.iter().filter(|finding| finding.code == Code::NotModelled);
    let mut gaps = gaps.map(|finding| &finding.message).unique();
    match (gaps.next(), gaps.count()) {
        (None, _) if findings.iter().any(lacks_directive) => {
            "The job can run only if the command that submits it gives what its header lacks."
                .into()
        }
        (None, _) => "The job can run.".into(),
        (Some(first), more) => {
            let more = if more > 0 { format!(" (and {more} more)") } else { String::new() };
            format!("No error was found, but the check is partial. Left open: {first}{more}.")
        }
    }
}
