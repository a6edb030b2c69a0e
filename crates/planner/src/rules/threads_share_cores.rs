//! Ranks that get both threads of a few cores, on a node with a core for each of their threads.

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::plan::NodeKind;
use rankplan_model::prose::count;

use super::pools::Pool;
use super::rule::Rule;
use super::too_many_threads;
use crate::subject::Subject;

pub const RULE: Rule =
    Rule { code: Code::ThreadsShareCores, find, propose: too_many_threads::propose };

fn find(subject: &Subject) -> Vec<Finding> {
    let kinds = subject.kinds();
    let pools =
        kinds.iter().map(|kind| Pool::all(&subject.teams(kind)).collect_vec()).collect_vec();
    let mut each = kinds.iter().zip(&pools);
    // A job that needs every hardware thread of some nodes has no other way on the rest.
    let has_room = |(kind, pools): (&NodeKind, &Vec<Pool>)| {
        pools.iter().map(Pool::threads).sum::<u64>() <= kind.usable_and_idle_cores().0
    };
    if subject.is_binding_unknown || pools.iter().all(Vec::is_empty) || !each.clone().all(has_room)
    {
        return Vec::new();
    }
    let found = each.find_map(|(kind, pools)| pools.iter().find_map(|pool| sharing(kind, pool)));
    found.into_iter().collect()
}

fn sharing(kind: &NodeKind, pool: &Pool) -> Option<Finding> {
    let ((team, _, cause), threads) = (pool.greediest()?, pool.threads());
    let cores = kind.topology().cores_of(pool.cpus).len();
    (cause.is_chosen()
        && !team.pins_itself
        && (cores + 1..=pool.cpus.len()).contains(&(threads as usize)))
    .then_some(())?;
    let (usable, idle) = Some(kind.usable_and_idle_cores()).filter(|&(_, idle)| idle > 0)?;
    let message = format!(
        "{threads} threads share {}, while {idle} of the node's {usable} cores are idle",
        count(cores, "core")
    );
    let severity = if team.binding.gpus.is_empty() { Severity::Warning } else { Severity::Note };
    let finding = Code::ThreadsShareCores.finding(severity, message);
    Some(finding.detail(pool.label()).at(cause.place()))
}
