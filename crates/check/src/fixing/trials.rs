//! Checks a copy of the input for each fix, and keeps those after which it is better.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::finding::{Finding, Fix, Loss, Safety};
use rankplan_model::source::Edit;

use super::batch::Batch;
use super::copy::EditedCopy;
use super::faults::Faults;
use super::{hidden, keeping};
use crate::checked::{Checked, identity};
use crate::checker::Checker;
use crate::input::{Input, Kind};

/// Each trial costs what the check did, so a long script or a large job gets fewer.
const MAX_TRIALS: usize = 200;
const MIN_TRIALS: usize = 6;
const MAX_LAUNCHES_OF_ALL_TRIALS: usize = 2000;
const MAX_RANKS_OF_ALL_TRIALS: usize = 1 << 22;
const MAX_BYTES_OF_ALL_TRIALS: usize = 1 << 21;

/// Leaves each finding its first few fixes that work.
pub fn keep_fixes_that_work(checker: &Checker, input: &Input, checked: &mut Checked) {
    let affordable = (MAX_LAUNCHES_OF_ALL_TRIALS / checked.launches.len().max(1))
        .min(MAX_RANKS_OF_ALL_TRIALS / checked.rank_count().max(1))
        .min(MAX_BYTES_OF_ALL_TRIALS / input.source.text().len().max(1));
    let affordable = affordable.clamp(MIN_TRIALS, MAX_TRIALS);
    hidden::uncover(checker, input, checked, affordable / 4);
    let (findings, faults, left) = (checked.all_findings(), Faults::of(checked), affordable.into());
    let trials =
        Trials { checker, input, before: checked, faults, left, copies: RefCell::default() };
    let fixes = trials.of_each(&findings);
    let fixes: HashMap<_, _> = findings.iter().map(identity).zip(fixes).collect();
    for finding in checked.each_finding_mut() {
        finding.fixes = fixes[&identity(finding)].clone();
    }
}

struct Trials<'a> {
    checker: &'a Checker<'a>,
    input: &'a Input,
    before: &'a Checked,
    faults: Faults,
    left: Cell<usize>,
    /// The findings of one line often share their fixes.
    copies: RefCell<Vec<Rc<EditedCopy>>>,
}

impl Trials<'_> {
    /// Every finding gets its first fix before any gets a second.
    fn of_each(&self, findings: &[Finding]) -> Vec<Vec<Fix>> {
        let mut kept = self.together(findings);
        let mut offers = findings.iter().map(with_edits).collect_vec();
        for wanted in 1..=Fix::MOST {
            for ((finding, kept), offers) in findings.iter().zip(&mut kept).zip(&mut offers) {
                while kept.len() < wanted
                    && self.left.get() > 0
                    && let Some(offer) = offers.next()
                {
                    if kept.iter().all(|it| it.summary != offer.summary && it.edits != offer.edits)
                    {
                        kept.extend(self.attempt(finding, offer));
                    }
                }
            }
        }
        let shown = |((finding, mut kept), mut untried): ((&Finding, Vec<Fix>), _)| {
            let has_milder = kept.iter().any(|fix| fix.loss < Loss::Most);
            kept.retain(|fix| fix.loss < Loss::Most || !has_milder);
            kept.sort_by_key(|fix| (fix.loss, !fix.leaves.is_empty()));
            let untried = Iterator::next(&mut untried).filter(|_| kept.is_empty());
            // Advice that was given before any edit is the better way.
            let first =
                finding.fixes.first().filter(|fix| fix.edits.is_empty() && fix.plan.is_none());
            let advice = finding.fixes.iter().filter(|fix| fix.edits.is_empty()).chain(untried);
            let advice = advice.map(|fix| self.as_advice(fix));
            let all = first.cloned().into_iter().chain(kept).chain(advice);
            all.unique_by(|fix| fix.summary.clone()).take(Fix::MOST).collect()
        };
        findings.iter().zip(kept).zip(offers).map(shown).collect()
    }

    /// Where there are too many findings for a trial each, one copy gets the first fixes of all
    /// that are alike.
    fn together(&self, findings: &[Finding]) -> Vec<Vec<Fix>> {
        let mut kept = vec![Vec::new(); findings.len()];
        let first = findings.iter().zip(&mut kept);
        let first = first.filter_map(|(it, kept)| Some((it, with_edits(it).next()?, kept)));
        let mut first = first.collect_vec();
        if first.len() <= self.left.get() / 2 {
            return kept;
        }
        first.sort_by_key(|(it, fix, _)| (it.code.name(), fix.safety));
        for alike in first.chunk_by_mut(|a, b| (a.0.code, a.1.safety) == (b.0.code, b.1.safety)) {
            let mut batch = Batch::default();
            let members =
                alike.iter_mut().filter(|(_, fix, _)| batch.add(&fix.edits)).collect_vec();
            let Some(copy) = self.copy(&batch.edits) else { continue };
            if self.faults.new_in(&copy.checked).is_empty() {
                let is_same_job = keeping::is_same_job(self.before, &copy.checked);
                for (_, fix, kept) in members.into_iter().filter(|it| copy.is_rid_of(it.0)) {
                    let safety = if is_same_job { fix.safety } else { Safety::Unsafe };
                    kept.push(Fix { safety, ..(*fix).clone() });
                }
            }
        }
        kept
    }

    /// The offer with what its trial shows, unless that is no gain.
    fn attempt(&self, finding: &Finding, offer: &Fix) -> Option<Fix> {
        let copy = self.copy(&offer.edits)?;
        let others = self.faults.clone().without(finding);
        let new = copy.gain(finding, self.before, &others)?;
        let is_harmless = new.is_empty() && keeping::is_same_job(self.before, &copy.checked);
        Some(Fix {
            command: None,
            safety: if is_harmless { offer.safety } else { Safety::Unsafe },
            leaves: new.iter().map(|it| it.code).unique().collect(),
            ..offer.clone()
        })
    }

    fn copy(&self, edits: &[Edit]) -> Option<Rc<EditedCopy>> {
        if let Some(known) = self.copies.borrow().iter().find(|copy| copy.edits == edits) {
            return Some(known.clone());
        }
        self.left.set(self.left.get().checked_sub(1)?);
        let copy = Rc::new(EditedCopy::new(self.checker, self.input, self.before, edits)?);
        self.copies.borrow_mut().push(copy.clone());
        Some(copy)
    }

    /// Only a rankfile is mended by another of rankplan's commands.
    fn as_advice(&self, fix: &Fix) -> Fix {
        let is_rankfile = matches!(self.input.kind, Kind::Rankfile(_));
        let command = fix.command.clone().filter(|_| is_rankfile || fix.plan.is_none());
        Fix { summary: fix.summary.clone(), command, ..Fix::default() }
    }
}

fn with_edits(finding: &Finding) -> impl Iterator<Item = &Fix> {
    finding.fixes.iter().filter(|fix| !fix.edits.is_empty()).sorted_by_key(|fix| fix.loss)
}
