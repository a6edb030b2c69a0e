//! Requests that a scheduler would reject, or grant to the job's harm.

use rankplan_model::finding::{Code, Finding};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Unaskable {
    #[error(
        "Slurm takes one GPU count for all nodes, and one node needs its {most} where another has {fewest}"
    )]
    GpuCounts { most: usize, fewest: usize },
    #[error("a job runs in one partition, and the site's partition {partition} lacks {hosts}")]
    HostsOutside { partition: String, hosts: String },
    #[error(
        "--memory-per-rank is {0} bytes, and under that limit the scheduler would kill the job"
    )]
    TooLittleMemory(u64),
}

impl From<Unaskable> for Finding {
    fn from(request: Unaskable) -> Self {
        let own = "get the nodes yourself, for `rankplan run` or a script with --header none";
        let finding = Code::LauncherLimit.error(request.to_string());
        match request {
            Unaskable::GpuCounts { .. } => finding.advice(own),
            Unaskable::HostsOutside { .. } => {
                finding.advice("name hosts of one partition, and no other with -p").advice(own)
            }
            Unaskable::TooLittleMemory(_) => finding.advice(
                "give a unit, as in 3000MiB or 3GiB; a bare number is bytes here, and MiB in Slurm",
            ),
        }
    }
}
