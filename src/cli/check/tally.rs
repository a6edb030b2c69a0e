//! How the scripts of one call have fared.

use std::process::ExitCode;

use itertools::Itertools;
use rankplan_model::finding::Severity;
use rankplan_model::prose::count;
use serde::Serialize;

use super::session::Outcome;
use super::text::Fixable;
use crate::cli::error::{Error, WRONG_CALL};
use crate::cli::judge::Strictness;

const UNEXAMINED_NAMED: usize = 3;

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Tally {
    /// The scripts that were checked.
    checked: usize,
    /// Those of them that do not pass.
    failed: usize,
    /// Those whose check is partial.
    partial: usize,
    /// The files and folders that have an `error` in place of findings.
    not_checked: usize,
    /// The findings of this severity, in all scripts.
    errors: usize,
    warnings: usize,
    notes: usize,
    silenced: usize,
    fixable: Fixable,
    #[serde(skip)]
    unexamined: Vec<String>,
}

impl Tally {
    pub fn add(&mut self, result: &Result<Outcome, Error>, strictness: &Strictness) {
        let Ok(outcome @ Outcome { checked, findings, .. }) = result else {
            self.not_checked += 1;
            return;
        };
        self.checked += 1;
        self.failed += usize::from(!strictness.passes(findings));
        self.partial += usize::from(checked.is_partial());
        self.silenced += checked.all_silenced().len();
        self.fixable.add(outcome);
        self.unexamined.extend(checked.all_unexamined());
        for finding in findings {
            *match finding.severity {
                Severity::Error => &mut self.errors,
                Severity::Warning => &mut self.warnings,
                Severity::Note => &mut self.notes,
            } += 1;
        }
    }

    /// The worst of any script.
    pub fn status(&self) -> ExitCode {
        match self {
            Self { not_checked: 1.., .. } => WRONG_CALL.into(),
            Self { failed: 1.., .. } => ExitCode::FAILURE,
            _ => ExitCode::SUCCESS,
        }
    }

    pub fn closing_lines(&self) -> Vec<String> {
        let mut unexamined = self.unexamined.iter().unique();
        let named = unexamined.by_ref().take(UNEXAMINED_NAMED).join("; ");
        let unexamined = match unexamined.count() {
            0 => (!named.is_empty()).then(|| format!("Not looked at: {named}.")),
            more => Some(format!("Not looked at: {named}; and {more} more, which -v names.")),
        };
        [unexamined, self.fixable.line(), Some(self.totals())].into_iter().flatten().collect()
    }

    fn totals(&self) -> String {
        let Self { checked, failed, partial, not_checked, errors, warnings, silenced, .. } = *self;
        let found = format!(
            "Checked {}: {} and {}.",
            count(checked, "script"),
            count(errors, "error"),
            count(warnings, "warning")
        );
        let others = [
            (silenced, format!("Silenced: {}.", count(silenced, "finding"))),
            (failed, format!("{} did not pass.", count(failed, "script"))),
            (partial, format!("The check of {partial} is partial.")),
            (not_checked, format!("{} could not be checked.", count(not_checked, "path"))),
        ];
        let others = others.into_iter().filter(|(number, _)| *number > 0).map(|(_, text)| text);
        [found].into_iter().chain(others).join(" ")
    }
}
