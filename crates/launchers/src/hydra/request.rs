//! A call of Hydra, and the fixes that hold up for it.

use rankplan_model::finding::{Finding, Safety};
use rankplan_model::release::Version;
use rankplan_model::source::{Text, Word};

use crate::call::Call;
use crate::mpiexec::line::{Line, Role};

pub struct Request<'a> {
    /// With the words of a configuration file.
    pub call: &'a Call<'a>,
    pub line: &'a Line<'a>,
    pub version: Version,
    /// Whether Hydra would take another call.
    pub works: &'a dyn Fn(&Call) -> bool,
}

impl<'a> Request<'a> {
    pub fn setting(&self, role: Role, variable: &str) -> Option<&'a Text> {
        self.line.setting(role, self.call, variable)
    }

    /// Adds a fix of the line, if Hydra would take the changed one.
    pub fn with_fix(
        &self,
        finding: Finding,
        safety: Safety,
        summary: impl Into<String>,
        change: impl FnOnce(&mut Vec<Word>),
    ) -> Finding {
        let words = &self.call.changed(change);
        match (self.works)(&Call { words, ..*self.call }) {
            true => finding.fix(safety, summary, self.call.edits(words)),
            false => finding,
        }
    }
}
