//! What rankplan has to say about a job.

mod code;
mod fix;
mod severities;

use serde::Serialize;

pub use code::Code;
pub use fix::{Fix, Loss, Safety};
pub use severities::{Graded, Severities};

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
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "FindingFields"))]
#[serde(into = "FindingFields")]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    /// What it was raised with, if the site has given it another.
    pub default_severity: Option<Severity>,
    pub message: String,
    /// The evidence, a line each.
    pub details: Vec<String>,
    pub fixes: Vec<Fix>,
    pub place: Place,
    /// The name of the file that was checked.
    pub input: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Finding"))]
struct FindingFields {
    code: Code,
    severity: Severity,
    /// rankplan's own, if the site's profile has given it another.
    #[serde(skip_serializing_if = "Option::is_none")]
    default_severity: Option<Severity>,
    message: String,
    /// The evidence, a line each.
    details: Vec<String>,
    fixes: Vec<Fix>,
    /// Where it is, in something given to `check`.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    /// What it blames.
    #[serde(skip_serializing_if = "Option::is_none")]
    span: Option<Span>,
    /// Where the blamed value is written out, if that is elsewhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<Span>,
}

impl From<Finding> for FindingFields {
    fn from(finding: Finding) -> Self {
        let (file, line) = (finding.file().map(str::to_owned), finding.line());
        let Finding {
            code,
            severity,
            default_severity,
            message,
            details,
            fixes,
            place: Place { span, origin },
            ..
        } = finding;
        Self { code, severity, default_severity, message, details, fixes, file, line, span, origin }
    }
}

impl From<Unknown> for Finding {
    fn from(unknown: Unknown) -> Self {
        let note = Code::NotModelled.note(format!("{unknown}, so this line is not checked"));
        let is_argument = unknown
            .name
            .trim_matches(['$', '{', '}'])
            .chars()
            .all(|c| c.is_ascii_digit() || "@*".contains(c));
        let note = match unknown.variable() {
            Some(_) => note.advice("give a variable's value with --env NAME=VALUE"),
            None if is_argument => {
                note.advice("give the script its arguments: check -- sbatch SCRIPT ARGUMENT...")
            }
            None => note,
        };
        note.at(unknown.span)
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
            default_severity: None,
            message,
            details: Vec::new(),
            fixes: Vec::new(),
            input: None,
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

    pub fn fix(mut self, safety: Safety, summary: impl Into<String>, edits: Vec<Edit>) -> Self {
        self.fixes.push(Fix { summary: summary.into(), edits, safety, ..Fix::default() });
        self
    }

    /// Adds a fix that changes what the job gets, and so is never safe.
    pub fn lossy_fix(mut self, loss: Loss, summary: impl Into<String>, edits: Vec<Edit>) -> Self {
        self.fixes.push(Fix { summary: summary.into(), edits, loss, ..Fix::default() });
        self
    }

    /// Makes an error a warning, for the reason in `detail`.
    pub fn soften(&mut self, detail: impl Into<String>) {
        if self.is_error() {
            self.severity = Severity::Warning;
            self.details.push(detail.into());
        }
    }

    /// An error that does not hold if the clause `escape` does. It becomes a warning, and the result partial.
    pub fn unless(mut self, escape: &str) -> Vec<Self> {
        let doubt = Code::NotModelled.note(format!("it is not known whether {escape}"));
        let doubt = self.is_error().then(|| doubt.at(self.place.clone()));
        self.soften(format!("this is an error unless {escape}"));
        [self].into_iter().chain(doubt).collect()
    }

    /// Points at what the finding blames, unless it points at something already.
    pub fn at(self, place: impl Into<Place>) -> Self {
        Self { place: self.place.or(place.into()), ..self }
    }

    /// Makes it a finding about `input`, where `command` led to it. It points at the command if it
    /// blames nothing else, or only what a report may not show.
    pub fn settle_in(&mut self, input: &Source, command: Option<Span>) {
        let Place { span, origin } = std::mem::take(&mut self.place);
        let (span, origin) = match span {
            Some(span) if span.source().is_quotable => (Some(span), origin),
            hidden => (command, origin.or(hidden)),
        };
        let is_elsewhere = |origin: &Span| span.as_ref().is_none_or(|span| !span.contains(origin));
        self.place = Place { origin: origin.filter(is_elsewhere), span };
        self.input.clone_from(&input.name);
    }

    pub fn file(&self) -> Option<&str> {
        self.place.span.as_ref().map_or(&self.input, |span| &span.source().name).as_deref()
    }

    /// In [`Self::file`], from 1.
    pub fn line(&self) -> Option<usize> {
        self.file().and(self.place.span.as_ref()).map(Span::line)
    }

    /// What it means for the job, however grave the site takes it to be.
    pub fn own_severity(&self) -> Severity {
        self.default_severity.unwrap_or(self.severity)
    }

    /// All of an error or a warning. Of notes, only that ranks lack cores of their own is worth an
    /// edit, and only a safe one: the job then asked for cores that its line does not hand out.
    pub fn fixes_worth_making(&self) -> impl Iterator<Item = &Fix> {
        let is_due = |fix: &&Fix| {
            self.severity > Severity::Note
                || self.code == Code::SharedCores && fix.safety == Safety::Safe
        };
        self.fixes.iter().filter(|fix| !fix.edits.is_empty()).filter(is_due)
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
