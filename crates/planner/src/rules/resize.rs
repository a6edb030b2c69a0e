//! Other sizes for a job and its batch, which several findings offer as fixes.

use itertools::Itertools;
use rankplan_model::job::{MAX_RANKS, WorkKey};
use rankplan_model::prose::count;

use super::proposal::Proposal;
use super::shapes;
use crate::subject::Subject;

pub fn batch(subject: &Subject, size: u64) -> Proposal {
    let verb =
        if subject.job.work.batch_size.is_some_and(|now| now > size) { "lower" } else { "raise" };
    Proposal::setting(subject, WorkKey::BatchSize, size)
        .saying(format!("{verb} the batch to {size}"))
}

/// The job with `ranks` ranks, on no more nodes than they need. A job that leaves much of each
/// node free may have its reasons, so its nodes get at most twice as full, and a count per node that
/// was chosen for CPUs gives way only to spare the job more nodes.
pub fn exactly(subject: &Subject, ranks: u64) -> Option<Proposal> {
    let ranks = u32::try_from(ranks).ok().filter(|ranks| (1..=MAX_RANKS).contains(ranks))?;
    let plan = subject.plan()?;
    if subject.has_copies() {
        let on_same_nodes = Proposal::new(subject, |options| options.ranks = Some(ranks));
        let on_fewest = Proposal::new(subject, |options| {
            (options.ranks, options.node.nodes) = (Some(ranks), None);
        });
        let summary = format!("use {} in each copy", count(ranks, "rank"));
        let described = [on_same_nodes, on_fewest].map(|it| it.saying(&summary).resizing(subject));
        return described.into_iter().reduce(Proposal::or);
    }
    let per_node = plan.nodes[0].ranks;
    let as_full = ranks.div_ceil(per_node);
    let room = shapes::room_for_ranks(subject).unwrap_or(0).clamp(per_node, 2 * per_node);
    let node = &subject.job.options.node;
    let is_stated = node.ranks_per_node.is_some() || node.map.is_some() || node.rank_cpus.is_some();
    let has_gpus = plan.bindings().any(|rank| !rank.gpus.is_empty());
    let fewest = (has_gpus || !is_stated).then_some(ranks.div_ceil(room));
    let same = Some(plan.node_count()).filter(|&it| !is_stated || ranks.is_multiple_of(it));
    let fewer = fewest.into_iter().chain(same).filter(|&nodes| nodes < as_full);
    let fuller = fewer
        .sorted()
        .dedup()
        .filter_map(|nodes| Some((nodes, shapes::on_nodes(subject, ranks, nodes)?)));
    let alike = Proposal::new(subject, |options| {
        options.ranks = (!is_stated || options.ranks.is_some() || !ranks.is_multiple_of(per_node))
            .then_some(ranks);
        options.node.nodes =
            options.node.nodes.map(|_| as_full).or((as_full > 1).then_some(as_full));
    });
    let described = fuller.chain([(as_full, alike)]).map(|(nodes, proposal)| {
        let trainer = subject.job.options.work.ranks_per_trainer.map(|size| size.min(ranks.into()));
        proposal
            .and(|options| options.work.ranks_per_trainer = trainer)
            .saying(format!("use {} on {}", count(ranks, "rank"), count(nodes, "node")))
            .resizing(subject)
    });
    described.reduce(Proposal::or)
}

/// The job on as many whole nodes as stay within `ranks`, or on part of one.
pub fn at_most(subject: &Subject, ranks: u64) -> Option<Proposal> {
    let per_node = u64::from(subject.plan()?.nodes[0].ranks);
    exactly(subject, if ranks < per_node { ranks } else { ranks - ranks % per_node })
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
