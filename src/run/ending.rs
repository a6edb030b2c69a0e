//! How a job ended, and what `run` makes of that.

use std::collections::HashSet;
use std::time::Duration;

use libc::c_int;
use serde::{Deserialize, Serialize};
use signal_hook::low_level::signal_name;

use super::channel::PERSISTENCE;

/// What a rank tells `run`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Report {
    /// It is about to start its program.
    Started { rank: u32 },
    /// It has said why the job must stop, and exits with this.
    Failed { status: u8 },
}

/// The ranks that are to report.
pub struct ExpectedReports {
    pub ranks: u32,
    /// Only those that this divides.
    pub stride: u32,
    /// Those on this host, whose reports pass no firewall.
    pub local: Vec<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Ending {
    /// The launcher's exit status, as a shell would give it.
    pub status: u8,
    pub duration: Duration,
    pub ranks_started: HashSet<u32>,
    /// The exit status of a rank that failed its check or could not start its program.
    pub failed_rank: Option<u8>,
    /// The signal that asked rankplan to end the job.
    pub interrupted_by: Option<c_int>,
    /// It ran into the time limit that it was given.
    pub was_stopped: bool,
}

/// What went wrong, which the launcher may not have said.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Failure {
    #[error("the job was interrupted by {}", signal_name(*.0).unwrap_or("a signal"))]
    Interrupted(c_int),
    #[error("the job was stopped because a rank could not start as planned")]
    Stopped(u8),
    #[error("the launcher started {started} of {planned} ranks{}", if *is_sample { " that were picked to report" } else { "" })]
    RankCount { started: u32, planned: u32, status: u8, is_sample: bool },
    #[error("the job ended with status {0}")]
    Status(u8),
}

impl Ending {
    /// Whether a missing report means a missing rank, and not a firewall.
    pub fn could_count(&self, expected: &ExpectedReports) -> bool {
        self.duration < PERSISTENCE
            || expected.local.len() == expected.ranks as usize
            || self.ranks_started.iter().any(|rank| !expected.local.contains(rank))
    }

    pub fn failure(&self, expected: &ExpectedReports) -> Option<Failure> {
        let Self { status, failed_rank, interrupted_by, .. } = *self;
        let (started, planned) =
            (self.ranks_started.len() as u32, expected.ranks.div_ceil(expected.stride));
        // When we ended the launcher, its status tells only that.
        match (interrupted_by, failed_rank) {
            (Some(signal), _) => Some(Failure::Interrupted(signal)),
            (_, Some(status)) => Some(Failure::Stopped(status)),
            // A rank that fails at once can end the job before the others have started.
            _ if started > 0 && status != 0
                || started == planned
                || !self.could_count(expected) =>
            {
                (status != 0).then_some(Failure::Status(status))
            }
            _ => Some(Failure::RankCount {
                started,
                planned,
                status,
                is_sample: expected.stride > 1,
            }),
        }
    }
}

impl Failure {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Interrupted(signal) => 128 + signal as u8,
            Self::Stopped(status) | Self::Status(status) => status,
            Self::RankCount { status, .. } => status.max(1),
        }
    }
}
