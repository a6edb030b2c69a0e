//! A whole check, from the input to what its report shows.

use rankplan_planner::PlanningError;

use crate::checked::Checked;
use crate::checker::Checker;
use crate::input::Input;
use crate::{fixing, rebinding, releases, silencing};

pub fn check(checker: &Checker, input: &Input) -> Result<Checked, PlanningError> {
    checker.preflight.begin_script();
    let mut checked = releases::check(checker, input, None)?;
    rebinding::offer_edits(checker, input, &mut checked)?;
    fixing::keep_fixes_that_work(checker, input, &mut checked);
    silencing::apply(checker, input, &mut checked);
    Ok(checked)
}
