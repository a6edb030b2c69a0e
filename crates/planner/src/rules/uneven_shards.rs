//! An optimizer's state that does not divide into equal shards.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{Sharding, Trainer, WorkKey, WorkOptions};
use rankplan_model::units::Count;

use super::proposal::Proposal;
use super::rule::Rule;
use super::{read_numbers, resize};
use crate::predict::shards::Shards;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::UnevenShards, find, propose };

const KEYS: [WorkKey; 2] = [WorkKey::DevicesPerRank, WorkKey::Sharding];

fn find(subject: &Subject) -> Vec<Finding> {
    let work = &subject.job.work;
    if work.parameters.is_none() {
        return of_unknown_model(subject).unwrap_or_default();
    }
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
    finding.map(|finding| read_numbers::blame(subject, finding, &KEYS)).unwrap_or_default()
}

/// Marian's flags give the number of shards. Whether that divides any model depends on the padding.
fn of_unknown_model(subject: &Subject) -> Option<Vec<Finding>> {
    let (work, mode) = (&subject.job.work, subject.job.work.sharding?);
    subject.training().filter(|_| work.trainer() == Some(Trainer::Marian))?;
    let smallest = WorkOptions { parameters: Some(Count(1)), ..work.clone() };
    let shards = Shards::of(&smallest, subject.plan()?, subject.parallel()?, mode)?;
    let (count, unit) = (shards.counts[0], shards.parameters);
    (shards.padding > 0).then(|| {
        let message = format!("Marian needs {count} equal {mode} shards, but pads its parameters only to a multiple of {unit}");
        let finding = Code::UnevenShards.error(message).advice("give the padded total that Marian logs as --parameters");
        let place = KEYS.iter().find_map(|&key| subject.spelling(key).filter(|it| it.is_given()));
        Finding::unless(finding.at(place.map(|it| it.place.clone())), "the model's parameters happen to divide")
    })
}

fn propose(subject: &Subject) -> Vec<Proposal> {
    let Some(plan) = subject.plan() else { return Vec::new() };
    let other = if subject.job.work.sharding == Some(Sharding::Local) {
        Sharding::Global
    } else {
        Sharding::Local
    };
    let switch = Proposal::setting(subject, WorkKey::Sharding, other)
        .saying(format!("use {other} sharding"));
    let power = 1 << plan.rank_count().ilog2();
    [switch]
        .into_iter()
        .chain([power, 2 * power].into_iter().filter_map(|ranks| resize::exactly(subject, ranks)))
        .collect()
}
