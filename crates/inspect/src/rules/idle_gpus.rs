//! GPUs that the job has, and that no rank can use.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::topology::Vendor;

use super::wording::examples;
use crate::node::Node;
use crate::scene::Scene;

pub fn find(scene: &Scene) -> Vec<Finding> {
    let tallies =
        scene.survey.nodes.iter().filter_map(|node| Some((node, tally(node)?))).collect_vec();
    let wasteful = tallies.iter().filter(|(_, (granted, used))| used < granted);
    let idle: usize = wasteful.clone().map(|(_, (granted, used))| granted - used).sum();
    if idle == 0 {
        return Vec::new();
    }
    let granted: usize = tallies.iter().map(|(_, (granted, _))| granted).sum();
    let is_shared =
        |node: &Node| !node.ranks.iter().flat_map(|it| it.gpus.iter().flatten()).all_unique();
    let matters = scene.survey.is_scheduled || wasteful.clone().any(|(node, _)| is_shared(node));
    let severity = if matters { Severity::Warning } else { Severity::Note };
    let finding = Code::IdleGpus.finding(severity, format!("{idle} of {granted} GPUs are idle"));
    let details = examples(wasteful.map(|(node, (granted, used))| {
        format!("on {}, the ranks have {used} of {granted}", node.host)
    }));
    let advice = "give each rank a GPU of its own, as `rankplan run --gpus-per-rank 1` does, or ask for fewer";
    vec![Finding { details, ..finding }.advice(advice)]
}

/// The job's GPUs on a node, and those that its ranks have. Nothing if some rank may use any.
fn tally(node: &Node) -> Option<(usize, usize)> {
    let lists: Vec<_> =
        node.working_ranks().map(|rank| rank.gpus.as_ref()).collect::<Option<_>>()?;
    let used = lists.into_iter().flatten().unique().count();
    let gpus = node.topology.job_gpus().collect_vec();
    // A scheduler may count tiles, cards or slices.
    let is_countable = gpus.iter().all(|gpu| gpu.vendor != Vendor::Intel && gpu.indexes.len() == 1);
    let granted = node.counted_gpus.unwrap_or(gpus.len());
    (used > 0 && is_countable && granted <= gpus.len()).then_some((granted, used))
}
