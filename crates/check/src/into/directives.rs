//! The directives that size the job.

use itertools::Itertools;
use rankplan_launchers::Wanted;
use rankplan_launchers::write::Memory;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::Partition;
use rankplan_model::plan::Plan;
use rankplan_model::source::Edit;

use super::change::{Change, Directive, Step};
use super::draft::Draft;
use super::goal::Goal;
use crate::input::{Kind, leading_lines};

pub struct Directives<'a> {
    pub draft: &'a Draft,
    pub goal: &'a Goal<'a>,
    /// What a task asks for, as the plan's line counts it.
    pub cpus_per_task: u32,
}

impl Directives<'_> {
    /// A directive that the script has must state the plan's number, since people and the script's
    /// variables go by it. Only one that it lacks may stay away. `kind` has the job's nodes.
    pub fn steps(&self, kind: Option<&Partition>) -> Vec<Step> {
        let is_whole = kind.is_some_and(|it| it.exclusive && !it.is_inferred("exclusive"));
        let whole = Change::Directive(Directive::WholeNodes);
        let mut steps = vec![
            Change::Directive(Directive::AllThreads).optional(),
            whole.optional_if(is_whole || uses_every_cpu(self.goal.plan())),
        ];
        let mut kept = vec![Directive::CpusPerTask, Directive::Tasks, Directive::TasksPerNode];
        let replacements = |kept: &[Directive]| {
            let edits = self.edits(kept).unwrap_or_default();
            edits.into_iter().filter(|edit| !edit.span.range().is_empty()).map(|it| it.span)
        };
        let all = replacements(&kept).collect_vec();
        for directive in kept.clone() {
            let others = kept.iter().copied().filter(|&it| it != directive).collect_vec();
            let is_addition = replacements(&others).eq(all.iter().cloned());
            steps.push(Change::Directive(directive).optional_if(is_addition));
            if is_addition && directive != Directive::CpusPerTask {
                kept = others;
            }
        }
        steps
    }

    /// Nothing if the header cannot say that. None for a script without one.
    pub fn edits_for<'s>(&self, steps: impl Iterator<Item = &'s Step>) -> Option<Vec<Edit>> {
        let directive = |step: &Step| match step.change {
            Change::Directive(directive) => Some(directive),
            _ => None,
        };
        self.edits(&steps.filter_map(directive).collect_vec())
    }

    fn edits(&self, directives: &[Directive]) -> Option<Vec<Edit>> {
        let input = &self.draft.input;
        let Kind::Batch { scheduler, .. } = input.kind else { return Some(Vec::new()) };
        let start = self.goal.launch.start();
        let (target, request) = (&start.target, &start.header.request);
        let has = |directive| directives.contains(&directive);
        let header = leading_lines(input.source.text()).collect_vec();
        let mut further = self.goal.labels.further.clone();
        if let Some(writer) = start.header.scheduler.0 {
            further.extend(writer.named_hosts(target));
            further.extend(
                has(Directive::AllThreads)
                    .then(|| writer.all_threads(target, request, &header))
                    .into_iter()
                    .flatten(),
            );
        }
        // Most schedulers count a node's CPUs, which the tasks' size alone does not give.
        let is_implied = has(Directive::CpusPerTask) && start.header.scheduler.launcher().is_none();
        let wanted = Wanted {
            nodes: Some(target.plan.node_count()),
            tasks: has(Directive::Tasks).then(|| target.plan.rank_count()),
            tasks_per_node: (has(Directive::TasksPerNode) || is_implied).then(|| target.fullest()),
            cpus_per_task: has(Directive::CpusPerTask).then_some(self.cpus_per_task),
            gpus_per_node: start.header.gpus_to_ask(target),
            memory_per_node: request.memory.first().and_then(|memory| match memory {
                Memory::Exactly(size) => start.job.work.memory_per_rank.and(Some(*size)),
                Memory::All(_) => None,
            }),
            whole_nodes: has(Directive::WholeNodes),
            further,
            ..self.goal.labels.clone()
        };
        scheduler.ask_for(&input.source, &[], &wanted)
    }
}

/// A job that gets such a plan has whole nodes, however it asks for them.
fn uses_every_cpu(plan: &Plan) -> bool {
    plan.kinds().iter().all(|kind| {
        CpuSet::union_of(kind.ranks.iter().map(|rank| &rank.cpus)) == kind.topology().cpus()
    })
}
