//! `check --fix`: applies fixes and checks again, until none is left.

use std::collections::HashSet;

use itertools::Itertools;
use rankplan_model::finding::{Finding, Fix, Safety};
use rankplan_model::source::Edit;
use rankplan_planner::PlanningError;

use crate::checked::Checked;
use crate::checker::Checker;
use crate::fixing::{Batch, Faults};
use crate::input::Input;
use crate::stages;

/// A round takes all findings of a kind that stand on different lines, so real scripts need few.
const MAX_ROUNDS: usize = 100;

pub struct Fixed {
    pub input: Input,
    pub checked: Checked,
    /// In order. Each finding points into the text as it was in its turn.
    pub applied: Vec<Applied>,
}

pub struct Applied {
    pub finding: Finding,
    pub fix: Fix,
}

/// Fixes what `checked` has found, in the input's own text. Nothing if no fix is due.
pub fn fix(
    checker: &Checker,
    input: &Input,
    checked: &Checked,
    admitted: Safety,
) -> Result<Option<Fixed>, PlanningError> {
    let (faults, mut seen) = (Faults::of(checked), HashSet::from([input.source.bytes().to_vec()]));
    let mut fixed: Option<Fixed> = None;
    for _ in 0..MAX_ROUNDS {
        let (input, checked) =
            fixed.as_ref().map_or((input, checked), |it| (&it.input, &it.checked));
        let Some(mut next) = round(checker, input, checked, admitted)? else { break };
        let is_worse = admitted == Safety::Safe && !faults.new_in(&next.checked).is_empty();
        if is_worse || !seen.insert(next.input.source.bytes().to_vec()) {
            break;
        }
        next.applied.splice(..0, fixed.into_iter().flat_map(|it| it.applied));
        fixed = Some(next);
    }
    Ok(fixed)
}

fn round(
    checker: &Checker,
    input: &Input,
    before: &Checked,
    admitted: Safety,
) -> Result<Option<Fixed>, PlanningError> {
    let mut due = due(input, before, admitted).into_iter();
    let Some(first) = due.next() else { return Ok(None) };
    let (code, safety, mut batch) = (first.finding.code, first.fix.safety, Batch::default());
    let alike = due.filter(|it| (it.finding.code, it.fix.safety) == (code, safety));
    let mut applied = [first].into_iter().chain(alike).collect_vec();
    applied.retain(|it| batch.add(&it.fix.edits));

    let after = |edits: &[Edit]| {
        let input = input.edited(edits);
        stages::check(checker, &input).map(|checked| (input, checked))
    };
    let (mut input, mut checked) = after(&batch.edits)?;
    // Each was tried alone, and together they may get in each other's way.
    if applied.len() > 1 && !Faults::of(before).new_in(&checked).is_empty() {
        applied.truncate(1);
        (input, checked) = after(&applied[0].fix.edits)?;
    }
    Ok(Some(Fixed { input, checked, applied }))
}

/// For each finding, the fix that `--fix` would take. The safe ones come first.
pub fn due(input: &Input, checked: &Checked, admitted: Safety) -> Vec<Applied> {
    let choose = |finding: &Finding| {
        let own = finding.fixes_worth_making().filter(|fix| fix.edits_only(&input.source));
        let fix = own.filter(|fix| fix.safety <= admitted).min_by_key(|fix| fix.safety)?;
        Some(Applied { finding: finding.clone(), fix: fix.clone() })
    };
    checked.distinct_findings().filter_map(choose).sorted_by_key(|it| it.fix.safety).collect()
}
