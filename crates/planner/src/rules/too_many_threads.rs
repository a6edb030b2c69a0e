//! Ranks with more OpenMP threads than CPUs to run them on.

use itertools::Itertools;
use rankplan_model::cpuset::RankSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::count;

use super::proposal::Proposal;
use super::rule::Rule;
use super::shapes;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::TooManyThreads, find, propose };

fn find(subject: &Subject) -> Vec<Finding> {
    let crowded = subject.kinds().into_iter().find_map(|kind| {
        let ranks = kind.ranks.iter().zip(subject.ranks_of(&kind));
        let threaded = ranks.filter_map(|(rank, world)| {
            Some((&rank.cpus, (world, u64::from(*subject.threads.get(rank)?))))
        });
        let pools = threaded.into_group_map().into_iter().sorted_by_key(|(_, ranks)| ranks[0].0);
        pools.into_iter().find_map(|(cpus, ranks)| {
            let threads: u64 = ranks.iter().map(|(_, threads)| threads).sum();
            let owners: RankSet = ranks.iter().map(|&(world, _)| world).collect();
            (threads > cpus.len().max(ranks.len()) as u64).then(|| {
                let message = format!(
                    "{threads} OpenMP threads would share {}",
                    count(cpus.len(), "hardware thread")
                );
                Code::TooManyThreads.warning(message).detail(format!(
                    "{} {owners}: CPUs {cpus}",
                    if ranks.len() == 1 { "rank" } else { "ranks" }
                ))
            })
        })
    });
    crowded.into_iter().collect()
}

fn propose(subject: &Subject) -> Vec<Proposal> {
    subject
        .threads
        .values()
        .max()
        .map(|&threads| shapes::for_threads(subject, threads))
        .unwrap_or_default()
}
