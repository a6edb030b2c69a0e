//! Each rank's threads, as `check` reports them in JSON.

use itertools::Itertools;
use rankplan_model::cpuset::{CpuSet, RankSet};
use rankplan_model::plan::NodeKind;
use rankplan_model::threads::Runtime;
use rankplan_planner::Subject;
use rankplan_planner::predict::threads::{Cause, Team};
use serde::Serialize;

/// Ranks whose threads are alike.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Threads {
    #[cfg_attr(test, schemars(with = "String"))]
    nodes: RankSet,
    #[cfg_attr(test, schemars(with = "String"))]
    local_ranks: RankSet,
    #[serde(flatten)]
    each: OfRank,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct OfRank {
    /// Of the outermost parallel regions, if the program uses OpenMP.
    count: u32,
    /// What decides it: `OMP_NUM_THREADS`, `program`, `scheduler` or `default`.
    source: &'static str,
    /// With nested regions, where those have more.
    #[serde(skip_serializing_if = "Option::is_none")]
    nested_count: Option<u32>,
    /// The largest pool that a library is asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    library_count: Option<u32>,
    /// For each runtime that the program may have, and that would pin them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pinned: Vec<PinnedThreads>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct PinnedThreads {
    runtime: Runtime,
    /// By thread.
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    cpus: Vec<CpuSet>,
}

impl Threads {
    pub fn of(subject: &Subject) -> Vec<Self> {
        let on_nodes = |kind: NodeKind| {
            let teams = subject.teams(&kind).into_iter();
            let known = teams
                .filter(|it| !subject.is_binding_unknown || !matches!(it.cause, Cause::EachCpu));
            let each = known.map(|team| (OfRank::of(&team, subject, &kind), team.local_rank));
            let alike = each.into_group_map().into_iter().sorted_by_key(|(_, ranks)| ranks[0]);
            let nodes = kind.nodes.clone();
            alike.map(move |(each, ranks)| Self {
                nodes: nodes.clone(),
                local_ranks: ranks.into_iter().collect(),
                each,
            })
        };
        subject.kinds().into_iter().flat_map(on_nodes).collect()
    }
}

impl OfRank {
    fn of(team: &Team, subject: &Subject, kind: &NodeKind) -> Self {
        let runtimes = team.runtimes().iter().filter(|_| !subject.is_binding_unknown);
        let pinned = runtimes.filter_map(|&runtime| {
            Some(PinnedThreads { runtime, cpus: team.pinned(runtime, kind.topology())?.cpus })
        });
        Self {
            count: team.count,
            source: match team.cause {
                Cause::Flag(_) => "program",
                Cause::OpenMp(origin) | Cause::Library(origin) => origin.name,
                Cause::Scheduler => "scheduler",
                Cause::EachCpu => "default",
            },
            nested_count: Some(team.nested_count).filter(|&nested| nested > team.count),
            library_count: team.given.and_then(|it| Some(it.settings.counts.library.as_ref()?.0)),
            pinned: pinned.collect(),
        }
    }
}
