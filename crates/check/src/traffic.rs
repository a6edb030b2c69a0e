//! Which launches of a script some traffic is that of.

use std::rc::Rc;

use rankplan_launchers::renumbered::is_renumbered;
use rankplan_model::finding::Code;
use rankplan_model::traffic::Traffic;

use crate::checked::{Checked, CheckedLine};
use crate::checker::Checker;

/// Gives `traffic` to the launches of its size. A script also starts programs that prepare and
/// tidy, so the others are passed over, unless there is no such launch.
pub fn add_traffic(checker: &Checker, traffic: &Rc<Traffic>, checked: &mut Checked) {
    let ranks =
        |launch: &CheckedLine| Some(launch.plan().filter(|it| it.copies == 1)?.rank_count());
    let fitting = checked.launches.iter().filter_map(ranks).filter(|&it| traffic.fits(it).is_ok());
    let Some(size) = fitting.min().or_else(|| checked.launches.iter().filter_map(ranks).max())
    else {
        return;
    };
    let severities = checker.planner.severities(checker.ignored);
    for launch in checked.launches.iter_mut().filter(|launch| ranks(launch) == Some(size)) {
        let finding = match (is_renumbered(&launch.environment), &mut launch.subject) {
            (false, Some(subject)) => match checker.planner.add_traffic(subject, traffic) {
                Ok(()) => rankplan_planner::rules::of_smaller_job(traffic, size),
                Err(misfit) => Some(Code::TrafficMismatch.warning(misfit.to_string())),
            },
            _ => Some(
                Code::NotModelled
                    .note("the traffic is not shown, since Cray MPICH renumbers the ranks"),
            ),
        };
        let graded = severities.grade(finding.map(|it| it.at(launch.span.clone())));
        launch.findings.extend(graded.findings);
        launch.silenced.extend(graded.silenced);
    }
}
