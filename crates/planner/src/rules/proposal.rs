//! Another job that may be free of a finding. It becomes a fix once it is planned and seen to help.

use itertools::Itertools;
use rankplan_model::finding::Fix;
use rankplan_model::job::{Flags, JobOptions, Options};
use rankplan_model::quoting;

use crate::subject::Subject;

/// Plans other options in the same surroundings.
pub type Replan<'a> = &'a dyn Fn(JobOptions) -> Option<Subject>;

pub struct Proposal {
    /// Without one, the plan that results describes itself.
    summary: Option<String>,
    options: JobOptions,
    /// Node counts to try in turn, until one helps. Without any, the job keeps its own.
    node_counts: Vec<u32>,
}

impl Proposal {
    pub fn new(subject: &Subject, change: impl FnOnce(&mut JobOptions)) -> Self {
        let mut options = subject.job.options.clone();
        change(&mut options);
        Self { summary: None, options, node_counts: Vec::new() }
    }

    /// The same job on the first of `node_counts` that helps.
    pub fn on_nodes(subject: &Subject, node_counts: Vec<u32>) -> Self {
        Self { node_counts, ..Self::new(subject, |_| {}) }
    }

    /// The same job with the preload library, which does what `remedy` says.
    pub fn preloading(subject: &Subject, remedy: &str) -> Self {
        Self::new(subject, |options| options.launch.preload = true)
            .saying(format!("run the program unchanged with --preload, which {remedy}"))
    }

    /// For a rule whose finding no other job is free of.
    pub fn none(_: &Subject) -> Vec<Self> {
        Vec::new()
    }

    pub fn saying(self, summary: impl Into<String>) -> Self {
        Self { summary: Some(summary.into()), ..self }
    }

    /// Nothing unless the job is one that a user could give, and what becomes of it `helps`.
    pub fn try_out(&self, replan: Replan, helps: impl Fn(&Subject) -> bool) -> Option<Fix> {
        self.node_counts.iter().copied().map(Some).pad_using(1, |_| None).find_map(|nodes| {
            let mut options = self.options.clone();
            options.node.nodes = nodes.or(options.node.nodes);
            options.validate().ok()?;
            let subject = replan(options).filter(&helps)?;
            let summary = self.summary.clone().or_else(|| Some(subject.plan()?.summary()))?;
            let flags = quoting::join(subject.job.options.to_words());
            Some(Fix { summary, command: Some(format!("rankplan plan {flags}")), ..Fix::default() })
        })
    }
}
