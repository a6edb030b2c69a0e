//! What a job loses to its launcher.

use rankplan_launchers::NamedLauncher;
use rankplan_launchers::write::Target;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::Job;

/// An MPI that does not know which ranks share a node is slower, and also splits them wrongly.
pub fn drawback(
    launcher: NamedLauncher,
    target: &Target,
    job: &Job,
    scheduler: Option<&str>,
) -> Option<Finding> {
    let finding = launcher.writer(Some(target.mpi)).drawback(target, scheduler)?;
    Some(match job.options.work.split.filter(|_| !finding.is_error()) {
        Some(split) => Code::SplitDegenerate
            .error(format!("the {} split parts ranks that belong together", split.noun()))
            .detail(finding.message)
            .advice("give --keep-order, or use Open MPI, or Intel MPI with its mpirun"),
        None => finding,
    })
}
