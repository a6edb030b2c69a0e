//! Jobs whose ranks stand for the copies of torchrun, and not for its workers.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::JobOptions;
use rankplan_model::plan::Plan;
use rankplan_planner::Planner;

use super::{Takeover, names_torchrun};

impl Takeover {
    /// Leaves the line as it is written, if the job has a rank for each copy of torchrun and ranks in
    /// the workers' place would not be what the line asks for.
    pub fn keep_if_needed(
        &mut self,
        options: &JobOptions,
        planner: &Planner,
        saved: Option<&Plan>,
    ) {
        if self.request.is_none() && self.refusal.is_none() || names_torchrun(options) {
            return;
        }
        let plan = |mut options: JobOptions| {
            planner.allocation.iter().for_each(|job| job.lend_gpu_counts(&mut options));
            let whole = saved.cloned().or_else(|| planner.plan(options).ok()?.placed.ok())?;
            Some(whole.first_copy().into_owned())
        };
        let own = plan(options.clone());
        let is_stated = options.node.ranks_per_node == Some(1);
        let is_one_each =
            is_stated || own.as_ref().is_some_and(|it| it.rank_count() == it.node_count());
        // Only rankplan cannot do what such a line asks for.
        self.refusal.take_if(|it| is_one_each && it.code == Code::LauncherLimit);

        let mut completed = options.clone();
        self.complete(&mut completed, planner, saved.is_some());
        let Some(request) = &self.request else { return };
        let copies = own.as_ref().map(Plan::rank_count);
        let is_one_world = copies.is_some_and(|copies| copies == 1 || request.joins(copies));
        let is_counted = is_one_world && request.nodes == copies.map(|it| (it, it));
        if !is_one_each && !is_counted {
            return;
        }
        let is_kept = match plan(completed) {
            // Inside an allocation, this host may say nothing of the job's nodes.
            None => is_one_world || is_stated || planner.allocation.is_none(),
            Some(of_workers) => {
                let differences = self.other_numbers(request, &of_workers);
                let has_other_nodes =
                    own.is_some_and(|it| it.node_count() != of_workers.node_count());
                let loses = !differences.is_empty() || !request.other_options.is_empty();
                let runs_as_written = is_one_world || request.is_for_one_node();
                differences.iter().any(Finding::is_error)
                    || is_stated && loses
                    || is_one_each && runs_as_written && (loses || has_other_nodes)
            }
        };
        if is_kept {
            (self.starts_workers, self.replaced, self.executable) =
                (true, Default::default(), None);
        }
    }
}
