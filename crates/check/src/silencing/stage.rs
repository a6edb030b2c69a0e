//! Sets the silenced findings apart, and gives the others the site's severities.

use std::mem;

use rankplan_model::finding::{Finding, Graded};
use rankplan_model::source::Span;

use super::scopes::Scopes;
use crate::checked::Checked;
use crate::checker::Checker;
use crate::input::Input;
use crate::nothing_checked;

pub fn apply(checker: &Checker, input: &Input, checked: &mut Checked) {
    let (scopes, severities) = (Scopes::of(input), checker.planner.severities(checker.ignored));
    let fixes = checked.each_finding_mut().flat_map(|finding| &mut finding.fixes);
    fixes.flat_map(|fix| &mut fix.edits).for_each(|edit| scopes.keep_together(edit));

    // Returns the silenced ones.
    let sift = |findings: &mut Vec<Finding>, launch: Option<&Span>| {
        let (covered, others): (Vec<_>, Vec<_>) =
            mem::take(findings).into_iter().partition(|it| scopes.cover(it, launch));
        let Graded { findings: shown, silenced } = severities.grade(others);
        *findings = shown;
        [covered, silenced].concat()
    };
    checked.silenced = sift(&mut checked.findings, None);
    for launch in &mut checked.launches {
        launch.silenced = sift(&mut launch.findings, launch.span.as_ref());
    }
    // This depends on which errors are left.
    let mut last =
        Vec::from_iter(nothing_checked::of(input, checked).filter(|_| checker.is_strict));
    checked.silenced.extend(sift(&mut last, None));
    checked.findings.extend(last);
}
