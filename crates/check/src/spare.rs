//! Cores and GPUs that a script leaves unused. They are worth a warning only if it asked for them.

use rankplan_launchers::Asked;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::plan::Plan;

/// Nothing if it is not worth a word.
pub fn weighed(finding: Finding, plan: &Plan, asked: Asked) -> Option<Finding> {
    let as_note = |finding| Some(Finding { severity: Severity::Note, ..finding });
    let uses_gpus = || {
        asked.gpus > Some(0)
            || plan.machines.iter().any(|it| it.topology.job_gpus().next().is_some())
    };
    match finding.code {
        Code::IdleCores if uses_gpus() => None,
        Code::IdleCores | Code::ThreadsShareCores if asked.is_given_more => as_note(finding),
        Code::ThreadsShareCores | Code::TooFewThreads if uses_gpus() => as_note(finding),
        Code::IdleGpus => {
            let used = plan.kinds().into_iter().map(|kind| kind.used_gpus()).max().unwrap_or(0);
            match (asked.gpus.is_some_and(|gpus| gpus <= used), asked.is_given_more) {
                (true, false) => None,
                (true, true) => as_note(finding),
                (false, _) => Some(finding),
            }
        }
        _ => Some(finding),
    }
}
