//! A batch that does not divide among the ranks and their passes.

use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::job::{Trainer, WorkOptions};

use super::proposal::Proposal;
use super::rule::Rule;
use super::{batch_too_small, resize};
use crate::predict::batch::Batch;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::BatchIndivisible, find, propose };

fn find(subject: &Subject) -> Vec<Finding> {
    let Some((_, batch)) = subject.batch() else { return without_sizes(&subject.job.work) };
    let work = &subject.job.work;
    let is_said_already = batch.idle > 0 && batch_too_small::severity(subject) == Severity::Error;
    let is_strict = matches!(work.trainer(), Some(Trainer::DeepSpeed | Trainer::Megatron))
        || work.framework.is_none() && work.micro_batch.is_some() && batch.idle == 0;
    let finding = match work.trainer() {
        _ if is_said_already => None,
        _ if is_strict => product(work, batch, Severity::Error).or_else(|| interleaving(work, batch)),
        _ if batch.idle > 0 => None,
        Some(Trainer::PyTorch | Trainer::Horovod) => product(work, batch, Severity::Warning),
        Some(Trainer::Marian) => None,
        _ => (batch.least_per_rank < batch.most_per_rank).then(|| {
            let Batch { global, data_parallel, least_per_rank: least, most_per_rank: most, .. } = batch;
            Code::BatchIndivisible.note(format!("a global batch of {global} gives {} of {data_parallel} ranks {most} samples, and the others {least}", global % data_parallel))
        }),
    };
    finding.into_iter().collect()
}

fn without_sizes(work: &WorkOptions) -> Vec<Finding> {
    let is_alone = work.accumulation_steps.is_some()
        && work.batch_size.is_none()
        && work.micro_batch.is_none();
    let finding = Code::BatchIndivisible
        .error("DeepSpeed cannot work out a batch from the accumulation steps alone")
        .advice("give the global or the micro batch too");
    (is_alone && work.trainer() == Some(Trainer::DeepSpeed))
        .then_some(finding)
        .into_iter()
        .collect()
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
    (product != batch.global.into()).then(|| {
        Code::BatchIndivisible.finding(
            severity,
            format!(
                "a global batch of {} does not divide among {ranks} data-parallel ranks",
                batch.global
            ),
        )
        .detail(format!(
            "micro-batch {micro} x accumulation steps {steps} x data-parallel {ranks} = {product}"
        ))
    })
}

fn interleaving(work: &WorkOptions, batch: Batch) -> Option<Finding> {
    let (stages, (_, passes)) = (work.pp?, factors(work, batch));
    (work.layers_per_virtual_stage.is_some() && work.micro_batch.is_some() && !passes.is_multiple_of(stages))
        .then(|| Code::BatchIndivisible.error(format!("an interleaved pipeline of {stages} stages cannot take {passes} micro-batches in a step")))
}

fn propose(subject: &Subject) -> Vec<Proposal> {
    let Some((parallel, batch)) = subject.batch() else { return Vec::new() };
    let work = &subject.job.work;
    let passes =
        work.accumulation_steps.or(work.pp.filter(|_| work.layers_per_virtual_stage.is_some()));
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
