//! An epoch whose samples do not divide among the ranks.

use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::job::Trainer;
use rankplan_model::prose::count;

use super::proposal::Proposal;
use super::resize;
use super::rule::Rule;
use crate::predict::batch::Epoch;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::UnevenEpoch, find, propose };

fn find(subject: &Subject) -> Vec<Finding> {
    let (Some(parallel), Some(epoch)) = (subject.parallel(), subject.epoch()) else {
        return Vec::new();
    };
    let (work, ranks) = (&subject.job.work, parallel.data);
    let samples = work.samples.map_or(0, |samples| samples.0);
    let is_sampled =
        matches!(work.trainer(), Some(Trainer::PyTorch | Trainer::DeepSpeed | Trainer::Horovod));
    let finding = match epoch {
        Epoch { most_samples: 0, .. } => Code::UnevenEpoch
            .error(format!("all {} are dropped, and no rank gets any", count(samples, "sample"))),
        Epoch { least_steps: Some(least), most_steps: Some(most), .. } if least < most => {
            Code::UnevenEpoch
                .error(format!(
                    "some ranks take {} in an epoch and the others {least}, so the job stalls",
                    count(most, "step")
                ))
                .detail(format!(
                    "{samples} samples give the ranks {} or {} each",
                    epoch.least_samples, epoch.most_samples
                ))
                .advice("call hvd.join() at the end of the epoch; it works only with allreduce")
        }
        Epoch { duplicated: 1.., .. } => Code::UnevenEpoch
            .warning(format!(
                "each of {ranks} ranks gets {} samples, with {} duplicated",
                epoch.most_samples, epoch.duplicated
            ))
            .detail(format!(
                "drop_last would give each {} and lose {}",
                samples / ranks,
                samples % ranks
            )),
        Epoch { dropped: 1.., .. } => Code::UnevenEpoch.finding(
            if is_sampled { Severity::Warning } else { Severity::Note },
            format!(
                "each of {ranks} ranks gets {} samples, with {} dropped",
                epoch.least_samples, epoch.dropped
            ),
        ),
        Epoch { last_batch: Some(last), most_steps: Some(2..), .. }
            if last < ranks && subject.batch().is_some_and(|(_, batch)| batch.idle == 0) =>
        {
            Code::UnevenEpoch.warning(format!(
                "the last batch of an epoch has {}, so {} of {ranks} ranks have none",
                count(last, "sample"),
                ranks - last
            ))
        }
        _ => return Vec::new(),
    };
    vec![finding]
}

fn propose(subject: &Subject) -> Vec<Proposal> {
    let (Some(parallel), Some(samples)) = (subject.parallel(), subject.job.work.samples) else {
        return Vec::new();
    };
    let drops = subject.job.work.drop_last;
    let other_way = Proposal::new(subject, |options| options.work.drop_last = !drops);
    let other_way = other_way.saying(if drops {
        "keep the last samples"
    } else {
        "drop the samples that do not divide"
    });
    let groups = resize::around(&resize::divisors(samples.0), parallel.data);
    let sizes =
        groups.filter_map(|groups| resize::exactly(subject, groups.checked_mul(parallel.model())?));
    [other_way].into_iter().chain(sizes).collect()
}
