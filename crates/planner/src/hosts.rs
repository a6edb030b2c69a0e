//! Which host each node of a plan is.

use itertools::Itertools;
use rankplan_model::hostlist::Host;
use rankplan_model::job::Job;
use rankplan_model::plan::Plan;

use crate::error::PlanningError;

/// A host for each node, or none if they are not all known. Hosts that the user listed replace
/// those that a rankfile `named`, and those replace the scheduler's.
pub fn bind_hosts(job: &Job, plan: &Plan, named: Vec<Host>) -> Result<Vec<Host>, PlanningError> {
    let planned = plan.node_count();
    let each_group = job.groups.iter().flat_map(|group| {
        let nodes = group.options.nodes.filter(|_| job.groups.len() > 1).unwrap_or(planned);
        group.hosts.iter().take(nodes as usize).map(|entry| entry.host.clone())
    });
    let hosts = each_group.take(planned as usize).collect_vec();
    let is_listed = !hosts.is_empty() && !job.hosts_are_allocated;
    match job.options.node.nodes.filter(|&nodes| nodes != planned) {
        Some(nodes) => Err(PlanningError::NodeCount { planned, given: nodes as usize }),
        None if !is_listed && !named.is_empty() => Ok(named),
        None if hosts.len() == planned as usize => Ok(hosts),
        None if is_listed => Err(PlanningError::NodeCount { planned, given: hosts.len() }),
        None => Ok(Vec::new()),
    }
}
