//! Ranks that are bound to the same cores.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use rankplan_model::cpuset::{CpuSet, RankSet};
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::plan::NodeKind;

use super::rule::Rule;
use super::shapes;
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
    let collides = |cpus: &CpuSet| {
        pools[cpus] > 1 && pools[cpus] > cores[cpus]
            || !in_two_pools.is_empty() && cpus.intersects(&in_two_pools)
    };
    if let Some((ranks, cpus)) = ranks_in(&collides) {
        let severity = if was_asked { Severity::Note } else { Severity::Warning };
        let shared = if in_two_pools.is_empty() { cpus } else { in_two_pools };
        return Some(
            Code::SharedCores.finding(severity, format!("ranks {ranks} share CPUs {shared}")),
        );
    }
    let (ranks, _) = ranks_in(&|cpus| pools[cpus] > 1)?;
    let first_pool = kind.ranks.iter().map(|rank| &rank.cpus).find(|cpus| pools[cpus] > 1)?;
    let (fellows, cpus) = ranks_in(&|cpus| cpus == first_pool)?;
    let finding = Code::SharedCores.note(format!("ranks {ranks} have no cores of their own"));
    Some(finding.detail(format!("ranks {fellows} may each run anywhere on CPUs {cpus}")))
}
