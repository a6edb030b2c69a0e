//! Findings that rest on numbers which were read from the program.

use rankplan_model::finding::Finding;
use rankplan_model::job::WorkKey;
use rankplan_model::plan::Plan;

use crate::subject::Subject;

/// Points `finding` at the first of `keys` that the program gives, and keeps it an error only if
/// that is certain.
pub fn blame(subject: &Subject, finding: Finding, keys: &[WorkKey]) -> Vec<Finding> {
    let read = keys.iter().find_map(|&key| subject.spelling(key).filter(|it| it.is_given()));
    let (Some(training), Some(spelling)) = (subject.training(), read) else { return vec![finding] };
    let finding = finding.at(spelling.place.clone());
    let starts_workers = training.may_start_workers && subject.plan().is_some_and(leaves_room);
    let of_workers = starts_workers.then_some("the program starts workers of its own");
    let ranks = subject.plan().map(|plan| plan.rank_count().to_string()).unwrap_or_default();
    let other_world = training.world_size.as_ref().filter(|size| **size != ranks.as_str());
    let of_world = other_world.map(|_| "the program joins other processes, as its WORLD_SIZE says");
    match training.doubt.or(of_world).or(of_workers) {
        Some(doubt) => finding.unless(doubt),
        None => vec![finding],
    }
}

/// Each node has one process, with several GPUs at hand.
fn leaves_room(plan: &Plan) -> bool {
    plan.kinds().iter().all(|kind| {
        let gpus = plan.topology_of(kind.layout).job_gpus().count();
        matches!(kind.ranks, [only] if only.gpus.len() != 1 && gpus > 1)
    })
}
