//! GPUs that no rank uses.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::NodeKind;

use super::proposal::Proposal;
use super::rule::Rule;
use super::shapes;
use crate::place::gpu_count;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::IdleGpus, find, propose };

fn find(subject: &Subject) -> Vec<Finding> {
    let kinds = subject.kinds();
    let with_gpus =
        kinds.iter().filter(|kind| kind.layout.ranks.iter().any(|rank| !rank.gpus.is_empty()));
    let tallies = with_gpus.map(|kind| (kind, tally(kind))).collect_vec();
    let over_nodes = |each: fn((usize, usize)) -> usize| -> usize {
        tallies.iter().map(|&(kind, tally)| kind.nodes.len() * each(tally)).sum()
    };
    let (present, idle) = (over_nodes(|(present, _)| present), over_nodes(|(_, idle)| idle));
    if idle == 0 {
        return Vec::new();
    }
    let mut finding = Code::IdleGpus.warning(format!("{idle} of {present} GPUs are idle"));
    let lines = tallies.iter().filter(|(_, (_, idle))| *idle > 0).take(4);
    finding.details = lines
        .map(|(kind, (present, idle))| format!("{idle} of {present} on {}", kind.label()))
        .collect();
    vec![finding]
}

/// The GPUs of a node, and the idle ones.
fn tally(kind: &NodeKind) -> (usize, usize) {
    let used = kind.ranks.iter().flat_map(|rank| &rank.gpus).unique().collect_vec();
    let present = gpu_count(kind.topology(), used.iter().any(|gpu| gpu.tile.is_some()));
    (present, present.saturating_sub(used.len()))
}

fn propose(subject: &Subject) -> Vec<Proposal> {
    let nodes = subject.plan().map(|plan| plan.node_count()).filter(|&nodes| nodes > 1);
    let on_every_gpu = Proposal::new(subject, |options| {
        (options.ranks, options.node.ranks_per_node, options.node.map) = (None, None, None);
        options.node.nodes = options.node.nodes.or(nodes);
    });
    shapes::on_fewer_nodes(subject).into_iter().chain([on_every_gpu]).collect()
}
