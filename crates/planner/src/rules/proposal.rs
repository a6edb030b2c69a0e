//! Another job that may be free of a finding. It becomes a fix once it is planned and seen to help.

use std::iter::successors;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_applications::Change;
use rankplan_model::finding::Fix;
use rankplan_model::job::{Flags, JobOptions, Options, WorkKey};
use rankplan_model::quoting;
use rankplan_model::source::Edit;

use super::nearness::Remedy;
use crate::subject::Subject;

/// Plans other options in the same surroundings.
pub type Replan<'a> = &'a dyn Fn(JobOptions) -> Option<Subject>;

pub struct Proposal {
    /// Without one, the plan that results describes itself.
    summary: Option<String>,
    options: JobOptions,
    audience: Audience,
    otherwise: Option<Box<Self>>,
    pub remedy: Remedy,
}

/// In whose terms the fix is put.
enum Audience {
    /// As a `rankplan plan` command.
    Rankplan,
    /// In the words of the program, whose numbers such a command would lack.
    Program(Vec<Edit>),
    /// The program has no words for it.
    Nobody,
}

impl Proposal {
    pub fn new(subject: &Subject, change: impl FnOnce(&mut JobOptions)) -> Self {
        let mut options = subject.job.options.clone();
        change(&mut options);
        Self::of(None, options, Audience::Rankplan)
    }

    fn of(summary: Option<String>, options: JobOptions, audience: Audience) -> Self {
        Self { summary, options, audience, otherwise: None, remedy: Remedy::Cure }
    }

    /// With one more change.
    pub fn and(mut self, change: impl FnOnce(&mut JobOptions)) -> Self {
        change(&mut self.options);
        self
    }

    /// The same job with another value for one training option.
    pub fn setting(subject: &Subject, key: WorkKey, value: impl ToString) -> Self {
        Self::changing(subject, vec![(key, Some(value.to_string()))])
    }

    /// The same for several. They are changed where they came from: rankplan's flags, or the program.
    pub fn changing(subject: &Subject, changes: Vec<Change>) -> Self {
        let mut options = subject.job.options.clone();
        let is_valid =
            changes.iter().all(|(key, value)| options.work.set(*key, value.as_deref()).is_ok());
        let is_stated = changes.iter().any(|(key, _)| subject.job.stated_work.has(*key));
        let (summary, audience) = match subject.training().filter(|_| !is_stated) {
            _ if !is_valid => (None, Audience::Nobody),
            Some(training) => match training.fix(&changes) {
                Some(fix) => (Some(fix.summary), Audience::Program(fix.edits)),
                None => (None, Audience::Nobody),
            },
            None => {
                let flags =
                    changes.into_iter().flat_map(|(key, value)| [Some(format!("--{key}")), value]);
                (Some(format!("use {}", flags.flatten().join(" "))), Audience::Rankplan)
            }
        };
        Self::of(summary, options, audience)
    }

    /// Adds what the change brings about.
    pub fn giving(self, result: String) -> Self {
        Self { summary: self.summary.map(|summary| format!("{summary}, for {result}")), ..self }
    }

    /// For a job of another size, which is judged by numbers that the program may give.
    pub fn resizing(self, subject: &Subject) -> Self {
        match subject.training() {
            Some(_) => Self { audience: Audience::Program(Vec::new()), ..self },
            None => self,
        }
    }

    /// The same job with the preload library, which does what `effect` says.
    pub fn preloading(subject: &Subject, effect: &str) -> Self {
        Self::new(subject, |options| options.launch.preload = true)
            .saying(format!(
                "start the unchanged program with `rankplan run --preload`, which {effect}"
            ))
            .being(Remedy::Workaround)
    }

    /// For a rule whose finding no other job is free of.
    pub fn none(_: &Subject) -> Vec<Self> {
        Vec::new()
    }

    /// The program's own words go before these.
    pub fn saying(self, summary: impl Into<String>) -> Self {
        match self.audience {
            Audience::Rankplan => Self { summary: Some(summary.into()), ..self },
            _ => self,
        }
    }

    /// `other` is tried if this one does not help.
    pub fn or(self, other: Self) -> Self {
        let other = match self.otherwise {
            Some(next) => next.or(other),
            None => other,
        };
        Self { otherwise: Some(Box::new(other)), ..self }
    }

    pub fn being(self, remedy: Remedy) -> Self {
        Self { remedy, ..self }
    }

    /// The fix and the job after it. Nothing unless that job is one that a user could give, and `helps`.
    pub fn try_out(
        &self,
        replan: Replan,
        helps: impl Fn(&Subject) -> bool,
    ) -> Option<(Fix, Subject)> {
        successors(Some(self), |it| it.otherwise.as_deref()).find_map(|proposal| {
            proposal.options.validate().ok()?;
            let subject = replan(proposal.options.clone()).filter(&helps)?;
            Some((proposal.fix(&subject)?, subject))
        })
    }

    fn fix(&self, subject: &Subject) -> Option<Fix> {
        let summary = self.summary.clone().or_else(|| Some(subject.plan()?.summary()))?;
        let fix = Fix { summary, plan: subject.plan().cloned().map(Rc::new), ..Fix::default() };
        match &self.audience {
            Audience::Rankplan => {
                let flags = quoting::join(subject.job.options.to_words());
                Some(Fix { command: Some(format!("rankplan plan {flags}")), ..fix })
            }
            Audience::Program(edits) => Some(Fix { edits: edits.clone(), ..fix }),
            Audience::Nobody => None,
        }
    }
}
