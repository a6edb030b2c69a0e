//! One job at many node counts.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use rankplan_model::cpuset::RankSet;
use rankplan_model::finding::{Code, Finding, Severities, Severity};
use rankplan_model::job::{JobOptions, MAX_NODES};
use rankplan_model::prose::span;
use serde::Serialize;

use crate::error::PlanningError;
use crate::place::{LayoutCache, PlaceError, place_reusing};
use crate::planner::Planner;
use crate::rules::{self};
use crate::subject::Subject;

/// More than the nodes of the largest cluster.
const MAX_COUNTS: usize = 200_000;

/// `1-64`, `1..64` or `1,2,4,8`.
#[derive(Clone, Debug)]
pub struct NodeCounts(RankSet);

#[derive(Debug, thiserror::Error)]
#[error("expected at most {MAX_COUNTS} node counts from 1 to {MAX_NODES}, such as 1-64 or 1,2,4,8")]
pub struct NodeCountsError;

impl NodeCounts {
    pub fn up_to(nodes: u32) -> Self {
        Self(RankSet::from_ranges([1..=nodes]))
    }
}

impl FromStr for NodeCounts {
    type Err = NodeCountsError;

    fn from_str(text: &str) -> Result<Self, NodeCountsError> {
        let counts: RankSet =
            text.replace("..=", "-").replace("..", "-").parse().or(Err(NodeCountsError))?;
        let is_sound = counts.first() > Some(0)
            && counts.last() <= Some(MAX_NODES)
            && counts.len() <= MAX_COUNTS;
        is_sound.then_some(Self(counts)).ok_or(NodeCountsError)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Ok,
    Warning,
    Error,
}

/// What is unknown at a count that cannot be placed is empty.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Row {
    pub nodes: u32,
    pub ranks: Option<u32>,
    pub verdict: Verdict,
    pub layout: String,
    pub samples_per_rank: String,
    pub idle_ranks: Option<u64>,
    pub idle_cores: Option<u64>,
    /// Of the most severe finding, unless that is a note.
    pub code: &'static str,
    pub reason: String,
    /// No larger count in the range works.
    pub largest: bool,
}

/// What stays the same as long as the nodes have the same numbers of ranks.
struct PerLayout {
    worst: Option<Finding>,
    description: String,
    /// For each kind of node.
    idle_cores: Vec<u64>,
}

/// `most_severe` is the worst verdict that still counts as working.
pub fn table(
    planner: &Planner,
    options: JobOptions,
    counts: &NodeCounts,
    severities: &Severities,
    most_severe: Verdict,
) -> Result<Vec<Row>, PlanningError> {
    let mut subject = planner.unplaced(options)?;
    // Names and slots are for one size of job only.
    subject.job.groups.iter_mut().for_each(|group| group.hosts.clear());
    let (mut layouts, mut known) = (LayoutCache::default(), HashMap::new());
    let mut rows = Vec::new();
    for nodes in counts.0.iter() {
        subject.job.groups[0].options.nodes = Some(nodes);
        subject.placed = match place_reusing(&subject.job, &subject.machines, &mut layouts) {
            Ok(plan) => Ok(plan),
            Err(PlaceError::Misfit(misfit)) => Err(misfit),
            Err(PlaceError::Request(error)) if error.depends_on_nodes() => {
                rows.push(Row::failed(nodes, Code::DoesNotFit.name(), error));
                continue;
            }
            Err(PlaceError::Request(error)) => return Err(error.into()),
        };
        rows.push(row(&subject, nodes, severities, &mut known));
    }
    if let Some(row) = rows.iter_mut().rfind(|row| row.verdict <= most_severe) {
        row.largest = true;
    }
    Ok(rows)
}

impl Row {
    fn failed(nodes: u32, code: &'static str, reason: impl fmt::Display) -> Self {
        let (layout, samples_per_rank, reason) = (String::new(), String::new(), reason.to_string());
        Self {
            nodes,
            ranks: None,
            verdict: Verdict::Error,
            layout,
            samples_per_rank,
            idle_ranks: None,
            idle_cores: None,
            code,
            reason,
            largest: false,
        }
    }
}

fn worst(findings: impl IntoIterator<Item = Finding>) -> Option<Finding> {
    findings
        .into_iter()
        .filter(|finding| finding.severity > Severity::Note)
        .min_by_key(|finding| Reverse(finding.severity))
}

/// The ranks of each kind of node by program, and whether there is only one node.
type LayoutKey = (Vec<Vec<(usize, usize)>>, bool);

fn row(
    subject: &Subject,
    nodes: u32,
    severities: &Severities,
    known: &mut HashMap<LayoutKey, PerLayout>,
) -> Row {
    let plan = match &subject.placed {
        Ok(plan) => plan,
        Err(misfit) => return Row::failed(nodes, Code::DoesNotFit.name(), misfit),
    };
    let graded = |findings| severities.grade_job(findings).findings;
    let kinds = plan.kinds();
    let key = kinds
        .iter()
        .map(|kind| kind.ranks.iter().map(|rank| rank.program).dedup_with_count().collect())
        .collect();
    let layout = known.entry((key, nodes == 1)).or_insert_with(|| PerLayout {
        worst: worst(graded(rules::layout_findings(subject))),
        description: kinds[0].summary(),
        idle_cores: kinds.iter().map(|kind| kind.usable_and_idle_cores().1).collect(),
    });
    let worst =
        worst(graded(rules::size_findings(subject)).into_iter().chain(layout.worst.clone()));
    let batch = subject.batch();
    Row {
        nodes,
        ranks: Some(plan.rank_count()),
        verdict: worst.as_ref().map_or(Verdict::Ok, |finding| {
            if finding.is_error() { Verdict::Error } else { Verdict::Warning }
        }),
        layout: layout.description.clone(),
        samples_per_rank: batch
            .map(|(_, batch)| span([batch.least_per_rank, batch.most_per_rank]))
            .unwrap_or_default(),
        idle_ranks: batch
            .map(|(parallel, batch)| batch.idle * parallel.model() * parallel.trainers),
        idle_cores: Some(
            kinds
                .iter()
                .zip(&layout.idle_cores)
                .map(|(kind, idle)| kind.nodes.len() as u64 * idle)
                .sum(),
        ),
        code: worst.as_ref().map_or("", |finding| finding.code.name()),
        reason: worst.map(|finding| finding.message).unwrap_or_default(),
        largest: false,
    }
}
