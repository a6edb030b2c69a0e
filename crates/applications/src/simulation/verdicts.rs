//! What the applications' findings have in common.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::job::MAX_RANKS;
use rankplan_model::prose::count;
use rankplan_model::source::{Text, Unknown};

use crate::reading::Ranks;

/// How far from a refused rank count every other is tried.
const REACH: u32 = 128;

pub fn refusal(message: impl Into<String>) -> Finding {
    Code::ProgramRefuses.error(message)
}

/// What `rules` find on `ranks`. The first error names the nearest counts on which they find no
/// fault, among those close by and those that are `likely`.
pub fn with_nearest(
    ranks: u32,
    likely: impl IntoIterator<Item = u64>,
    rules: impl Fn(u32) -> Vec<Finding>,
) -> Vec<Finding> {
    let mut findings = rules(ranks);
    let Some(error) = findings.iter_mut().find(|it| it.is_error()) else { return findings };
    let likely = likely.into_iter().filter_map(|count| u32::try_from(count).ok());
    let close = ranks.saturating_sub(REACH)..=ranks.saturating_add(REACH);
    let counts = close.chain(likely).filter(|count| (1..=MAX_RANKS).contains(count));
    let (fewer, more): (Vec<_>, Vec<_>) = counts.sorted().dedup().partition(|&it| it < ranks);
    let works = |&count: &u32| rules(count).iter().all(|it| it.severity == Severity::Note);
    let advice = match (fewer.into_iter().rfind(works), more.into_iter().find(works)) {
        (Some(fewer), Some(more)) => format!("use {fewer} or {more} ranks"),
        (Some(only), None) | (None, Some(only)) => format!("use {}", count(only, "rank")),
        (None, None) => return findings,
    };
    *error = error.clone().advice(advice);
    error.fixes.rotate_right(1);
    findings
}

/// The multiples of `step` on either side of `ranks`.
pub fn multiples_around(ranks: u32, step: u64) -> [u64; 2] {
    let below = u64::from(ranks) / step.max(1) * step;
    [below, below.saturating_add(step)]
}

/// Errors become warnings that name the `assumption`, and the result is partial.
pub fn assuming(assumption: &str, findings: Vec<Finding>) -> Vec<Finding> {
    let doubt = Code::NotModelled.note(format!("it is not known whether {assumption}"));
    let doubt = findings.iter().any(Finding::is_error).then_some(doubt);
    soften(assumption, findings).into_iter().chain(doubt).collect()
}

fn soften(assumption: &str, mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.iter_mut().for_each(|finding| finding.soften(format!("this holds if {assumption}")));
    findings
}

/// An unknown word of the command line that an application's rules depend on, if there is one.
#[derive(Clone)]
pub struct Doubt(pub Option<Unknown>);

impl Doubt {
    pub fn note(&self, application: &str) -> Option<Finding> {
        let unknown = self.0.as_ref()?;
        let message = format!("{unknown}, so {application}'s own numbers are not all checked");
        Some(Code::NotModelled.note(message).at(unknown.span.clone()))
    }

    pub fn weigh(&self, findings: Vec<Finding>) -> Vec<Finding> {
        match self.0 {
            Some(_) => soften("the unknown words change nothing", findings),
            None => findings,
        }
    }
}

/// For the input of this `name`.
pub fn not_understood(name: &str, text: &Text) -> Finding {
    let message = format!("the numbers in {name} could not be worked out, so they are not checked");
    Code::NotModelled.note(message).at(text.slice(0..text.shown().find('\n').unwrap_or(0)).place())
}

/// For a program that does not join its ranks, for the `reason` given.
pub fn copies(ranks: &Ranks, reason: &str) -> Option<Finding> {
    let copies = Some(ranks.running_it()).filter(|&copies| copies > 1)?;
    let message = format!("{reason}, so each of {copies} ranks does the whole work by itself");
    Some(Code::UnmeantCopies.warning(message).detail("they all write the same files"))
}
