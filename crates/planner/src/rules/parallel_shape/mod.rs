//! Parallel groups that do not divide the ranks or the model, or that cross nodes.

mod fault;
mod groups;
mod stages;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::job::{Trainer, WorkKey, WorkOptions};
use rankplan_model::plan::Plan;
use rankplan_model::release::Version;

use self::fault::Fault;
use super::nearness::Remedy;
use super::proposal::Proposal;
use super::rule::Rule;
use super::{read_numbers, resize};
use crate::predict::parallel::first_split_run;
use crate::predict::pipeline::UnevenStages;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::ParallelShape, find, propose };

fn faults(work: &WorkOptions, ranks: u64) -> Vec<Fault> {
    groups::faults(work, ranks).into_iter().chain(stages::faults(work)).collect()
}

fn find(subject: &Subject) -> Vec<Finding> {
    let (Some(plan), work) = (subject.plan(), &subject.job.work) else { return Vec::new() };
    let ranks = u64::from(plan.rank_count());
    let faults = faults(work, ranks);
    if faults.is_empty() {
        return crossing(subject, plan).unwrap_or_default();
    }
    let may_be_lowered = may_be_lowered(subject, ranks);
    let describe = |fault: Fault| {
        let severity = if fault.is_harmless { Severity::Warning } else { Severity::Error };
        let mut finding = Code::ParallelShape.finding(severity, fault.message);
        finding.details.extend(fault.detail.map(String::from));
        read_numbers::blame(subject, finding, &fault.keys)
    };
    let doubt = |finding: Finding| match work.trainer() {
        _ if !may_be_lowered || !finding.is_error() => vec![finding],
        Some(Trainer::DeepSpeed) => {
            let warning = Finding { severity: Severity::Warning, ..finding };
            vec![warning.detail("Megatron-DeepSpeed silently lowers tp and pp to fit")]
        }
        _ => Finding::unless(
            finding.advice("for a current Megatron-LM, say so with --framework megatron"),
            "the program is Megatron-DeepSpeed or Megatron-LM before 0.9, which lower tp and pp to fit",
        ),
    };
    faults.into_iter().flat_map(describe).flat_map(doubt).collect()
}

/// Older Megatrons silently cut tp and then pp down to the ranks, and run if the rest fits.
fn may_be_lowered(subject: &Subject, ranks: u64) -> bool {
    let may_be_old = match subject.job.options.work.framework {
        Some(it) => {
            it.trainer == Trainer::Megatron && it.version.is_some_and(|it| it < Version(0, 9, 0))
        }
        None => subject.training().is_some_and(|training| training.may_be_old_megatron),
    };
    let work = &subject.job.work;
    let tp = work.tp.unwrap_or(1).min(ranks);
    let pp = work.pp.unwrap_or(1).min(ranks / tp);
    may_be_old
        && faults(&WorkOptions { tp: Some(tp), pp: Some(pp), ..work.clone() }, ranks)
            .iter()
            .all(|it| it.is_harmless)
}

fn crossing(subject: &Subject, plan: &Plan) -> Option<Vec<Finding>> {
    let size = subject.job.work.tp?;
    let first = first_split_run(plan, size)?;
    let last = first + size - 1;
    let message = format!("the tensor-parallel group of ranks {first}-{last} crosses nodes");
    Some(read_numbers::blame(subject, Code::ParallelShape.warning(message), &[WorkKey::Tp]))
}

fn propose(subject: &Subject) -> Vec<Proposal> {
    let (Some(plan), work) = (subject.plan(), &subject.job.work) else { return Vec::new() };
    let ranks = u64::from(plan.rank_count());
    let faults = faults(work, ranks);
    let mut proposals = other_sizes(subject, plan, faults.is_empty());
    proposals.extend(other_stages(subject));
    if let Some(unit) = faults.first().and_then(|first| first.rank_unit) {
        let nearest = [ranks / unit * unit, (ranks / unit + 1).saturating_mul(unit)];
        proposals.extend(nearest.into_iter().filter_map(|ranks| resize::exactly(subject, ranks)));
    }
    proposals
}

/// Each size changed alone to the nearest values that work.
fn other_sizes(subject: &Subject, plan: &Plan, must_stay_on_nodes: bool) -> Vec<Proposal> {
    let (work, ranks) = (&subject.job.work, u64::from(plan.rank_count()));
    let sizes = [
        (WorkKey::Etp, work.ep.or(work.etp).map(|_| work.expert_tensor_size())),
        (WorkKey::Tp, work.tp),
        (WorkKey::Pp, work.pp),
        (WorkKey::Cp, work.cp),
        (WorkKey::Ep, work.ep),
        (WorkKey::RanksPerTrainer, work.ranks_per_trainer),
        (WorkKey::LayersPerVirtualStage, work.layers_per_virtual_stage),
        (WorkKey::VirtualStages, work.virtual_stages),
        (WorkKey::ZeroStage, work.zero_stage),
    ];
    let wholes = [ranks, work.counted_layers().unwrap_or(1)];
    let divisors = wholes.into_iter().flat_map(resize::divisors).sorted().dedup().collect_vec();
    let nearest = |(key, now): (WorkKey, u64)| {
        let fits = |size: &u64| {
            let mut changed = work.clone();
            changed.set(key, Some(&size.to_string())).is_ok()
                && faults(&changed, ranks).is_empty()
                && !(must_stay_on_nodes && first_split_run(plan, changed.tp.unwrap_or(1)).is_some())
        };
        let fitting = divisors.iter().copied().filter(fits).collect_vec();
        resize::around(&fitting, now).map(move |size| {
            let crosses_nodes = key == WorkKey::Tp && first_split_run(plan, size).is_some();
            let remedy = if crosses_nodes { Remedy::Endurance } else { Remedy::Cure };
            Proposal::setting(subject, key, size).being(remedy)
        })
    };
    sizes.into_iter().filter_map(|(key, size)| Some((key, size?))).flat_map(nearest).collect()
}

/// Megatron-LM's ways to keep pp where the layers do not divide by it.
fn other_stages(subject: &Subject) -> Vec<Proposal> {
    let work = &subject.job.work;
    let is_megatron = work.trainer().is_none_or(|trainer| trainer == Trainer::Megatron);
    let Some((layers, stages)) = work.layers.zip(work.pp) else { return Vec::new() };
    if !is_megatron || stages::faults(work).is_empty() {
        return Vec::new();
    }
    let uneven = UnevenStages::of(layers, stages, work.virtual_stages.unwrap_or(1));
    let uneven = uneven.map(|UnevenStages { first, middle, last }| {
        let between = match stages - 2 {
            few @ ..=4 => format!("{middle},").repeat(few as usize),
            many => format!(" {many} x {middle}, "),
        };
        let sizes = [(WorkKey::FirstStageLayers, first), (WorkKey::LastStageLayers, last)];
        Proposal::changing(subject, sizes.map(|(key, size)| (key, Some(size.to_string()))).into())
            .giving(format!("stages of {first},{between}{last} layers"))
    });
    let counted = [&[WorkKey::LossAsLayer][..], &[WorkKey::EmbeddingAsLayer, WorkKey::LossAsLayer]];
    let counted = counted
        .map(|keys| Proposal::changing(subject, keys.iter().map(|&key| (key, None)).collect()));
    uneven.into_iter().chain(counted).collect()
}
