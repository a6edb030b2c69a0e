//! How a launch differs from a plan.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::{Plan, Seat};
use rankplan_planner::Subject;

use crate::checked::{Checked, CheckedLine};

#[derive(Debug, thiserror::Error)]
pub enum Mismatch {
    /// The message of a finding.
    #[error("{0}")]
    Unknown(String),
    #[error("it starts {given} ranks, and not {planned}")]
    Ranks { planned: u32, given: u32 },
    #[error("rank {rank} is on node {given}, and not on node {planned}")]
    Node { rank: u32, planned: u32, given: u32 },
    #[error(
        "rank {rank} gets CPUs {given}, and not {planned}; look for a wrapper, a directive or a variable that binds it"
    )]
    Cpus { rank: u32, planned: CpuSet, given: CpuSet },
    #[error("rank {0} is not bound")]
    Unbound(u32),
    #[error(
        "rank {rank} gets GPUs [{given}], and not [{planned}]; remove the wrapper that picks them, or plan with its order"
    )]
    Gpus { rank: u32, planned: String, given: String },
    #[error(
        "the program's own flag gives it {given} threads, and not {planned}; change that flag first"
    )]
    OwnThreads { planned: u32, given: u32 },
    #[error(
        "rank {rank} does not get OMP_NUM_THREADS={planned}; look for a wrapper or an option that sets it"
    )]
    Threads { rank: u32, planned: u32 },
}

/// `turns` are those of one launch of `checked`.
pub fn compare<'a>(
    plan: &Plan,
    checked: &Checked,
    turns: impl Iterator<Item = &'a CheckedLine>,
) -> Result<(), Mismatch> {
    let mut turns = turns.peekable();
    turns.peek().ok_or_else(|| unknown(&checked.findings))?;
    turns.try_for_each(|launch| {
        let is_sure = |it: &&Subject| !it.is_binding_unknown && !launch.is_size_guessed;
        let subject = launch.subject.as_ref().filter(is_sure);
        let (subject, given) = subject
            .zip(launch.plan())
            .ok_or_else(|| unknown(launch.findings.iter().chain(&checked.findings)))?;
        if plan.rank_count() != given.rank_count() {
            return Err(Mismatch::Ranks { planned: plan.rank_count(), given: given.rank_count() });
        }
        let all = plan.machines[0].topology.cpus();
        plan.seats().zip(given.seats()).try_for_each(|(a, b)| compare_seats(a, b, &all))?;
        compare_threads(plan, subject)
    })
}

/// By the gravest of the findings that may say why.
pub fn unknown<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Mismatch {
    let weight =
        |it: &&Finding| (it.code != Code::Placeholder, it.severity, it.code == Code::NotModelled);
    let cause = findings.into_iter().collect_vec().into_iter().rev().max_by_key(weight);
    Mismatch::Unknown(
        cause.map_or("its binding cannot be worked out".into(), |it| it.message.clone()),
    )
}

/// `all` are a node's CPUs.
fn compare_seats(planned: Seat, given: Seat, all: &CpuSet) -> Result<(), Mismatch> {
    let (rank, ours, theirs) = (planned.rank, planned.binding, given.binding);
    if planned.node != given.node {
        Err(Mismatch::Node { rank, planned: planned.node, given: given.node })
    } else if ours.cpus != theirs.cpus {
        Err(Mismatch::Cpus { rank, planned: ours.cpus.clone(), given: theirs.cpus.clone() })
    } else if theirs.unbound && theirs.cpus != *all {
        // Only a cgroup would keep it to those, and a site may have none.
        Err(Mismatch::Unbound(rank))
    } else if !ours.gpus.is_empty() && ours.gpus != theirs.gpus {
        let [planned, given] = [ours, theirs].map(|it| it.gpus.iter().join(","));
        Err(Mismatch::Gpus { rank, planned, given })
    } else {
        Ok(())
    }
}

/// Each rank must be told its count, by the script or by its program's flags.
fn compare_threads(plan: &Plan, subject: &Subject) -> Result<(), Mismatch> {
    let reading = subject.programs.first().and_then(Option::as_ref);
    let flag = reading.and_then(|it| it.threads.count.as_ref()).map(|count| count.threads);
    for kind in subject.kinds() {
        for (local, rank) in (0..).zip(subject.ranks_of(&kind)) {
            let given = subject.threads.get(&(kind.first_node(), local));
            let Some((given, seat)) = given.zip(plan.seat(rank)) else { continue };
            let (planned, levels) = (seat.binding.threads, &given.settings.counts.levels);
            let count = levels.value().filter(|_| !given.is_count_unasked).map(|it| it[0]);
            match (flag, count) {
                (Some(given), _) if given != planned => {
                    return Err(Mismatch::OwnThreads { planned, given });
                }
                (Some(_), None) if !levels.is_unknown() => {}
                (_, count) if count == Some(planned) => {}
                _ => return Err(Mismatch::Threads { rank, planned }),
            }
        }
    }
    Ok(())
}
