//! What a report says of each launch.

use itertools::Itertools;
use rankplan_check::{Checked, CheckedLine, Input};
use rankplan_model::cpuset::CpuSet;
use rankplan_model::plan::Plan;
use rankplan_planner::Subject;
use rankplan_render::document::Part;
use rankplan_render::plan::SpareCpus;
use rankplan_render::{self as render};

use crate::cli::plan;

const HINT: &str = "Add -v to see each rank's CPUs.";
const SHOWN_OF_A_LINE: usize = 4;

/// Ranks whose CPUs are not known have none.
pub fn listed_plan(launch: &CheckedLine) -> Option<Plan> {
    let mut plan = launch.subject.as_ref()?.plan()?.clone();
    let ranks = plan.layouts.iter_mut().flat_map(|layout| &mut layout.ranks);
    ranks.filter(|_| launch.is_binding_unknown).for_each(|rank| rank.cpus = CpuSet::default());
    Some(plan)
}

/// A line for each launch that starts ranks, and for a loop only the first few that differ.
pub fn in_brief(input: &Input, checked: &Checked) -> Vec<String> {
    let started = checked.launches.iter().filter_map(|launch| {
        let plan = launch.plan()?;
        let title = match launch.is_binding_unknown {
            true => format!("{}, on CPUs that are not known", render::plan::title(plan)),
            false => render::plan::title_with_cores(plan),
        };
        let release = Some(launch.release_name()).filter(|name| !name.is_empty());
        Some((launch, title + &release.map(|name| format!(" ({name})")).unwrap_or_default()))
    });
    let distinct = started.map(|(launch, title)| (launch.line, place(input, launch) + &title));
    let by_line = distinct.unique().into_group_map().into_iter().sorted_by_key(|(line, _)| *line);
    let shown = by_line.flat_map(|(_, mut titles)| {
        let more = titles.split_off(titles.len().min(SHOWN_OF_A_LINE)).len();
        titles.into_iter().chain((more > 0).then(|| format!("  and {more} more on this line")))
    });
    let has_picture = |it: &CheckedLine| !it.is_binding_unknown && it.plan().is_some();
    let hint = checked.launches.iter().any(has_picture).then(|| HINT.to_owned());
    shown.chain(hint).collect()
}

/// The table of each launch that the traffic fits, unless an earlier one has the same plan.
pub fn traffic(input: &Input, checked: &Checked) -> Vec<Part<'static>> {
    let (mut shown, mut parts) = (Vec::new(), Vec::new());
    for launch in &checked.launches {
        let subject = launch.subject.as_ref().filter(|it| !shown.contains(&&it.placed));
        if let Some((subject, comparison)) = subject.zip(subject.and_then(Subject::compare_traffic))
        {
            shown.push(&subject.placed);
            parts.extend(render::traffic::summary(&place(input, launch), &comparison));
            parts.push(Part::Gap);
        }
    }
    parts
}

/// `job.sh:7: `, or nothing for a command line.
fn place(input: &Input, launch: &CheckedLine) -> String {
    input.name().zip(launch.line).map(|(name, line)| format!("{name}:{line}: ")).unwrap_or_default()
}

/// With pictures and tables.
pub fn in_full<'a>(input: &Input, checked: &'a Checked) -> Vec<Part<'a>> {
    let (mut shown, mut parts): (Vec<&Subject>, _) = (Vec::new(), Vec::new());
    for launch in &checked.launches {
        let Some(subject) = &launch.subject else { continue };
        let place = place(input, launch);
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
        if shown.iter().all(|earlier| earlier.placed != subject.placed) {
            parts.extend(plan::traffic(subject));
        }
        parts.push(Part::Gap);
        shown.extend((!launch.is_binding_unknown).then_some(subject));
    }
    parts
}
