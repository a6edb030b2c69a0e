//! Reads a running job: on this host, or through a probe on each node of a Slurm job.
//!
//! The judging is in `rankplan_inspect`.

mod error;
mod gpus;
mod job;
mod node;
#[cfg(target_os = "linux")]
mod processes;
#[cfg(not(target_os = "linux"))]
#[path = "no_processes.rs"]
mod processes;

pub use error::InspectError;
pub use job::{PROBE_COMMAND, probe, survey_job};
pub use node::survey_process;
