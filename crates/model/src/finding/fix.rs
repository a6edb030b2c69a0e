//! A way to be rid of a finding.

use std::rc::Rc;

use itertools::Itertools;
use serde::Serialize;

use super::code::Code;
use crate::plan::Plan;
use crate::source::{Edit, Source, Span};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "FixFields"))]
#[serde(into = "FixFields")]
pub struct Fix {
    pub summary: String,
    /// A whole `rankplan` command line that was planned and found to help.
    pub command: Option<String>,
    /// Empty for a fix that only the user can carry out.
    pub edits: Vec<Edit>,
    pub safety: Safety,
    pub loss: Loss,
    /// The errors and warnings that show only after it, since the finding hid them or it costs them.
    pub leaves: Vec<Code>,
    /// What the planner makes of the job after it.
    pub plan: Option<Rc<Plan>>,
}

/// Whether a fix's edits may be made without asking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Safety {
    /// They keep the job's ranks, nodes, programs and cost.
    Safe,
    #[default]
    Unsafe,
}

/// How much a fix gives up of what the job asked for. Those that give up least are offered first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    #[default]
    Nothing,
    Part,
    /// More than half. Such a fix is offered only where no other edit works.
    Most,
}

impl Loss {
    pub fn of(asked: u64, kept: u64) -> Self {
        match asked.saturating_sub(kept) {
            0 => Self::Nothing,
            lost if lost <= kept => Self::Part,
            _ => Self::Most,
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Fix"))]
struct FixFields {
    summary: String,
    /// A whole `rankplan` command line that was planned and found to help.
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    /// What to write in place of the faulty line.
    #[serde(skip_serializing_if = "Option::is_none")]
    replacement: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    edits: Vec<Edit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    safety: Option<Safety>,
    /// The errors and warnings that show only after it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    leaves: Vec<Code>,
}

impl From<Fix> for FixFields {
    fn from(fix: Fix) -> Self {
        let (replacement, Fix { summary, command, edits, safety, leaves, .. }) =
            (fix.replacement(), fix);
        let safety = (!edits.is_empty()).then_some(safety);
        Self { summary, command, replacement, edits, safety, leaves }
    }
}

impl Fix {
    /// A finding shows no more.
    pub const MOST: usize = 3;

    /// Whether it has edits, and all are of `source`. `--fix` changes no other file.
    pub fn edits_only(&self, source: &Rc<Source>) -> bool {
        let whole = source.whole();
        !self.edits.is_empty() && self.edits.iter().all(|edit| whole.shares_source(&edit.span))
    }

    /// Each stretch of lines that it edits, and how that then reads.
    /// Empty if those may not be shown, or would look as they did.
    pub fn rewritten(&self) -> Vec<(Span, String)> {
        let is_visible = |edit: &Edit| {
            !edit.text.is_empty() || edit.span.text().contains(|c: char| c.is_ascii_graphic())
        };
        if !self.edits.iter().any(is_visible) {
            return Vec::new();
        }
        let shown = self.edits.iter().filter(|edit| edit.span.source().is_quotable);
        let each = shown.map(|edit| (edit.span.continued_lines(), vec![edit.clone()]));
        let stretches =
            each.sorted_by_key(|(lines, _)| lines.range().start).coalesce(|mut a, b| {
                if !a.0.shares_source(&b.0) || b.0.range().start > a.0.range().end + 1 {
                    return Err((a, b));
                }
                a.1.extend(b.1);
                Ok((a.0.join(&b.0), a.1))
            });
        let text = |edits: &[Edit], lines| {
            Edit::apply(edits, lines).trim_start_matches('\u{feff}').lines().join("\n")
        };
        let stretches = stretches.collect_vec();
        stretches
            .iter()
            .map(|(lines, edits)| (lines.clone(), text(edits, lines).trim_end_matches('\r').into()))
            .collect()
    }

    /// Those lines as one text.
    pub fn replacement(&self) -> Option<String> {
        let stretches = self.rewritten();
        (!stretches.is_empty()).then(|| stretches.into_iter().map(|(_, text)| text).join("\n"))
    }
}
