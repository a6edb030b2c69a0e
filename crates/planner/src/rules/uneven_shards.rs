//! An optimizer's state that does not divide into equal shards.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{Sharding, Trainer};

use super::proposal::Proposal;
use super::resize;
use super::rule::Rule;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::UnevenShards, find, propose };

fn find(subject: &Subject) -> Vec<Finding> {
    let work = &subject.job.work;
    let shards = (work.trainer() == Some(Trainer::Marian))
        .then(|| subject.shards(work.sharding.unwrap_or(Sharding::Global)))
        .flatten();
    let finding = shards.and_then(|shards| match shards.counts[..] {
        [least, .., most] => Some(Code::UnevenShards.error(format!(
            "local sharding needs equal nodes, and these have {least} to {most} shards"
        ))),
        [count] if shards.padding > 0 => Some(
            Code::UnevenShards
                .error(format!(
                    "Marian cannot divide {} padded parameters into {count} equal {} shards",
                    shards.parameters, shards.mode
                ))
                .detail(format!(
                    "{} = {count} x {} + {}",
                    shards.parameters,
                    shards.parameters / count,
                    shards.parameters % count
                )),
        ),
        _ => None,
    });
    finding.into_iter().collect()
}

fn propose(subject: &Subject) -> Vec<Proposal> {
    let Some(plan) = subject.plan() else { return Vec::new() };
    let other = if subject.job.work.sharding == Some(Sharding::Local) {
        Sharding::Global
    } else {
        Sharding::Local
    };
    let switch = Proposal::new(subject, |options| options.work.sharding = Some(other))
        .saying(format!("use {other} sharding"));
    let power = 1 << plan.rank_count().ilog2();
    [switch]
        .into_iter()
        .chain([power, 2 * power].into_iter().filter_map(|ranks| resize::exactly(subject, ranks)))
        .collect()
}
