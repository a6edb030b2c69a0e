//! Ranks whose cores are far from their GPUs.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::prose::listed;

use super::proposal::Proposal;
use super::rule::Rule;
use super::shapes;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::GpuFar, find, propose };

fn find(subject: &Subject) -> Vec<Finding> {
    let mut far = Vec::new();
    for kind in subject.kinds() {
        for (rank, world) in kind.ranks.iter().zip(subject.ranks_of(&kind)) {
            let own = rank.gpus.iter().filter_map(|&id| Some((id, &kind.topology().gpu(id)?.cpus)));
            let local = CpuSet::union_of(own.clone().map(|(_, cpus)| cpus));
            let ungranted = own
                .filter(|(_, cpus)| cpus.is_subset(&kind.layout.reserved))
                .map(|(id, _)| id)
                .join(",");
            if !ungranted.is_empty() {
                let line = format!(
                    "rank {world} has CPUs {}; no CPU that is local to GPU {ungranted} is granted{}",
                    rank.cpus,
                    if kind.layout.reserved.is_empty() { "" } else { " and left to the ranks" }
                );
                far.push((Severity::Warning, world, line));
            } else if !local.is_empty() && !rank.cpus.is_subset(&local) {
                let severity =
                    if rank.cpus.intersects(&local) { Severity::Note } else { Severity::Warning };
                let gpus = rank.gpus.iter().format(",");
                far.push((
                    severity,
                    world,
                    format!("rank {world} has CPUs {}; GPU {gpus} is local to {local}", rank.cpus),
                ));
            }
        }
    }
    let Some(severity) = far.iter().map(|&(severity, ..)| severity).max() else {
        return Vec::new();
    };
    far.retain(|(other, ..)| *other == severity);
    let share = if severity == Severity::Warning { "none" } else { "only some" };
    let ranks = listed(far.iter().map(|(_, world, _)| world), 6);
    let mut finding = Code::GpuFar
        .finding(severity, format!("{share} of the cores of rank {ranks} are local to its GPU"));
    finding.details = far.into_iter().take(4).map(|(.., line)| line).collect();
    vec![finding]
}

fn propose(subject: &Subject) -> Vec<Proposal> {
    let unmapped = Proposal::new(subject, |options| {
        options.node.map = None;
        options.node.ranks_per_node =
            subject.kinds().first().map(|kind| kind.layout.ranks.len() as u32);
    });
    shapes::cleaner(subject).into_iter().take(1).chain([unmapped]).collect()
}
