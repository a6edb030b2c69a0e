//! Ranks that are bound to the same cores.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use rankplan_model::cpuset::{CpuSet, RankSet};
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::job::Unit;
use rankplan_model::plan::{Binding, NodeKind};

use super::rule::Rule;
use super::shapes;
use crate::predict::threads::Cause;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::SharedCores, find, propose: shapes::cleaner };

fn find(subject: &Subject) -> Vec<Finding> {
    let findings = subject.kinds().into_iter().filter_map(|kind| sharing(subject, &kind));
    findings.min_by_key(|finding| Reverse(finding.severity)).into_iter().collect()
}

fn sharing(subject: &Subject, kind: &NodeKind) -> Option<Finding> {
    let pools = kind.ranks.iter().map(|rank| &rank.cpus).counts();
    let in_two_pools: CpuSet = pools.keys().flat_map(|cpus| cpus.iter()).duplicates().collect();
    let ranks_in = |is_meant: &dyn Fn(&CpuSet) -> bool| {
        let meant =
            kind.ranks.iter().zip(subject.ranks_of(kind)).filter(|(rank, _)| is_meant(&rank.cpus));
        let (ranks, world): (Vec<_>, Vec<_>) = meant.unzip();
        Some((RankSet::from_iter(world), CpuSet::union_of(ranks.iter().map(|rank| &rank.cpus))))
            .filter(|_| !ranks.is_empty())
    };

    let cores: HashMap<&CpuSet, usize> =
        kind.ranks.iter().map(|rank| (&rank.cpus, rank.threads as usize)).collect();
    let was_asked = subject.job.groups.iter().any(|group| group.shape.oversubscribe);
    let has_idle_cores = kind.usable_and_idle_cores().1 > 0;
    let collides = |cpus: &CpuSet| {
        // A thread for each rank is enough, unless there are whole cores to spare.
        let room = if has_idle_cores { cores[cpus] } else { cpus.len() };
        pools[cpus] > 1 && pools[cpus] > room
            || !in_two_pools.is_empty() && cpus.intersects(&in_two_pools)
    };
    if let Some((ranks, cpus)) = ranks_in(&collides) {
        let severity = if was_asked { Severity::Note } else { Severity::Warning };
        let shared = if in_two_pools.is_empty() { cpus } else { in_two_pools };
        return Some(
            Code::SharedCores.finding(severity, format!("ranks {ranks} share CPUs {shared}")),
        );
    }
    let Some((ranks, _)) = ranks_in(&|cpus| pools[cpus] > 1) else {
        return through_second_threads(subject, kind);
    };
    let first_pool = kind.ranks.iter().map(|rank| &rank.cpus).find(|cpus| pools[cpus] > 1)?;
    let (fellows, cpus) = ranks_in(&|cpus| cpus == first_pool)?;
    let finding = Code::SharedCores.note(format!("ranks {ranks} have no cores of their own"));
    let finding = finding.detail(format!("ranks {fellows} may each run anywhere on CPUs {cpus}"));
    Some(with_unasked_threads(finding, subject, kind, first_pool))
}

/// Nothing shows that the program has threads, so this is no finding of its own.
fn with_unasked_threads(
    finding: Finding,
    subject: &Subject,
    kind: &NodeKind,
    cpus: &CpuSet,
) -> Finding {
    let mut teams = subject.teams(kind);
    teams.retain(|team| team.binding.cpus == *cpus && !team.uses_open_mp());
    let threads: u64 = teams.iter().map(|team| u64::from(team.count)).sum();
    let Some(first) = teams.first().filter(|it| it.count > 1 && threads > cpus.len() as u64) else {
        return finding;
    };
    let state =
        if matches!(first.cause, Cause::EachCpu) { "unset" } else { "as the scheduler sets it" };
    finding.detail(format!(
        "with OMP_NUM_THREADS {state}, an OpenMP program starts {} x {} = {threads} threads on these {} CPUs",
        teams.len(),
        first.count,
        cpus.len()
    ))
}

/// A rank that takes one thread of several cores looks as if it had those cores. One that has
/// every thread of most of its cores was given threads on purpose.
fn through_second_threads(subject: &Subject, kind: &NodeKind) -> Option<Finding> {
    let is_spread = |rank: &Binding| rank.threads > 1 && rank.cpus.len() == rank.threads as usize;
    let mut spread = kind.ranks.iter().filter(|_| kind.layout.unit == Unit::Core);
    spread.any(is_spread).then_some(())?;
    let (whole, world) = (kind.on_whole_cores(), subject.ranks_of(kind));
    let shared: CpuSet = whole.iter().flat_map(|rank| rank.cpus.iter()).duplicates().collect();
    let mut sharers = (0..whole.len()).filter(|&rank| whole[rank].cpus.intersects(&shared));
    let ranks: RankSet = sharers.clone().map(|rank| world[rank]).collect();
    let first = sharers.next()?;
    let second = sharers.find(|&rank| whole[rank].cpus.intersects(&whole[first].cpus))?;
    let severity =
        if kind.usable_and_idle_cores().1 > 0 { Severity::Warning } else { Severity::Note };
    let message = format!("ranks {ranks} share physical cores through their second threads");
    let [first, second] =
        [first, second].map(|it| format!("rank {} (CPUs {})", world[it], kind.ranks[it].cpus));
    Some(
        Code::SharedCores
            .finding(severity, message)
            .detail(format!("{first} is on the same cores as {second}")),
    )
}
