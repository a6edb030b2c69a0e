//! Counts of tasks that disagree.

use rankplan_model::finding::{Code, Finding, Safety, Severity};
use rankplan_model::prose::count;
use rankplan_model::source::Edit;

use super::options::Opt;
use super::request::Request;

/// Beside `--ntasks`, `--ntasks-per-node` is only a ceiling. One that is half used at most was
/// hardly meant as that, unless it is there to give the number of nodes.
pub fn overridden_per_node(request: &Request, nodes: usize) -> Option<Finding> {
    let settings = &request.settings;
    let (tasks, each) = (request.tasks?, request.asked_per_node?);
    let are_written = settings.is_written(Opt::Ntasks) && settings.is_written(Opt::NtasksPerNode);
    let meant = each.saturating_mul(nodes);
    let gives_nodes = tasks > 1 && !settings.is_written(Opt::Nodes);
    (are_written && !gives_nodes && !request.is_size_open && tasks <= meant / 2).then_some(())?;
    let message = format!(
        "--ntasks={tasks} overrides --ntasks-per-node={each}, so there {} {} and not {meant}",
        if tasks == 1 { "is" } else { "are" },
        count(tasks, "task")
    );
    let written = settings.value(Opt::Ntasks).filter(|value| value.place().origin.is_none());
    let edits =
        written.and_then(|value| value.literal()).map(|span| Edit::new(span, meant.to_string()));
    // A count in a variable may grow, as in a scaling study.
    let severity = if edits.is_some() { Severity::Warning } else { Severity::Note };
    let finding = Code::SilentlyChanged.finding(severity, message).at(settings.place(Opt::Ntasks));
    Some(finding.fix(Safety::Unsafe, format!("ask for --ntasks={meant}"), Vec::from_iter(edits)))
}
