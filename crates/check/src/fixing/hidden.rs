//! One fault hides no other. Where a refusal has a safe fix, what the job would then meet is
//! reported at once, and so is nothing new after `--fix`.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::finding::{Finding, Safety};

use super::copy::EditedCopy;
use super::faults::Faults;
use super::keeping;
use crate::checked::Checked;
use crate::checker::Checker;
use crate::input::Input;

/// `most` bounds the copies that are checked.
pub fn uncover(checker: &Checker, input: &Input, checked: &mut Checked, mut most: usize) {
    let (mut copies, mut uncovered): (Vec<Rc<EditedCopy>>, _) = (Vec::new(), Vec::new());
    loop {
        let last = copies.last().cloned();
        let (input, before) =
            last.as_ref().map_or((input, &*checked), |it| (&it.input, &it.checked));
        let refusals = before.distinct_findings().filter(|it| before.is_stopped_by(it));
        let offers =
            refusals.flat_map(|refusal| refusal.fixes.iter().map(move |fix| (refusal, fix)));
        let mut safe =
            offers.filter(|(_, fix)| fix.safety == Safety::Safe && !fix.edits.is_empty());
        let step = safe.find_map(|(refusal, fix)| {
            most = most.checked_sub(1)?;
            let copy = EditedCopy::new(checker, input, before, &fix.edits)?;
            let new = copy.gain(refusal, before, &Faults::of(before).without(refusal))?;
            let new = new.into_iter().map(|it| behind(refusal, it, before, &copy.checked));
            let new: Vec<_> = new.collect::<Option<_>>()?;
            keeping::is_same_job(before, &copy.checked).then_some((copy, new))
        });
        let Some((copy, new)) = step else { break };
        copies.push(Rc::new(copy));
        for (launch, mut finding) in new {
            finding.place = copies.iter().rfold(finding.place, |place, copy| copy.old_place(place));
            uncovered.push((launch, finding));
        }
    }
    for (launch, finding) in uncovered {
        match launch.and_then(|position| checked.launches.get_mut(position)) {
            Some(launch) => launch.findings.push(finding),
            None => checked.findings.push(finding),
        }
    }
}

/// A finding of the copy as one of the input, with the position of its launch. Nothing if that
/// launch had started before, since the fix has then caused it.
fn behind(
    refusal: &Finding,
    found: &Finding,
    before: &Checked,
    after: &Checked,
) -> Option<(Option<usize>, Finding)> {
    let launch = after.launches.iter().position(|launch| launch.findings.contains(found));
    let earlier = launch.and_then(|position| before.launches.get(position));
    if earlier.is_some_and(|it| it.plan().is_some()) {
        return None;
    }
    // Its edits are of the copy.
    let advice = found.fixes.iter().filter(|fix| fix.edits.is_empty() && fix.plan.is_none());
    let finding = Finding {
        severity: found.severity.min(refusal.severity),
        fixes: advice.cloned().collect_vec(),
        ..found.clone()
    };
    Some((launch, finding.detail(format!("this holds once {} is fixed", refusal.code.name()))))
}
