//! Other sizes for a job and its batch, which several findings offer as fixes.

use itertools::Itertools;
use rankplan_model::job::{MAX_RANKS, WorkKey};
use rankplan_model::plan::Misfit;
use rankplan_model::prose::count;

use super::proposal::Proposal;
use crate::subject::Subject;

pub fn batch(subject: &Subject, size: u64) -> Proposal {
    let verb =
        if subject.job.work.batch_size.is_some_and(|now| now > size) { "lower" } else { "raise" };
    Proposal::setting(subject, WorkKey::BatchSize, size)
        .saying(format!("{verb} the batch to {size}"))
}

/// The job with `ranks` ranks, on nodes that are as full as they are now.
pub fn exactly(subject: &Subject, ranks: u64) -> Option<Proposal> {
    let ranks = u32::try_from(ranks).ok().filter(|ranks| (1..=MAX_RANKS).contains(ranks))?;
    let per_node = subject.plan()?.nodes[0].ranks;
    let nodes = ranks.div_ceil(per_node);
    let proposal = Proposal::new(subject, |options| {
        let node = &options.node;
        let is_stated =
            node.ranks_per_node.is_some() || node.map.is_some() || node.rank_cpus.is_some();
        options.ranks = (!is_stated || options.ranks.is_some() || !ranks.is_multiple_of(per_node))
            .then_some(ranks);
        options.node.nodes = options.node.nodes.map(|_| nodes).or((nodes > 1).then_some(nodes));
        options.work.ranks_per_trainer =
            options.work.ranks_per_trainer.map(|size| size.min(ranks.into()));
    });
    Some(
        proposal
            .saying(format!("use {} on {}", count(ranks, "rank"), count(nodes, "node")))
            .resizing(subject),
    )
}

/// The job on as many whole nodes as stay within `ranks`, or on part of one.
pub fn at_most(subject: &Subject, ranks: u64) -> Option<Proposal> {
    let per_node = u64::from(subject.plan()?.nodes[0].ranks);
    exactly(subject, if ranks < per_node { ranks } else { ranks - ranks % per_node })
}

/// A job of several programs on more nodes: the next few counts, `likely`, and then ever more.
pub fn programs_on_more_nodes(subject: &Subject, likely: Option<u32>) -> Option<Proposal> {
    let options = &subject.job.options;
    let ranks = options.program.iter().map(|program| program.ranks).reduce(u32::saturating_add)?;
    let least = match &subject.placed {
        _ if !options.node_group.is_empty() => return None,
        Ok(plan) => plan.node_count() + 1,
        Err(Misfit::Nodes { needed, .. }) => (*needed)?,
        Err(_) => 2,
    };
    let growing = std::iter::successors(Some(least), |nodes| nodes.checked_add(nodes.div_ceil(2)));
    let counts = (least..least + 3).chain(likely).chain(growing.take(8)).chain([ranks]);
    let node_counts =
        counts.filter(|nodes| (least..=ranks).contains(nodes)).sorted().dedup().collect_vec();
    (!node_counts.is_empty()).then(|| Proposal::on_nodes(subject, node_counts))
}

/// In rising order. Only those up to the largest job are sought.
pub fn divisors(number: u64) -> Vec<u64> {
    let small = (1..=number.isqrt().min(1 << 16)).filter(|&divisor| number.is_multiple_of(divisor));
    let mut all: Vec<u64> = small.flat_map(|divisor| [divisor, number / divisor]).collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// Of rising `choices`, the one just below `now` and the one just above.
pub fn around(choices: &[u64], now: u64) -> impl Iterator<Item = u64> + use<> {
    let below = choices.iter().copied().rfind(|&choice| choice < now);
    below.into_iter().chain(choices.iter().copied().find(|&choice| choice > now))
}
