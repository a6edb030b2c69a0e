//! Why a job could not be read.

use std::io;

use rankplan_launchers::slurm::running::JobError;

#[derive(Debug, thiserror::Error)]
pub enum InspectError {
    #[error(
        "this is not inside a Slurm job; name one with --jobid, or a process on this host with --pid"
    )]
    NoTarget,
    #[error(transparent)]
    Job(#[from] JobError),
    #[error("cannot start srun: {0}")]
    Srun(io::Error),
    #[error("no node of job {job} answered{}{complaint}", if complaint.is_empty() { " within --timeout" } else { ": " })]
    Silent { job: String, complaint: String },
    #[error("there is no process {0} on this host")]
    NoProcess(i32),
    #[error("process {0} has ended")]
    Ended(i32),
    #[error("cannot list this host's processes: {0}")]
    Listing(io::Error),
}
