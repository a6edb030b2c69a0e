//! `-core_isolation`: how many cores of each package a job leaves to the system.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::topology::Topology;

use crate::batch::{Queue, Settings};
use crate::surroundings::Cluster;

/// `queue` with the nodes that the job gets. Nothing if those may have cores that are not described.
pub fn apply(
    queue: Queue,
    options: &Settings,
    cluster: &Cluster,
    findings: &mut Vec<Finding>,
) -> Option<Queue> {
    let Some(option) = options.last(&["core_isolation"]) else { return Some(queue) };
    let usual = usually_isolated(&queue.machine().topology);
    let stated = option.number(findings).map(|cores| cores as usize);
    // No error rests on a number that is not known if the job has all cores.
    let cores = stated.unwrap_or(0);
    if cores == usual {
        return Some(queue);
    }
    if let Some(queue) = queue.keeping(cores, cluster) {
        return Some(queue);
    }
    findings.push(
        Code::NotModelled
            .note("which cores this isolation leaves to the job is not known")
            .at(option.place.clone())
            .advice("describe the node with all its cores in the profile's `unreserved-topology`"),
    );
    (cores > usual).then_some(queue)
}

fn usually_isolated(topology: &Topology) -> usize {
    let threads = topology.threads_by_core().first().map_or(1, Vec::len);
    topology.disallowed.len().div_ceil(threads * topology.packages.len().max(1))
}
