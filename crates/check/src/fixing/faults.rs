//! The errors and warnings of an input, to compare with those of its edited copy.

use rankplan_model::finding::{Code, Finding, Severity};

use crate::checked::Checked;

/// The errors first, and without the places that an edit may move.
#[derive(Clone)]
pub struct Faults(Vec<(Code, Severity)>);

impl Faults {
    pub fn of(checked: &Checked) -> Self {
        let faults = checked.distinct_findings().filter(|it| it.severity > Severity::Note);
        Self(faults.map(|it| (it.code, it.severity)).collect())
    }

    pub fn without(mut self, finding: &Finding) -> Self {
        self.take(finding.code, finding.severity);
        self
    }

    /// The errors and warnings of `other` for which none of these, as grave or graver, stands.
    pub fn new_in<'a>(&self, other: &'a Checked) -> Vec<&'a Finding> {
        let mut rest = self.clone();
        let faults = other.distinct_findings().filter(|it| it.severity > Severity::Note);
        faults.filter(|it| !rest.take(it.code, it.severity)).collect()
    }

    fn take(&mut self, code: Code, least: Severity) -> bool {
        let position = self.0.iter().rposition(|&(own, severity)| own == code && severity >= least);
        position.map(|position| self.0.remove(position)).is_some()
    }
}
