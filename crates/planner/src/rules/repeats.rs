//! Findings that would say again what another says better.

use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::plan::NodeKind;

use super::pools::Pool;
use crate::subject::Subject;

pub fn remove(subject: &Subject, findings: &mut Vec<Finding>) {
    let warns = |code| findings.iter().any(|it| it.code == code && it.severity > Severity::Note);
    let [shared, crowded, piled, doubled] =
        [Code::SharedCores, Code::TooManyThreads, Code::PiledThreads, Code::ThreadsShareCores]
            .map(warns);
    let is_cured_by_parting = |kind: &NodeKind| {
        let pools: Vec<Pool> = Pool::all(&subject.teams(kind)).collect();
        let fits = |pool: &Pool| pool.greediest().is_none_or(|it| it.1 as usize <= pool.cpus.len());
        pools.iter().all(fits)
            && pools.iter().map(Pool::threads).sum::<u64>() <= kind.usable_and_idle_cores().0
    };
    findings.retain(|finding| match (finding.code, finding.severity) {
        (Code::SharedCores, Severity::Note) => !crowded && !piled,
        (Code::TooManyThreads | Code::ThreadsShareCores, _) if shared => {
            !subject.kinds().iter().all(is_cured_by_parting)
        }
        (Code::IdleCores, Severity::Note) => !doubled,
        _ => true,
    });
}
