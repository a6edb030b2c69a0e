//! A batch with too few samples to give each rank some.

use rankplan_model::cpuset::RankSet;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::job::{Framework, Trainer, WorkKey};
use rankplan_model::prose::count;
use rankplan_model::release::Version;

use super::nearness::Remedy;
use super::proposal::Proposal;
use super::rule::Rule;
use super::{read_numbers, resize};
use crate::predict::batch::Batch;
use crate::predict::parallel::Parallel;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::BatchTooSmall, find, propose };

fn find(subject: &Subject) -> Vec<Finding> {
    let Some((parallel, batch)) = subject.batch().filter(|(_, batch)| batch.idle > 0) else {
        return Vec::new();
    };
    let sharers = if parallel.model() == 1 { "rank" } else { "data-parallel group" };
    let message = format!(
        "a global batch of {} on {} leaves {} without a sample",
        batch.global,
        count(batch.data_parallel, sharers),
        count(batch.idle, sharers)
    );
    let mut finding = Code::BatchTooSmall
        .finding(severity(subject), message)
        .detail(format!("idle ranks: {}", idle_ranks(parallel, batch)));
    if subject.job.work.trainer() == Some(Trainer::Lbann) {
        finding = finding
            .detail("LBANN aborts on this before 0.102, and lets those ranks idle from 0.102 on");
    }
    read_numbers::blame(subject, finding, &[WorkKey::BatchSize])
}

pub fn severity(subject: &Subject) -> Severity {
    let work = &subject.job.work;
    let may_idle = match work.framework {
        Some(Framework { trainer: Trainer::Lbann, version }) => {
            version.is_none_or(|version| version >= Version(0, 102, 0))
        }
        _ => work.allow_idle,
    };
    if may_idle { Severity::Warning } else { Severity::Error }
}

/// The last groups of each pipeline stage; past a few stages or trainers, those of the first ones.
fn idle_ranks(parallel: Parallel, batch: Batch) -> RankSet {
    let group = parallel.tensor * parallel.context;
    let stage = group * parallel.data;
    let stages = (0..parallel.pipeline * parallel.trainers).take(16).map(|number| number * stage);
    RankSet::from_ranges(
        stages.map(|first| (first + batch.global * group) as u32..=(first + stage - 1) as u32),
    )
}

fn propose(subject: &Subject) -> Vec<Proposal> {
    let Some((parallel, batch)) = subject.batch() else { return Vec::new() };
    let work = &subject.job.work;
    let each = work.micro_batch.unwrap_or(1) * work.accumulation_steps.unwrap_or(1);
    let mut proposals = vec![resize::batch(subject, parallel.data.saturating_mul(each))];
    proposals.extend(resize::at_most(subject, batch.global / each * parallel.model()));
    if work.ranks_per_trainer.is_some() || work.trainer() == Some(Trainer::Lbann) {
        let ranks = parallel.data * parallel.trainers;
        let smaller =
            resize::divisors(ranks).into_iter().rfind(|&size| (2..=batch.global).contains(&size));
        proposals.extend(smaller.map(|size| {
            Proposal::setting(subject, WorkKey::RanksPerTrainer, size)
                .saying(format!("use trainers of {size} ranks"))
        }));
    }
    proposals.push(
        Proposal::new(subject, |options| options.work.allow_idle = true)
            .saying("accept the idle ranks")
            .being(Remedy::Endurance),
    );
    proposals
}
