//! Parallel groups that do not divide the ranks or the model, or that cross nodes.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::job::{Trainer, WorkOptions};

use super::proposal::Proposal;
use super::resize;
use super::rule::Rule;
use crate::predict::parallel::first_split_run;
use crate::subject::Subject;

pub const RULE: Rule = Rule { code: Code::ParallelShape, find, propose };

/// `whole` must be a multiple of the product of `factors`.
struct Division {
    what: &'static str,
    whole: u64,
    factors: Vec<(&'static str, u64)>,
}

impl Division {
    fn divisor(&self) -> u128 {
        self.factors.iter().map(|&(_, factor)| u128::from(factor)).product()
    }

    fn fails(&self) -> bool {
        !u128::from(self.whole).is_multiple_of(self.divisor())
    }
}

fn failures(work: &WorkOptions, ranks: u64) -> Vec<Division> {
    let [tp, pp, cp, ep] = [("tp", work.tp), ("pp", work.pp), ("cp", work.cp), ("ep", work.ep)]
        .map(|(name, size)| (name, size.unwrap_or(1)));
    let division = |what, whole: Option<u64>, factors: &[_]| {
        Some(Division { what, whole: whole?, factors: factors.to_vec() })
    };
    let per_stage =
        work.layers.filter(|layers| layers.is_multiple_of(pp.1)).map(|layers| layers / pp.1);
    let query_groups = work.query_groups.filter(|&groups| !tp.1.is_multiple_of(groups));
    let divisions = [
        work.ranks_per_trainer
            .and_then(|size| division("ranks", Some(ranks), &[("ranks per trainer", size)])),
        division("ranks", work.ranks_per_trainer.or(Some(ranks)), &[tp, pp, cp]),
        work.ep.and_then(|_| division("ranks", Some(ranks), &[tp, ep, pp])),
        division("heads", work.heads, &[tp]),
        division("query groups", query_groups, &[tp]),
        division("experts", work.experts, &[ep]),
        division("layers", work.layers, &[pp]),
        work.layers_per_virtual_stage.and_then(|size| {
            division("layers per stage", per_stage, &[("layers per virtual stage", size)])
        }),
        division("tokens", work.sequence_length.filter(|_| cp.1 > 1), &[("halves", 2), cp]),
    ];
    divisions.into_iter().flatten().filter(Division::fails).collect()
}

fn find(subject: &Subject) -> Vec<Finding> {
    let (Some(plan), work) = (subject.plan(), &subject.job.work) else { return Vec::new() };
    let balances_stages = work.trainer().is_some_and(|trainer| trainer != Trainer::Megatron);
    let describe = |division: Division| {
        let factors =
            division.factors.iter().map(|(name, factor)| format!("{name} {factor}")).join(" x ");
        let product = if division.factors.len() > 1 {
            format!(" = {}", division.divisor())
        } else {
            String::new()
        };
        let is_uneven_only = division.what == "layers"
            && balances_stages
            && u128::from(division.whole) > division.divisor();
        let severity = if is_uneven_only { Severity::Warning } else { Severity::Error };
        Code::ParallelShape.finding(
            severity,
            format!(
                "{} {} are not a multiple of {factors}{product}",
                division.whole, division.what
            ),
        )
    };
    let findings = failures(work, plan.rank_count().into()).into_iter().map(describe).collect_vec();
    if !findings.is_empty() {
        return findings;
    }
    let crossing = work.tp.and_then(|size| Some((size, first_split_run(plan, size)?)));
    let warn = |(size, first): (u64, u64)| {
        Code::ParallelShape.warning(format!(
            "the tensor-parallel group of ranks {first}-{} crosses nodes",
            first + size - 1
        ))
    };
    crossing.map(warn).into_iter().collect()
}

type Field = fn(&mut WorkOptions) -> &mut Option<u64>;

const SIZES: [(&str, Field); 6] = [
    ("tp", |work| &mut work.tp),
    ("pp", |work| &mut work.pp),
    ("cp", |work| &mut work.cp),
    ("ep", |work| &mut work.ep),
    ("ranks-per-trainer", |work| &mut work.ranks_per_trainer),
    ("layers-per-virtual-stage", |work| &mut work.layers_per_virtual_stage),
];

/// Each size changed alone to the nearest values that work, and the nearest rank counts that do.
fn propose(subject: &Subject) -> Vec<Proposal> {
    let (Some(plan), work) = (subject.plan(), &subject.job.work) else { return Vec::new() };
    let ranks = u64::from(plan.rank_count());
    let stays_on_nodes = |work: &WorkOptions| {
        !failures(&subject.job.work, ranks).is_empty()
            || first_split_run(plan, work.tp.unwrap_or(1)).is_none()
    };
    let mut proposals = Vec::new();
    for (flag, field) in SIZES {
        let Some(now) = *field(&mut work.clone()) else { continue };
        let with = |size| {
            let mut changed = work.clone();
            *field(&mut changed) = Some(size);
            changed
        };
        let mut candidates = [ranks, work.layers.unwrap_or(1)].map(resize::divisors).concat();
        candidates
            .retain(|&size| failures(&with(size), ranks).is_empty() && stays_on_nodes(&with(size)));
        candidates.sort_unstable();
        let change = |size| {
            Proposal::new(subject, |options| *field(&mut options.work) = Some(size))
                .saying(format!("use --{flag} {size}"))
        };
        proposals.extend(resize::around(&candidates, now).map(change));
    }
    if let Some(unit) = failures(work, ranks)
        .first()
        .filter(|first| first.what == "ranks")
        .and_then(|first| u64::try_from(first.divisor()).ok())
    {
        let nearest = [ranks / unit * unit, (ranks / unit + 1).saturating_mul(unit)];
        proposals.extend(nearest.into_iter().filter_map(|ranks| resize::exactly(subject, ranks)));
    }
    proposals
}
