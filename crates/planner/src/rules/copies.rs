//! How the rules apply to several copies of a job: to each by itself, or to all together.

use std::iter::successors;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{JobOptions, MAX_COPIES, RankSize};
use rankplan_model::plan::{Misfit, copies_named};

use super::nearness::Remedy;
use super::proposal::Proposal;
use super::rule::Rule;
use crate::subject::Subject;

/// These are about the ranks of one `MPI_COMM_WORLD`. All others are about nodes.
const OF_ONE_WORLD: [Code; 10] = [
    Code::BatchIndivisible,
    Code::BatchTooSmall,
    Code::CountOverflow,
    Code::MixedTypeBcast,
    Code::ParallelShape,
    Code::ProgramRefuses,
    Code::SplitDegenerate,
    Code::SplitOverlap,
    Code::UnevenEpoch,
    Code::UnevenShards,
];

/// A rule about a world reports the first copy that has its worst finding.
pub fn find<'a>(rules: impl Iterator<Item = &'a Rule>, subject: &Subject) -> Vec<Finding> {
    let copies = subject.distinct_copies().collect_vec();
    let in_copy = |rule: &Rule, (number, copy): &(u32, Subject)| {
        let named = |finding: Finding| match number {
            0 => finding,
            _ => finding.detail(format!("this is in copy {number}")),
        };
        (rule.find)(copy).into_iter().map(named).collect_vec()
    };
    let of_rule = |rule: &Rule| {
        if copies.is_empty() || !OF_ONE_WORLD.contains(&rule.code) {
            return (rule.find)(subject);
        }
        let each = copies.iter().rev().map(|copy| in_copy(rule, copy));
        each.max_by_key(|found| found.iter().map(|it| it.severity).max()).unwrap_or_default()
    };
    rules.flat_map(of_rule).collect()
}

/// The proposals of a rule about nodes count a node's ranks, which here are those of several copies.
pub fn propose(rule: &Rule, subject: &Subject) -> Vec<Proposal> {
    match rule.code {
        _ if !subject.has_copies() => (rule.propose)(subject),
        // `check` has the plan of a line, and not the options that made its copies.
        _ if subject.job.options.copy_count() == 1 => Vec::new(),
        code if OF_ONE_WORLD.contains(&code) => subject.in_one_world(rule.propose),
        Code::IdleCores | Code::IdleGpus => fuller(subject),
        Code::DoesNotFit
        | Code::GpuFar
        | Code::OutOfMemory
        | Code::SharedCores
        | Code::Straddle => roomier(subject),
        _ => (rule.propose)(subject),
    }
}

/// The same copies with smaller ranks, on more nodes or sharing GPUs, and fewer copies.
pub fn roomier(subject: &Subject) -> Vec<Proposal> {
    let (copies, node) = (subject.job.options.copy_count(), &subject.job.options.node);
    let (nodes, fitting) = match subject.placed {
        Ok(ref plan) => (plan.node_count(), copies / 2),
        Err(Misfit::Copies { nodes, fitting, .. }) => (nodes, fitting),
        Err(_) => (1, 0),
    };
    let mut proposals = vec![sized(subject, RankSize::Max)];
    if subject.job.hosts().next().is_none() {
        let more = successors(Some(nodes + 1), |nodes| nodes.checked_add(nodes.div_ceil(2)));
        let counts = more.take(6).map(Some);
        let counts = subject.plan().is_none().then_some(None).into_iter().chain(counts);
        let on = |nodes| alike(subject, |options| options.node.nodes = nodes);
        proposals.extend(counts.map(on).reduce(Proposal::or));
    }
    if subject.plan().is_none() && fitting > 0 && node.gpus_per_rank == Some(1) {
        let sharers = copies.div_ceil(fitting);
        let shared = alike(subject, |options| {
            (options.node.gpus_per_rank, options.node.ranks_per_gpu) = (None, Some(sharers));
        });
        let summary = format!("let {sharers} ranks share each GPU");
        proposals.push(shared.saying(summary).being(Remedy::Workaround));
    }
    if fitting > 0 {
        let fewer = alike(subject, |options| options.copies = Some(fitting));
        proposals.push(fewer.saying(format!("run {} at a time", copies_named(fitting))));
    }
    proposals
}

/// The same copies with larger ranks or on fewer nodes, and as many copies as the nodes hold.
fn fuller(subject: &Subject) -> Vec<Proposal> {
    let Some(plan) = subject.plan() else { return Vec::new() };
    let fewest = alike(subject, |options| options.node.nodes = None);
    let (usable, idle) = plan.usable_and_idle_cores();
    let kinds = plan.kinds();
    let gpus = kinds.iter().filter(|kind| kind.used_gpus() > 0).map(|kind| {
        let present: usize = kind.topology().job_gpus().map(|gpu| gpu.indexes.len()).sum();
        [present, kind.used_gpus()].map(|gpus| (gpus * kind.nodes.len()) as u64)
    });
    let gpus = gpus.reduce(|a, b| [a[0] + b[0], a[1] + b[1]]);
    let [all, used] = gpus.unwrap_or([usable, usable - idle]);
    let most = (u64::from(plan.copies) * all / used.max(1)).min(MAX_COPIES.into()) as u32;
    let more = alike(subject, |options| options.copies = Some(most));
    vec![sized(subject, RankSize::Max), fewest, more]
}

pub fn sized(subject: &Subject, size: RankSize) -> Proposal {
    alike(subject, |options| {
        options.node.use_hwthreads |= options.node.cpus_per_task.take().is_some();
        options.node.cores_per_rank = Some(size);
    })
}

/// A change after which each copy still has its number of ranks.
fn alike(subject: &Subject, change: impl FnOnce(&mut JobOptions)) -> Proposal {
    let ranks = match subject.placed {
        Ok(ref plan) => Some(plan.ranks_per_copy()),
        Err(Misfit::Copies { ranks, .. }) => Some(ranks),
        Err(_) => subject.job.ranks,
    };
    Proposal::new(subject, |options| options.ranks = ranks).and(change)
}
