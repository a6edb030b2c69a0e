//! `check --fix`: applies fixes and checks again, until none is left.

use std::collections::HashSet;

use itertools::Itertools;
use rankplan_model::finding::{Finding, Fix, Safety, Severity};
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

/// Only errors and warnings are fixed, and only in the input's own text.
pub fn fix(checker: &Checker, input: &Input, admitted: Safety) -> Result<Fixed, PlanningError> {
    let (input, checked) = (input.edited(&[]), stages::check(checker, input)?);
    let (faults, mut seen) = (Faults::of(&checked), HashSet::from([input.source.bytes().to_vec()]));
    let mut fixed = Fixed { input, checked, applied: Vec::new() };
    for _ in 0..MAX_ROUNDS {
        let Some(mut next) = fixed.round(checker, admitted)? else { break };
        let is_worse = admitted == Safety::Safe && !faults.new_in(&next.checked).is_empty();
        if is_worse || !seen.insert(next.input.source.bytes().to_vec()) {
            break;
        }
        next.applied.splice(..0, fixed.applied);
        fixed = next;
    }
    Ok(fixed)
}

impl Fixed {
    fn round(&self, checker: &Checker, admitted: Safety) -> Result<Option<Self>, PlanningError> {
        let mut due = due(&self.input, &self.checked, admitted).into_iter();
        let Some(first) = due.next() else { return Ok(None) };
        let (code, safety, mut batch) = (first.finding.code, first.fix.safety, Batch::default());
        let alike = due.filter(|it| (it.finding.code, it.fix.safety) == (code, safety));
        let mut applied = [first].into_iter().chain(alike).collect_vec();
        applied.retain(|it| batch.add(&it.fix.edits));

        let mut input = self.input.edited(&batch.edits);
        let mut checked = stages::check(checker, &input)?;
        // Each was tried alone, and together they may get in each other's way.
        if applied.len() > 1 && !Faults::of(&self.checked).new_in(&checked).is_empty() {
            applied.truncate(1);
            input = self.input.edited(&applied[0].fix.edits);
            checked = stages::check(checker, &input)?;
        }
        Ok(Some(Self { input, checked, applied }))
    }
}

/// For each error and warning, the fix that `--fix` would take. The safe ones come first.
pub fn due(input: &Input, checked: &Checked, admitted: Safety) -> Vec<Applied> {
    let choose = |finding: &Finding| {
        let own = finding.fixes.iter().filter(|fix| fix.edits_only(&input.source));
        let fix = own.filter(|fix| fix.safety <= admitted).min_by_key(|fix| fix.safety)?;
        Some(Applied { finding: finding.clone(), fix: fix.clone() })
    };
    let faults = checked.distinct_findings().filter(|it| it.severity > Severity::Note);
    faults.filter_map(choose).sorted_by_key(|it| it.fix.safety).collect()
}
