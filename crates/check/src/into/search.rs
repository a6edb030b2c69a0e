//! Finds the fewest changes after which a script gives its plan.

use itertools::Itertools;
use rankplan_model::finding::Severity;

use super::change::Step;
use super::draft::Draft;
use super::editing::Editing;
use super::error::IntoError;
use super::line::Keeping;
use crate::certainty;
use crate::checked::Checked;
use crate::scenario::Scenario;

/// A script that gives the plan.
struct Solution {
    steps: Vec<Step>,
    draft: Draft,
    checked: Checked,
}

pub fn fewest_changes(editing: &Editing) -> Result<Draft, IntoError> {
    let as_it_is = &editing.existing.draft;
    let full = match any_solution(editing) {
        Ok(solution) => solution,
        Err(_)
            if editing.lacks_nothing()
                && editing.gives_plan(as_it_is, &editing.likeliest).is_ok() =>
        {
            return Ok(as_it_is.clone());
        }
        Err(error) => return Err(error),
    };
    let standard = Standard::of(editing, &full);
    if editing.lacks_nothing() && standard.is_met_by(as_it_is) {
        return Ok(as_it_is.clone());
    }

    let (Solution { mut steps, draft: mut best, .. }, mut position) = (full, 0);
    while position < steps.len() {
        let is_enough = |(_, draft): &(_, Draft)| {
            draft.whole().text() == best.whole().text() || standard.is_met_by(draft)
        };
        let fewer =
            without(&steps, position).and_then(|it| Some((it.clone(), editing.draft(&it).ok()?)));
        match fewer.filter(is_enough) {
            Some(fewer) => (steps, best) = fewer,
            None => position += 1,
        }
    }
    Ok(best)
}

/// Nothing unless that step is optional.
fn without(steps: &[Step], position: usize) -> Option<Vec<Step>> {
    let mut steps = steps.to_vec();
    steps.remove(position).is_optional.then_some(steps)
}

/// All steps, or else all but one that is at odds with the script. The first failure says best why.
fn any_solution(editing: &Editing) -> Result<Solution, IntoError> {
    let attempt = |steps: Vec<Step>| -> Result<Solution, IntoError> {
        let draft = editing.draft(&steps)?;
        let checked = editing.gives_plan(&draft, &editing.likeliest)?;
        Ok(Solution { steps, draft, checked })
    };
    let usual = editing.steps(Keeping::Counts)?;
    attempt(usual.clone()).or_else(|error| {
        let thorough = editing.steps(Keeping::Nothing)?;
        let fewer = (0..usual.len()).filter_map(|position| without(&usual, position));
        [thorough].into_iter().chain(fewer).find_map(|steps| attempt(steps).ok()).ok_or(error)
    })
}

/// What a script with all changes achieves, and one with fewer must too.
struct Standard<'a> {
    editing: &'a Editing<'a>,
    /// Those beside the likeliest in which it gives the plan.
    scenarios: Vec<Scenario>,
    faults: usize,
}

impl<'a> Standard<'a> {
    fn of(editing: &'a Editing, Solution { draft, checked, .. }: &Solution) -> Self {
        let all =
            certainty::other_scenarios(editing.checker, &draft.input, &editing.likeliest, checked);
        let scenarios = all.into_iter().filter(|it| editing.gives_plan(draft, it).is_ok());
        Self { editing, scenarios: scenarios.collect_vec(), faults: count_faults(checked) }
    }

    fn is_met_by(&self, draft: &Draft) -> bool {
        let likeliest = self.editing.gives_plan(draft, &self.editing.likeliest);
        likeliest.is_ok_and(|checked| count_faults(&checked) <= self.faults)
            && self.scenarios.iter().all(|it| self.editing.gives_plan(draft, it).is_ok())
    }
}

fn count_faults(checked: &Checked) -> usize {
    checked.each_finding().filter(|it| it.severity > Severity::Note).count()
}
