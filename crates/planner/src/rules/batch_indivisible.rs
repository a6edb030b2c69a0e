//! A batch that does not divide among the ranks and their passes.

use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::job::{Trainer, WorkKey, WorkOptions};

use super::proposal::Proposal;
use super::rule::Rule;
use super::{batch_too_small, read_numbers, resize};
use crate::predict::batch::Batch;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::BatchIndivisible, find, propose };

fn find(subject: &Subject) -> Vec<Finding> {
    let finding = match subject.batch() {
        Some((_, batch)) => among_ranks(subject, batch),
        None => on_any_ranks(&subject.job.work),
    };
    let keys = [WorkKey::BatchSize, WorkKey::MicroBatch, WorkKey::AccumulationSteps];
    finding.map(|finding| read_numbers::blame(subject, finding, &keys)).unwrap_or_default()
}

fn among_ranks(subject: &Subject, batch: Batch) -> Option<Finding> {
    let work = &subject.job.work;
    let is_said_already = batch.idle > 0 && batch_too_small::severity(subject) == Severity::Error;
    let is_strict = matches!(work.trainer(), Some(Trainer::DeepSpeed | Trainer::Megatron))
        || work.framework.is_none() && work.micro_batch.is_some() && batch.idle == 0;
    match work.trainer() {
        _ if is_said_already => None,
        _ if is_strict => product(work, batch, Severity::Error).or_else(|| interleaving(work, batch)),
        _ if batch.idle > 0 => None,
        Some(Trainer::PyTorch | Trainer::Horovod) => product(work, batch, Severity::Warning),
        Some(Trainer::Marian) => None,
        _ => (batch.least_per_rank < batch.most_per_rank).then(|| {
            let Batch { global, data_parallel, least_per_rank: least, most_per_rank: most, .. } = batch;
            Code::BatchIndivisible.note(format!("a global batch of {global} gives {} of {data_parallel} ranks {most} samples, and the others {least}", global % data_parallel))
        }),
    }
}

/// What can be told without the data-parallel size, so that a wrong shape does not hide it.
fn on_any_ranks(work: &WorkOptions) -> Option<Finding> {
    match (work.trainer()?, work.batch_size, work.micro_batch, work.accumulation_steps) {
        (Trainer::DeepSpeed, None, None, Some(_)) => Some(
            Code::BatchIndivisible
                .error("DeepSpeed cannot work out a batch from the accumulation steps alone")
                .advice("give the global or the micro batch too"),
        ),
        (Trainer::DeepSpeed | Trainer::Megatron, Some(global), Some(micro), _)
            if !global.is_multiple_of(micro) =>
        {
            let message =
                format!("a global batch of {global} is not a multiple of the micro-batch {micro}");
            Some(Code::BatchIndivisible.error(message))
        }
        _ => None,
    }
}

/// The micro-batch and the accumulation steps, with a missing one derived as DeepSpeed does.
fn factors(work: &WorkOptions, batch: Batch) -> (u64, u64) {
    let each = batch.least_per_rank;
    match (work.micro_batch, work.accumulation_steps) {
        (Some(micro), steps) => (micro, steps.unwrap_or(each / micro)),
        (None, steps) => (each / steps.unwrap_or(1), steps.unwrap_or(1)),
    }
}

fn product(work: &WorkOptions, batch: Batch, severity: Severity) -> Option<Finding> {
    let ((micro, steps), ranks) = (factors(work, batch), batch.data_parallel);
    let product = u128::from(micro) * u128::from(steps) * u128::from(ranks);
    let is_overstated = work.micro_batch.is_some() && work.accumulation_steps.is_some();
    (product != batch.global.into()).then(|| {
        let fault = match is_overstated && batch.global.is_multiple_of(ranks) {
            true => "is not what the other sizes come to on",
            false => "does not divide among",
        };
        let message =
            format!("a global batch of {} {fault} {ranks} data-parallel ranks", batch.global);
        Code::BatchIndivisible.finding(severity, message).detail(format!(
            "micro-batch {micro} x accumulation steps {steps} x data-parallel {ranks} = {product}"
        ))
    })
}

/// Micro-batches go through the virtual stages in groups, and none may be shorter than the pipeline.
fn interleaving(work: &WorkOptions, batch: Batch) -> Option<Finding> {
    let (stages, (_, passes)) = (work.pp?, factors(work, batch));
    let group = work.micro_batch_group.unwrap_or(stages);
    let fits = (stages..=passes).contains(&group) && !(1..stages).contains(&(passes % group));
    (work.is_interleaved() && work.micro_batch.is_some() && !fits).then(|| {
        let groups =
            if group == stages { String::new() } else { format!(", in groups of {group}") };
        Code::BatchIndivisible.error(format!(
            "an interleaved pipeline of {stages} stages cannot take {} in a step{groups}",
            if passes == 1 { "1 micro-batch".into() } else { format!("{passes} micro-batches") }
        ))
    })
}

fn propose(subject: &Subject) -> Vec<Proposal> {
    let Some((parallel, batch)) = subject.batch() else { return Vec::new() };
    let work = &subject.job.work;
    let group = work.micro_batch_group.or(work.pp).filter(|_| work.is_interleaved());
    let passes = work.accumulation_steps.or(group);
    let each = work.micro_batch.unwrap_or(1) * passes.unwrap_or(1);
    let unit = each.saturating_mul(parallel.data);
    let sizes = match (work.micro_batch, work.accumulation_steps) {
        (Some(_), Some(_)) => vec![unit],
        _ => vec![
            batch.global / unit * unit,
            (batch.global / unit).saturating_add(1).saturating_mul(unit),
        ],
    };
    let mut proposals: Vec<_> = sizes
        .into_iter()
        .filter(|&size| size > 0)
        .map(|size| resize::batch(subject, size))
        .collect();
    if let (Some(micro), Some(_)) = (work.micro_batch, work.accumulation_steps) {
        let steps = batch.least_per_rank / micro;
        proposals.push(Proposal::setting(subject, WorkKey::AccumulationSteps, steps));
    }
    if batch.global.is_multiple_of(each) {
        let groups = resize::around(&resize::divisors(batch.global / each), parallel.data);
        proposals.extend(
            groups.filter_map(|groups| {
                resize::exactly(subject, groups.checked_mul(parallel.model())?)
            }),
        );
    }
    proposals
}
