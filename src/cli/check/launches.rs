//! What a report says of each launch.

use rankplan_check::{Checked, CheckedLine, Input};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::plan::Plan;
use rankplan_planner::Subject;
use rankplan_render::document::Part;
use rankplan_render::plan::SpareCpus;
use rankplan_render::{self as render};

use crate::cli::plan;

/// Ranks whose CPUs are not known have none.
pub fn listed_plan(launch: &CheckedLine) -> Option<Plan> {
    let mut plan = launch.subject.as_ref()?.plan()?.clone();
    let ranks = plan.layouts.iter_mut().flat_map(|layout| &mut layout.ranks);
    ranks.filter(|_| launch.is_binding_unknown).for_each(|rank| rank.cpus = CpuSet::default());
    Some(plan)
}

/// With pictures and tables.
pub fn in_full<'a>(input: &Input, checked: &'a Checked) -> Vec<Part<'a>> {
    let (mut shown, mut parts): (Vec<&Subject>, _) = (Vec::new(), Vec::new());
    for launch in &checked.launches {
        let Some(subject) = &launch.subject else { continue };
        let place = input.name().zip(launch.line);
        let place: String =
            place.map(|(name, line)| format!("{name}:{line}: ")).unwrap_or_default();
        let command = launch.command.lines().next().unwrap_or_default();
        parts.push(Part::Command(format!("{place}{command}")));
        let heading = |text: &str| Part::Heading(format!("On {}: {text}", launch.release_name()));
        match subject.plan() {
            None => parts.push(heading("no binding")),
            Some(plan) if launch.is_binding_unknown => {
                parts.push(heading(&render::plan::title(plan)));
                parts.extend(render::plan::counts(plan, &subject.hosts));
                parts.extend(plan::work(subject).parts(plan.rank_count()));
            }
            Some(_) if shown.iter().any(|earlier| earlier.placed == subject.placed) => {
                parts.push(heading("the same binding as before"))
            }
            Some(plan) => {
                parts.push(heading(&render::plan::title(plan)));
                parts.extend(render::plan::parts(plan, &subject.hosts, SpareCpus::Ungranted));
                if subject.job.options.work.split.is_some() {
                    parts.extend(render::splits::parts(&plan::split_summaries(subject)));
                }
                parts.extend(plan::work(subject).parts(plan.rank_count()));
            }
        }
        parts.push(Part::Gap);
        shown.extend((!launch.is_binding_unknown).then_some(subject));
    }
    parts
}
