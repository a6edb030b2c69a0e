//! Findings that would say again what another says better.

use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::plan::NodeKind;

use super::pools::Pool;
use crate::subject::Subject;

pub fn remove(subject: &Subject, findings: &mut Vec<Finding>) {
    let warning = |code| findings.iter().find(|it| it.code == code && it.severity > Severity::Note);
    let [shared, crowded, piled, doubled] =
        [Code::SharedCores, Code::TooManyThreads, Code::PiledThreads, Code::ThreadsShareCores]
            .map(|code| warning(code).map(|finding| finding.place.clone()));
    let is_cured_by_parting = |kind: &NodeKind| {
        let pools: Vec<Pool> = Pool::all(&subject.teams(kind)).collect();
        let fits = |pool: &Pool| pool.greediest().is_none_or(|it| it.1 as usize <= pool.cpus.len());
        pools.iter().all(fits)
            && pools.iter().map(Pool::threads).sum::<u64>() <= kind.usable_and_idle_cores().0
    };
    findings.retain(|finding| match (finding.code, finding.severity) {
        (Code::SharedCores, Severity::Note) => crowded.is_none() && piled.is_none(),
        (Code::TooManyThreads | Code::ThreadsShareCores, _) if shared.is_some() => {
            !subject.kinds().iter().all(is_cured_by_parting)
        }
        (Code::IdleCores, Severity::Note) => doubled.is_none(),
        (Code::ThreadSetting, _) => {
            piled.as_ref() != Some(&finding.place) || finding.place.origin.is_none()
        }
        _ => true,
    });
}
