//! The user's own launch line, as the baseline.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::str::FromStr;

use itertools::Itertools;
use rankplan_launchers::registry::WRITERS;
use rankplan_launchers::{installed, is_mpirun};
use rankplan_model::quoting;

use super::error::TuneError;
use crate::system::{self, RealSystem};

/// The first argument of a rankplan that is to say where it runs, and the mark of its answer.
pub const COMMAND: &str = "__rankplan-seat";

/// A launcher with its options, and no program. Variables may be set before it.
#[derive(Clone, Debug)]
pub struct OwnLine(pub Vec<String>);

/// What a line was seen to start.
pub struct Census {
    /// Each with its number of ranks.
    pub hosts: Vec<(String, u32)>,
    /// What OpenMP would take in the smallest rank.
    pub threads: u32,
}

#[derive(Debug, thiserror::Error)]
#[error("expected a launcher and its options, with every quote closed, such as 'mpirun -np 8'")]
pub struct BadLine;

impl FromStr for OwnLine {
    type Err = BadLine;

    fn from_str(text: &str) -> Result<Self, BadLine> {
        shlex::split(text).filter(|words| !words.is_empty()).map(Self).ok_or(BadLine)
    }
}

impl OwnLine {
    pub fn text(&self) -> String {
        quoting::join(&self.0)
    }

    /// Whether its launcher would ask a scheduler for nodes, outside an allocation.
    pub fn would_queue(&self) -> bool {
        let mut schedulers = WRITERS.iter().filter(|it| it.allocates_nodes(None));
        schedulers
            .any(|it| self.0.iter().any(|word| Path::new(word).ends_with(it.properties().command)))
    }

    /// The word that names its launcher, if that is the mpirun of a known MPI.
    pub fn mpirun(&self) -> Option<&str> {
        let is_named =
            |path: &Path| path.file_name().and_then(OsStr::to_str).is_some_and(is_mpirun);
        let word = self.0.iter().find(|word| !word.contains('=') && is_named(Path::new(word)))?;
        installed::at(&RealSystem, Path::new(word)).map(|_| word.as_str())
    }

    pub(super) fn starting(&self, program: &[OsString]) -> Command {
        let setting = self.0.iter().take_while(|word| word.contains('='));
        let mut rest =
            self.0.iter().skip(setting.clone().count()).map(OsString::from).chain(program.to_vec());
        let mut command = Command::new(rest.next().unwrap_or_default());
        command.args(rest).envs(setting.filter_map(|word| word.split_once('=')));
        command
    }

    /// Starts rankplan with the line. A model would have to assume the site's defaults.
    pub fn census(&self) -> Result<Census, TuneError> {
        let failed = |cause| TuneError::Start { name: self.text(), cause };
        let mut command =
            self.starting(&[env::current_exe().map_err(failed)?.into(), COMMAND.into()]);
        let output = command.stdin(Stdio::null()).output().map_err(failed)?;
        let [out, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        let seats = out.split(COMMAND).skip(1).filter_map(|answer| {
            let (host, threads) = answer.split_whitespace().next_tuple()?;
            Some((host, threads.parse::<u32>().ok()?))
        });
        let Some(threads) = seats.clone().map(|(_, threads)| threads).min() else {
            let said = errors.lines().map(str::trim).filter(|it| it.contains(char::is_alphabetic));
            return Err(TuneError::StartsNothing {
                line: self.text(),
                said: said.take(2).join(" "),
            });
        };
        let hosts = seats.map(|(host, _)| host).sorted().dedup_with_count();
        let hosts = hosts.map(|(ranks, host)| (host.to_owned(), ranks as u32)).collect();
        Ok(Census { hosts, threads })
    }
}

/// The outermost count in a value of `OMP_NUM_THREADS`.
pub fn outer_threads(value: &str) -> Option<u32> {
    value.split(',').next()?.trim().parse().ok().filter(|&it| it > 0)
}

/// Runs in each rank of a census.
pub fn answer(out: &mut dyn Write) -> ExitCode {
    let cpus = || system::affinity().map_or(1, |cpus| cpus.len() as u32);
    let threads = env::var("OMP_NUM_THREADS").ok().and_then(|it| outer_threads(&it));
    let line = format!("{COMMAND} {} {}\n", system::host_name(), threads.unwrap_or_else(cpus));
    out.write_all(line.as_bytes()).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
