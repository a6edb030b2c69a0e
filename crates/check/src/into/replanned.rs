//! The script with its plan, checked whole as `check` would.

use std::rc::Rc;

use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::Plan;
use rankplan_model::source::Source;

use super::draft::Draft;
use super::editing::Editing;
use super::error::IntoError;
use super::existing::Existing;
use super::goal::Goal;
use super::search;
use crate::checked::{Checked, CheckedLine};
use crate::checker::Checker;
use crate::fixing::Faults;
use crate::releases;

pub struct Replanned {
    pub script: Rc<Source>,
    /// The warnings that the script did not have before, and what else its user should know.
    pub findings: Vec<Finding>,
}

impl Existing {
    pub fn apply(&self, checker: &Checker, goal: &Goal) -> Result<Replanned, IntoError> {
        let editing = Editing::new(checker, self, goal);
        let draft = search::fewest_changes(&editing)?;
        let draft = self.keeping_variables(&editing, &draft).unwrap_or(draft);
        let checked = releases::check(checker, &draft.input, None)?;
        let new = self.faults.new_in(&checked);
        let is_refusal =
            |it: &Finding| [Code::JobRefused, Code::LauncherRefuses].contains(&it.code);
        if let Some(fault) = new.iter().find(|it| checked.is_stopped_by(it) || is_refusal(it)) {
            return Err(IntoError::WouldFail(fault.message.clone()));
        }
        editing.compare(&draft, &checked)?;

        // Their fixes have not been tried, and would undo the plan.
        let warnings = new.into_iter().map(|it| Finding { fixes: Vec::new(), ..it.clone() });
        let findings = warnings.chain(self.resized_launches(&draft, &checked)).collect();
        Ok(Replanned { script: Rc::clone(&draft.input.source), findings })
    }

    /// Searches again after the script's own variables have got the counts of `solved`.
    fn keeping_variables(&self, editing: &Editing, solved: &Draft) -> Option<Draft> {
        let draft = editing.with_counts_of(solved)?;
        let checked = releases::check(editing.checker, &draft.input, None).ok()?;
        let recounted = Self { faults: Faults::of(&checked), draft, checked, ..*self };
        search::fewest_changes(&Editing::new(editing.checker, &recounted, editing.goal)).ok()
    }

    /// For the other launches that take their size from the header. `checked` is of `draft`.
    fn resized_launches(&self, draft: &Draft, checked: &Checked) -> Vec<Finding> {
        let resized = |(old, new): (&CheckedLine, &CheckedLine)| {
            let [before, after] = [old, new].map(|it| it.plan().map(Plan::shape));
            let (before, after) = before.zip(after).filter(|(before, after)| before != after)?;
            let message = format!("this launch now starts {after}, and not {before}");
            Some(Code::Assumed.warning(message).at(new.span.clone()))
        };
        let pairs = self.checked.launches.iter().zip(&checked.launches);
        pairs
            .filter(|(_, new)| !draft.has(new) && !new.is_housekeeping)
            .filter_map(resized)
            .collect()
    }
}
