//! The input after some edits, checked, and what has become of its findings.

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Safety, Severity};
use rankplan_model::source::{Edit, Place, Source, Span};

use super::faults::Faults;
use super::keeping;
use crate::checked::Checked;
use crate::checker::Checker;
use crate::input::Input;
use crate::releases;

/// A file, and the line of the copy on which a command or a directive starts.
type Site = (Option<String>, usize);
type Census = HashMap<(Code, Option<Site>), Vec<Severity>>;

pub struct EditedCopy {
    pub edits: Vec<Edit>,
    pub input: Input,
    pub checked: Checked,
    /// Each file that is edited, and its copy.
    files: Vec<(Span, Rc<Source>)>,
    before: Census,
    after: Census,
}

impl EditedCopy {
    /// Nothing if less of the copy can be checked than of the input.
    pub fn new(checker: &Checker, input: &Input, before: &Checked, edits: &[Edit]) -> Option<Self> {
        let input = input.edited(edits);
        let checked = releases::check(checker, &input, Some(before)).ok()?;
        if keeping::loses_sight(before, &checked) {
            return None;
        }
        let files = edits.iter().map(|edit| edit.span.source()).unique_by(|it| Rc::as_ptr(it));
        let files = files.map(|file| (file.whole(), file.edited(edits))).collect();
        let after = census(&checked, site);
        let copy =
            Self { edits: edits.to_vec(), input, checked, files, before: Census::new(), after };
        Some(Self { before: census(before, |span| copy.new_site(span)), ..copy })
    }

    /// An error or a warning is gone if at most a note is left of it.
    pub fn is_rid_of(&self, finding: &Finding) -> bool {
        let key = (finding.code, finding.place.span.as_ref().map(|span| self.new_site(span)));
        let least = finding.severity.min(Severity::Warning);
        let [before, after] = [&self.before, &self.after]
            .map(|all| all.get(&key).into_iter().flatten().filter(|&&it| it >= least).count());
        after < before
    }

    /// The faults that it has beside `others`, if it is rid of `finding` and none of them is worse.
    /// A finding that stops the job may hide any warning, and errors on other lines.
    pub fn gain(
        &self,
        finding: &Finding,
        before: &Checked,
        others: &Faults,
    ) -> Option<Vec<&Finding>> {
        let (stops_job, new) = (before.is_stopped_by(finding), others.new_in(&self.checked));
        let own = finding.place.span.iter().chain(self.edits.iter().map(|edit| &edit.span));
        let is_elsewhere = |fault: &Finding| {
            let there = fault.place.span.as_ref().map(site);
            there.is_some_and(|there| own.clone().all(|span| self.new_site(span) != there))
        };
        // Such as the line ends behind a byte-order mark.
        let is_next_slip = |fault: &Finding| {
            fault.message != finding.message
                && fault.fixes.iter().any(|it| it.safety == Safety::Safe)
        };
        let was_hidden = |fault: &&Finding| {
            let had_started =
                |span| before.has_started(|launch| self.new_site(launch) == site(span));
            !fault.is_error()
                || is_next_slip(fault)
                || is_elsewhere(fault) && !fault.place.span.iter().any(had_started)
        };
        let is_lesser = |fault: &&Finding| gravity(fault) < gravity(finding);
        let is_no_worse = match stops_job {
            true => new.iter().all(was_hidden),
            false => new.iter().all(is_lesser) && gaps(&self.checked) <= gaps(before),
        };
        let gives_way =
            stops_job && new.iter().any(|it| it.code == finding.code && is_next_slip(it));
        ((self.is_rid_of(finding) || gives_way) && is_no_worse).then_some(new)
    }

    /// Where a place in the copy was before the edits.
    pub fn old_place(&self, Place { span, origin }: Place) -> Place {
        let old =
            |span: Span| match self.files.iter().find(|(_, it)| it.whole().shares_source(&span)) {
                Some((file, _)) => {
                    file.slice(Edit::range_before(&self.edits, file.source(), span.range()))
                }
                None => span,
            };
        Place { span: span.map(old), origin: origin.map(old) }
    }

    fn new_site(&self, span: &Span) -> Site {
        let Some((_, copy)) = self.files.iter().find(|(file, _)| file.shares_source(span)) else {
            return site(span);
        };
        let start = Edit::moved(&self.edits, span);
        site(&copy.whole().slice(start..start))
    }
}

/// A warning that costs some speed may take the place of one that costs most of it.
fn gravity(finding: &Finding) -> (Severity, u8) {
    let of_code = match finding.code {
        Code::IdleCores => 0,
        Code::Straddle | Code::UnevenRanks | Code::GpuFar | Code::NicFar => 1,
        _ => 2,
    };
    (finding.severity, of_code)
}

fn site(span: &Span) -> Site {
    (span.source().name.clone(), span.start().continued_lines().line())
}

fn census(checked: &Checked, site: impl Fn(&Span) -> Site) -> Census {
    let each = checked.distinct_findings();
    each.map(|it| ((it.code, it.place.span.as_ref().map(&site)), it.severity)).into_group_map()
}

fn gaps(checked: &Checked) -> usize {
    checked.distinct_findings().filter(|it| it.code == Code::NotModelled).count()
}
