//! Another count of threads, where the planner's own fix has no edit or only a number.

use rankplan_model::finding::{Code, Finding, Fix};
use rankplan_model::source::{Assignment, assigned_value};
use rankplan_model::threads::OPEN_MP_COUNT;
use rankplan_planner::predict::threads::Cause;

use super::candidate;
use super::line::Line;
use super::offer::Offer;
use super::ranks::{self, Ranks};
use super::spelling::{self, CPUS_PER_TASK};

/// As many threads as a rank has cores.
pub fn offer(line: &Line, finding: &Finding, ranks: &Ranks) -> Option<Offer> {
    matches!(finding.code, Code::TooManyThreads | Code::TooFewThreads).then_some(())?;
    let (_, cause) = ranks::demands(ranks.subject).max_by_key(|&(threads, _)| threads)?;
    let name = match cause {
        Cause::OpenMp(origin) | Cause::Library(origin) => origin.name,
        Cause::Scheduler | Cause::EachCpu => OPEN_MP_COUNT,
        // A program may take its own count from that variable.
        Cause::Flag(place) => assigned_value(OPEN_MP_COUNT, place).map(|_| OPEN_MP_COUNT)?,
    };
    let summary = cause.advice(ranks.cores as usize);
    let variable = spelling::variable(line.invocation, CPUS_PER_TASK, ranks.cores);
    let has_edit = finding.fixes.iter().any(|fix| fix.summary == summary && !fix.edits.is_empty());
    (line.editor.get(name).is_none() && (variable.is_some() || !has_edit)).then_some(())?;
    let value = variable.unwrap_or_else(|| ranks.cores.to_string().into());
    let edits =
        vec![candidate::assignment(line.bench, line.position, &Assignment::new(name, value))?];
    Some(Offer {
        fix: Fix { summary, edits, ..Fix::default() },
        shrinks_job: false,
        launches: Vec::new(),
    })
}
