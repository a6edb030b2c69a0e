//! An OpenMP run whose ranks have several cores each, and one thread.

use rankplan_applications::Threading;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::plan::NodeKind;

use super::pools::Pool;
use super::proposal::Proposal;
use super::rule::Rule;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::TooFewThreads, find, propose: Proposal::none };

fn find(subject: &Subject) -> Vec<Finding> {
    let mut kinds = subject.kinds().into_iter().filter(|_| !subject.is_binding_unknown);
    let found = kinds.find_map(|kind| {
        Pool::all(&subject.teams(&kind)).find_map(|pool| lone_thread(&kind, &pool))
    });
    found.into_iter().collect()
}

fn lone_thread(kind: &NodeKind, pool: &Pool) -> Option<Finding> {
    let [team] = pool.teams.as_slice() else { return None };
    let is_named = team.given.is_some_and(|given| given.is_named_threaded);
    let cores = kind.topology().cores_of(pool.cpus).len();
    let severity = match team.threading {
        // Every other core is often left idle for its memory bandwidth.
        Threading::OpenMp if cores > 2 && team.binding.gpus.is_empty() => Severity::Warning,
        Threading::OpenMp => Severity::Note,
        Threading::Unknown if is_named => Severity::Note,
        _ => return None,
    };
    (pool.threads() == 1 && cores > 1 && !kind.is_anywhere(team.binding)).then_some(())?;
    let message = format!("an OpenMP run has 1 thread on the {cores} cores of a rank");
    let finding = Code::TooFewThreads.finding(severity, message).detail(pool.label());
    Some(team.cause.offer_count(finding.at(team.cause.place()), cores))
}
