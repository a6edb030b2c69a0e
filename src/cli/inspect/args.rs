//! What `inspect` is told.

use std::path::PathBuf;
use std::time::Duration;

use rankplan_launchers::slurm::running::JobId;

use crate::cli::check::FormatArgs;
use crate::cli::judge::Strictness;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// A running Slurm job, such as 1234, 1234_5 or 1234+1 [default: the job that this is inside]
    #[arg(short, long, value_name = "ID", conflicts_with = "pid")]
    pub jobid: Option<JobId>,

    /// A process on this host, such as an mpirun; the ranks below it are shown
    #[arg(long, value_name = "PID", value_parser = clap::value_parser!(i32).range(1..))]
    pub pid: Option<i32>,

    /// How long to measure CPU use for
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds)]
    pub interval: Duration,

    /// How much longer to wait for Slurm and the nodes
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    pub timeout: Duration,

    /// A site profile or a built-in centre, for its severities [default: $RANKPLAN_SITE]
    #[arg(long, value_name = "SITE")]
    pub site: Option<PathBuf>,

    #[command(flatten)]
    pub format: FormatArgs,

    /// Also show every launch, and every thread
    #[arg(short, long, conflicts_with = "quiet", help_heading = "Output")]
    pub verbose: bool,

    #[command(flatten)]
    pub strictness: Strictness,
}

/// The kernel may count CPU time in hundredths of a second.
fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.trim().trim_end_matches('s').parse().ok();
    let number = number.filter(|it| (0.1..=3600.0).contains(it));
    number.map(Duration::from_secs_f64).ok_or("expected from 0.1 to 3600 seconds")
}
