//! The job as it would be with another header.

use itertools::Itertools;
use rankplan_launchers::{Answer, Submission, Wanted};
use rankplan_model::source::{Edit, Word};

use crate::input::Kind;
use crate::pass::Pass;

pub struct Draft {
    pub edits: Vec<Edit>,
    pub answer: Answer,
}

impl Pass<'_> {
    /// Nothing if the header cannot ask for that, or does so already.
    pub(crate) fn header_edits(&self, wanted: &Wanted) -> Option<Vec<Edit>> {
        let Kind::Batch { scheduler, options } = &self.input.kind else { return None };
        scheduler.ask_for(&self.input.source, options, wanted).filter(|edits| !edits.is_empty())
    }

    pub(super) fn draft(&self, wanted: &Wanted) -> Option<Draft> {
        let Kind::Batch { scheduler, options } = &self.input.kind else { return None };
        let edits = self.header_edits(wanted)?;
        let edited = |word: &Word| match word.literal() {
            Some(span) => Edit::apply(&edits, &span).into(),
            None => word.clone(),
        };
        let answer = scheduler.submit(&Submission {
            script: &self.input.source.edited(&edits),
            options: &options.iter().map(edited).collect_vec(),
            environment: self.checker.environment,
            cluster: self.cluster,
            machine: &self.machines.usual,
            stated_nodes: 0,
        });
        Some(Draft { edits, answer })
    }
}
