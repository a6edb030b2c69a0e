//! A tuning's candidates, its progress and its result.

use std::path::Path;

use itertools::Itertools;
use rankplan_model::finding::Finding;
use rankplan_model::prose::{count, listed};
use rankplan_tuning::{
    BASELINE, Candidate, Conclusion, Goal, Interval, Run, Stage, Standing, Status, Trial, Verdict,
};
use serde::Serialize;

use crate::document::Part;
use crate::plot::{Plot, figure};
use crate::table::Table;
use crate::text::{lines, one_line};

const FLAGS_WIDTH: usize = 30;
/// A layout seldom gains more.
const PLAUSIBLE_SPEEDUP: f64 = 2.5;

/// A candidate that is not run.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Refused {
    #[serde(flatten)]
    pub candidate: Candidate,
    pub finding: Finding,
}

/// As one would type them, each with its value.
fn flags(candidate: &Candidate) -> Vec<String> {
    let words = candidate.flags.iter().cloned();
    words
        .coalesce(|a, b| if b.starts_with('-') { Err((a, b)) } else { Ok(format!("{a} {b}")) })
        .collect()
}

/// Its flags, or else what it is.
fn name(candidate: &Candidate) -> Vec<String> {
    let is_baseline = candidate.number == BASELINE;
    match flags(candidate) {
        flags if flags.is_empty() && is_baseline => vec![format!("baseline: {}", candidate.idea)],
        flags if flags.is_empty() => vec![candidate.idea.clone()],
        flags => is_baseline.then(|| "baseline:".to_owned()).into_iter().chain(flags).collect(),
    }
}

fn value(value: f64, goal: Goal) -> String {
    figure(value) + if goal == Goal::WallTime { " s" } else { "" }
}

/// The start of a line of progress.
pub fn starting(trial: Trial, candidate: &Candidate) -> String {
    let round = trial.round + 1;
    let stage = match trial.stage {
        Stage::WarmUp => "warm-up".to_owned(),
        Stage::Control => "control".to_owned(),
        Stage::Layouts => format!("layouts {round}"),
        Stage::Settings => format!("settings {round}"),
        Stage::Confirmation { .. } => format!("confirm {round}"),
    };
    one_line(&format!("{stage:<11} #{:<3} {:<52} ", candidate.number, name(candidate).join(" ")))
}

/// The rest of that line. A run that was cut short has no result.
pub fn ended(run: Option<&Run>, goal: Goal, folder: &Path) -> String {
    let result = run.map(|run| match run.value() {
        Some(measured) => value(measured, goal),
        None => trouble(run, folder),
    });
    one_line(&result.unwrap_or("cut short".into())) + "\n"
}

pub fn trouble(run: &Run, folder: &Path) -> String {
    format!("{}; see {}", run.trouble().unwrap_or_default(), folder.join(&run.log).display())
}

/// What `--list` shows.
pub fn listing<'a>(candidates: &[Candidate], refused: &[Refused]) -> Vec<Part<'a>> {
    let (layouts, variations): (Vec<_>, Vec<_>) =
        candidates.iter().partition(|it| it.variation_of.is_none());
    let rows = layouts.iter().map(|it| {
        let idea = match it.number {
            BASELINE => format!("baseline: {}", it.idea),
            _ => it.idea.clone(),
        };
        let flags = lines(flags(it).into_iter(), FLAGS_WIDTH + 12);
        [it.number.to_string(), it.layout.clone(), flags, idea, it.warnings.join("\n")]
    });
    let header = ["#", "On each node", "Flags", "Idea", "Warnings"];
    let settings = variations.iter().flat_map(|it| {
        let layout = it.variation_of.and_then(|number| candidates.get(number));
        let shared = layout.map(flags).unwrap_or_default();
        flags(it).into_iter().filter(move |flag| !shared.contains(flag))
    });
    let settings = listed(settings.unique(), usize::MAX);
    let then = format!("Then tried on the fastest, where they apply: {settings}.");
    let mut parts = vec![Part::Table("Layouts", Table::new(header, rows))];
    parts.extend((!variations.is_empty()).then_some(Part::Line(then)));
    parts.extend(refusals(refused));
    parts
}

fn refusals<'a>(refused: &[Refused]) -> Vec<Part<'a>> {
    let rows = refused.iter().map(|Refused { candidate, finding }| {
        let reason = format!("{}: {}", finding.code.name(), finding.message);
        let flags = lines(flags(candidate).into_iter(), FLAGS_WIDTH);
        [candidate.layout.clone(), flags, lines(reason.split(' ').map(str::to_owned), 40)]
    });
    let table = Table::new(["Not run", "Flags", "Reason"], rows);
    if refused.is_empty() { Vec::new() } else { vec![Part::Gap, Part::Table("Not run", table)] }
}

/// The ranked table, and what went wrong.
pub fn ranking<'a>(conclusion: &Conclusion, refused: &[Refused], folder: &Path) -> Vec<Part<'a>> {
    let Conclusion { candidates, goal, baseline, runs, .. } = conclusion;
    let rows = candidates.iter().map(|standing| {
        let Standing { candidate, status, samples, fresh_samples, median } = standing;
        let result = match (status, median) {
            (_, Some(median)) => value(median.estimate, *goal),
            (Status::Stopped, _) => "stopped".into(),
            (Status::Failed, _) => "failed".into(),
            _ => "not run".into(),
        };
        [
            candidate.number.to_string(),
            lines(name(candidate).into_iter(), FLAGS_WIDTH),
            format!("{} x {}", candidate.ranks_per_node, candidate.threads),
            match fresh_samples.len() {
                0 => samples.len().to_string(),
                fresh => format!("{fresh} fresh"),
            },
            result,
        ]
    });
    let plot = Plot {
        table: Table::new(["#", "Layout", "Ranks x\nthreads", "Runs", "Median"], rows),
        intervals: candidates.iter().map(|it| it.median).collect(),
        reference: baseline.median.map(|it| it.estimate),
    };
    let better = if *goal == Goal::HighMetric { "Higher" } else { "Lower" };
    let legend = format!(
        "{better} is better. A bar is the median's 95% interval, or under six runs their range."
    );
    let mut parts = vec![Part::Plot("Ranking", plot), Part::Line(legend)];
    parts.extend(refusals(refused));
    let troubled = runs.iter().filter(|run| run.value().is_none()).collect_vec();
    parts.extend((!troubled.is_empty()).then_some(Part::Gap));
    parts.extend(troubled.into_iter().map(|run| {
        Part::Line(one_line(&format!("#{}: {}", run.trial.candidate, trouble(run, folder))))
    }));
    parts
}

/// For a winner that may have done no work.
pub fn doubt(conclusion: &Conclusion, folder: &Path) -> Option<String> {
    let Conclusion { goal, speedup, best, runs, .. } = conclusion;
    let is_doubtful =
        *goal == Goal::WallTime && speedup.low > 1.0 && speedup.estimate > PLAUSIBLE_SPEEDUP;
    let run =
        runs.iter().rfind(|run| is_doubtful && run.trial.candidate == best.candidate.number)?;
    Some(format!(
        "See in {} that it did all its work: a program that gives up with status 0 looks fast, except to --metric.",
        folder.join(&run.log).display()
    ))
}

/// In a sentence or two.
pub fn verdict(conclusion: &Conclusion) -> String {
    let Conclusion { challenger, verdict, finished, candidates, speedup, .. } = conclusion;
    let Interval { estimate, low, high } = *speedup;
    // A bound that is rounded to 1.00 would seem to contradict the verdict.
    let digits = if [low, high].iter().any(|it| (it - 1.0).abs() < 0.005) { 3 } else { 2 };
    let compared = challenger.as_ref().map(|Standing { candidate, fresh_samples, .. }| {
        format!(
            "#{} ran {estimate:.digits$}x as fast as the baseline (95% interval {low:.digits$} to {high:.digits$}), on {} of each.",
            candidate.number,
            count(fresh_samples.len(), "fresh run"),
        )
    });
    let has_rival = |it: &Standing| it.candidate.number != BASELINE && it.median.is_some();
    match (verdict, compared) {
        (Verdict::Faster, Some(compared)) => format!("Faster: {compared}"),
        (_, Some(compared)) if high < 1.0 => format!("No difference for the better: {compared}"),
        (_, Some(compared)) => format!("No difference: {compared}"),
        _ if !finished => "No result yet: nothing has been confirmed on fresh runs.".into(),
        _ if candidates.iter().any(has_rival) => {
            "No difference for the better: the baseline beat the best of the others in every run."
                .into()
        }
        _ if candidates.len() == 1 => "No difference: there is no other layout to try.".into(),
        _ => "No difference: no other layout ran to its end.".into(),
    }
}
