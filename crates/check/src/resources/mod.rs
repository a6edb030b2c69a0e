//! Fixes in a job's header. Each is submitted to the scheduler's model before it is offered.

mod draft;
mod queues;
mod shortage;
mod workers;

use itertools::Itertools;
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_shell::Invocation;

use crate::checked::CheckedLine;
use crate::pass::Pass;

/// A loop may be refused at every turn, and each search costs some dozen submissions.
const MAX_SEARCHES: usize = 8;
/// What more of a job's resources may cure.
const OF_SHORTAGE: [Code; 4] =
    [Code::LauncherRefuses, Code::MaskOutsideStep, Code::PartialNode, Code::SharedCores];

impl Pass<'_> {
    /// `of_header` are the findings about the job as a whole.
    pub(crate) fn offer_resources(
        &self,
        of_header: &mut [Finding],
        invocations: &[Invocation],
        launches: &mut [CheckedLine],
    ) {
        // The findings of other policies only tell which errors are certain.
        if self.only_compares || !self.scenario.otherwise.is_empty() || !self.input.is_batch() {
            return;
        }
        self.offer_other_queues(of_header);
        let is_shortage =
            |it: &&mut Finding| it.severity > Severity::Note && OF_SHORTAGE.contains(&it.code);
        for (invocation, launch) in invocations.iter().zip(launches.iter_mut()) {
            self.offer_one_task_each(invocation, launch);
            self.offer_gpus_for_workers(launch);
        }
        let shortages = invocations.iter().zip(launches).flat_map(|(invocation, launch)| {
            let line = launch.line;
            launch.findings.iter_mut().filter(is_shortage).map(move |it| (invocation, line, it))
        });
        let distinct = shortages.unique_by(|(_, line, finding)| (*line, finding.message.clone()));
        for (invocation, _, finding) in distinct.take(MAX_SEARCHES) {
            let fixes = self.fixes_of_shortage(invocation, finding).unwrap_or_default();
            finding.fixes.splice(..0, fixes);
        }
    }
}
