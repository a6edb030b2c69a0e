//! Starts the copies of a job at once, and says how they ended.

use std::io::{self, Write};
use std::process::Stdio;

use itertools::Itertools;
use rankplan_launchers::NamedLauncher;
use rankplan_launchers::write::{LineError, Target};
use rankplan_model::cpuset::RankSet;
use rankplan_model::finding::Finding;
use rankplan_model::job::Allocation;

use super::ending::Failure;
use super::launch::{Launch, LaunchError};
use super::supervise::{Supervisor, Task};

/// For standard streams, the channel and whatever else is open.
const SPARE_FILES: usize = 256;

/// Refuses what would not start all the copies of `whole` at once, each on its own nodes.
pub fn vet(
    launcher: NamedLauncher,
    whole: &Target,
    allocation: Option<&Allocation>,
) -> Result<(), LineError> {
    let writer = launcher.writer(Some(whole.mpi));
    let command = writer.properties().command;
    if !writer.properties().starts_copies {
        Err(LineError::NoCopies(command))
    } else if writer.allocates_nodes(allocation) {
        Err(LineError::CopiesNeedAllocation(command))
    } else if whole.plan.node_count() > 1 && whole.hosts.names().is_none() {
        Err(LineError::NoHosts)
    } else {
        Ok(())
    }
}

pub fn describe(launches: &[Launch], out: &mut dyn Write) -> io::Result<()> {
    launches.iter().enumerate().try_for_each(|(copy, launch)| {
        let gap = if copy > 0 { "\n" } else { "" };
        writeln!(out, "{gap}# Copy {copy}:")?;
        launch.describe(out)
    })
}

/// How the copies ended.
pub struct Outcome {
    /// By copy.
    failures: Vec<Option<Failure>>,
    /// If some ranks could not be counted.
    pub note: Option<Finding>,
}

/// Runs each to its end. None reads standard input, since each would get an unknown part of it.
pub fn start(launches: &[Launch]) -> Result<Outcome, LaunchError> {
    let failed = |cause| launches[0].cannot_start(cause);
    allow_open_files(launches.len() + SPARE_FILES);
    let variable = launches[0].session_variable();
    let (temporary, name) = (std::env::temp_dir(), fastrand::u64(..));
    let (commands, _attachments): (Vec<_>, Vec<_>) =
        launches.iter().map(Launch::command).process_results(|each| each.unzip())?;
    let tasks = commands.into_iter().enumerate().map(|(copy, mut command)| {
        let session = temporary.join(format!("copies.{name:x}.{copy}"));
        command.envs(variable.zip(Some(session))).stdin(Stdio::null());
        Task { has_input: false, ..Task::new(command) }
    });
    let endings = Supervisor::new(launches.iter().any(Launch::has_other_hosts))
        .and_then(|mut supervisor| supervisor.run(tasks))
        .map_err(failed)?;
    let (failures, notes): (Vec<_>, Vec<_>) =
        launches.iter().zip(&endings).map(|(launch, ending)| launch.judge(ending)).unzip();
    Ok(Outcome { failures, note: notes.into_iter().flatten().next() })
}

impl Outcome {
    /// One for the copies that failed in the same way.
    pub fn complaints(&self) -> Vec<String> {
        let failed = (0..).zip(&self.failures).filter_map(|(copy, it)| Some((copy, (*it)?)));
        let alike = failed.into_group_map_by(|(_, failure)| failure.to_string()).into_values();
        let complaint = |group: Vec<(u32, Failure)>| {
            let copies: RankSet = group.iter().map(|&(copy, _)| copy).collect();
            let noun = if copies.len() == 1 { "copy" } else { "copies" };
            match group[0].1 {
                Failure::Status(status) => format!("{noun} {copies} ended with status {status}"),
                failure => format!("{noun} {copies}: {failure}"),
            }
        };
        alike.sorted_by_key(|group| group[0].0).map(complaint).collect()
    }

    /// That of an interruption, or else of the first copy that failed.
    pub fn exit_status(&self) -> u8 {
        let failures = self.failures.iter().flatten();
        let first = failures.min_by_key(|failure| !matches!(failure, Failure::Interrupted(_)));
        first.map_or(0, |failure| failure.exit_status())
    }
}

/// Each launcher's file stays open, and the usual limit is 1,024. If it cannot be raised, opening one says so.
fn allow_open_files(count: usize) {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls touch only `limit`.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
            limit.rlim_cur = limit.rlim_cur.max(limit.rlim_max.min(count as libc::rlim_t));
            libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
        }
    }
}
