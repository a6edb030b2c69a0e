//! Whether an edited copy is still the same job: its ranks, nodes, programs and cost.

use itertools::Itertools;
use rankplan_model::plan::Plan;
use rankplan_model::source::Word;

use crate::checked::{Checked, CheckedLine};

/// What was not known of the job `before`, because it did not start, is not held against the edit.
pub fn is_same_job(before: &Checked, after: &Checked) -> bool {
    let has_same_variables = match (&before.cost, &after.cost) {
        (Some(old), Some(new)) if !new.is_within(old) => return false,
        (old, new) => old.is_some() == new.is_some(),
    };
    let mut launches = before.launches.iter().zip(&after.launches);
    before.launches.is_empty() && !has_same_variables
        || before.launches.len() == after.launches.len()
            && launches.all(|(old, new)| has_same_ranks(old, new) && has_same_programs(old, new))
            && (before.other_commands == after.other_commands || !has_same_variables)
}

/// Whether a launch that was followed to its ranks, or to their CPUs, no longer is. That would
/// take its findings away without mending anything.
pub fn loses_sight(before: &Checked, after: &Checked) -> bool {
    let sight = |checked: &Checked| {
        let followed = checked.launches.iter().filter(|launch| launch.plan().is_some());
        (followed.clone().count(), followed.filter(|launch| !launch.is_binding_unknown).count())
    };
    let ((ranks, cpus), (new_ranks, new_cpus)) = (sight(before), sight(after));
    new_ranks < ranks || new_cpus < cpus
}

fn has_same_ranks(old: &CheckedLine, new: &CheckedLine) -> bool {
    let size = |plan: &Plan| {
        let kinds = plan.kinds();
        let ranks = kinds
            .iter()
            .flat_map(|kind| kind.ranks.iter().map(|it| (it.program, kind.nodes.len())));
        (plan.node_count(), ranks.into_grouping_map().sum())
    };
    old.plan().zip(new.plan()).is_none_or(|(old, new)| size(old) == size(new))
}

/// A launcher that refuses its line may not have read as far as the program.
fn has_same_programs(old: &CheckedLine, new: &CheckedLine) -> bool {
    let was_there = |program: &Vec<Word>| {
        program.is_empty() || old.words.windows(program.len()).any(|words| words == program)
    };
    match old.plan() {
        Some(_) => old.programs == new.programs,
        None => new.programs.iter().all(was_there),
    }
}
