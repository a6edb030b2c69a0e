//! What rankplan has to say about a job.

mod code;

use itertools::Itertools;
use serde::Serialize;

pub use code::Code;

use crate::source::{Edit, Place, Source, Span, Unknown};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Note,
    /// The job would run, but probably not as meant.
    Warning,
    /// The job would be refused, fail, hang or compute wrong data.
    Error,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub message: String,
    /// The evidence, a line each.
    pub details: Vec<String>,
    pub fixes: Vec<Fix>,
    /// Where it is, in something given to `check`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    #[serde(skip)]
    pub place: Place,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Fix {
    pub summary: String,
    /// A whole `rankplan` command line that was planned and found to help.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// What to write in place of the faulty line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replacement: Option<String>,
    /// Empty for a fix that only the user can carry out.
    #[serde(skip)]
    pub edits: Vec<Edit>,
    #[serde(skip)]
    pub safety: Safety,
}

/// Whether a fix may be applied without asking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Safety {
    /// It keeps the job's ranks, nodes, programs and cost.
    Safe,
    #[default]
    Unsafe,
}

impl Fix {
    /// Each stretch of lines that it edits, as it then reads, with the number of its first line.
    /// Empty if those may not be shown, or would look as they did.
    pub fn rewritten(&self) -> Vec<(usize, String)> {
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
        stretches.map(|(lines, edits)| (lines.line(), Edit::apply(&edits, &lines))).collect()
    }
}

impl From<Unknown> for Finding {
    fn from(unknown: Unknown) -> Self {
        Code::NotModelled
            .note(format!("{unknown}, so this line is not checked"))
            .advice("give a variable's value with --env NAME=VALUE")
            .at(unknown.span)
    }
}

impl From<Unknown> for Box<Finding> {
    fn from(unknown: Unknown) -> Self {
        Self::new(unknown.into())
    }
}

impl Code {
    pub fn finding(self, severity: Severity, message: impl Into<String>) -> Finding {
        let message = message.into();
        Finding {
            code: self,
            severity,
            message,
            details: Vec::new(),
            fixes: Vec::new(),
            file: None,
            line: None,
            place: Place::default(),
        }
    }

    pub fn error(self, message: impl Into<String>) -> Finding {
        self.finding(Severity::Error, message)
    }

    pub fn warning(self, message: impl Into<String>) -> Finding {
        self.finding(Severity::Warning, message)
    }

    pub fn note(self, message: impl Into<String>) -> Finding {
        self.finding(Severity::Note, message)
    }
}

impl Finding {
    pub fn detail(mut self, line: impl Into<String>) -> Self {
        self.details.push(line.into());
        self
    }

    /// Adds a fix that only the user can carry out.
    pub fn advice(mut self, summary: impl Into<String>) -> Self {
        self.fixes.push(Fix { summary: summary.into(), ..Fix::default() });
        self
    }

    /// Adds a fix that is a corrected line.
    pub fn correction(mut self, summary: impl Into<String>, line: impl Into<String>) -> Self {
        self.fixes.push(Fix {
            summary: summary.into(),
            replacement: Some(line.into()),
            ..Fix::default()
        });
        self
    }

    pub fn fix(mut self, safety: Safety, summary: impl Into<String>, edits: Vec<Edit>) -> Self {
        self.fixes.push(Fix { summary: summary.into(), edits, safety, ..Fix::default() });
        self
    }

    /// Points at what the finding blames, unless it points at something already.
    pub fn at(self, place: impl Into<Place>) -> Self {
        Self { place: self.place.or(place.into()), ..self }
    }

    /// Lines count from 1.
    pub fn at_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    pub fn in_file(self, file: impl Into<String>) -> Self {
        Self { file: Some(file.into()), ..self }
    }

    /// Makes it a finding about `input`, where `command` led to it. It points at the command if it
    /// blames nothing else, or only what a report may not show.
    pub fn settle_in(&mut self, input: &Source, command: Option<Span>) {
        let Place { span, origin } = std::mem::take(&mut self.place);
        let has_span = span.is_some();
        self.place = match span {
            Some(span) if span.source().is_quotable => Place { span: Some(span), origin },
            hidden => Place { span: command, origin: origin.or(hidden) },
        };
        if has_span || self.file.is_none() {
            let span = self.place.span.as_ref();
            self.file = span.map_or(&input.name, |span| &span.source().name).clone();
            self.line = span
                .filter(|_| self.file.is_some() && (has_span || self.line.is_none()))
                .map(Span::line)
                .or(self.line);
        }
        for fix in &mut self.fixes {
            let lines = fix.rewritten().into_iter().map(|(_, text)| text).join("\n");
            fix.replacement = Some(lines).filter(|it| !it.is_empty()).or(fix.replacement.take());
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
