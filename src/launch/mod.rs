//! Starts the launcher, and proves from inside each rank that the binding held.
//!
//! The launcher starts [`shim`] in place of the program. The shim gets its orders in one
//! variable and reports on standard error, so the nodes need share no files but rankplan itself.

mod abi;
mod choose;
mod ending;
mod fit;
mod grant;
pub mod library;
mod orders;
mod reports;
mod shares;
pub mod shim;
mod signal;
mod supervise;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use choose::{choose, srun_plugin};
pub use ending::Failure;
pub use fit::Fit;
pub use grant::WRONG_NODE;
pub use orders::{ENV_CONFLICT, OnMismatch};

use self::orders::Orders;
use crate::emit::{EmitError, Hosts, LaunchLine, PreloadLibrary, Target, partitions};
use crate::finding::Finding;
use crate::job::{Allocation, Job, Scheduler};
use crate::release::Launcher;
use crate::shell;
use crate::workload::Workload;

#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error("found no {wanted} on PATH; load its module, or name it with --launcher-path")]
    NoLauncher { wanted: String },
    #[error("{} is the launcher of {found}, but the job is for {wanted}; change --mpi or --launcher-path", path.display())]
    OtherMpi { path: PathBuf, found: String, wanted: String },
    #[error("cannot start {name}: {cause}")]
    Start { name: String, cause: io::Error },
    #[error("cannot write the launcher's {name}: {cause}")]
    Attachment { name: &'static str, cause: io::Error },
    #[error("the nodes' layouts are too many to pass to the ranks; use `rankplan script`")]
    TooManyLayouts,
    #[error(
        "with no program, `run` starts rankplan-mpi, which is not beside rankplan or on PATH; install it with `cargo install --path . --features mpi`, or give a program after --"
    )]
    NoRuntime,
}

/// Linux limits one variable to 128 KiB.
const MAX_VARIABLE: usize = 130_000;

/// What the ranks run.
pub struct Payload {
    /// The words of each of the plan's programs.
    pub programs: Vec<Vec<OsString>>,
    pub variables: Vec<(&'static str, String)>,
    pub library: Option<PreloadLibrary>,
}

impl Payload {
    /// `rankplan-mpi` in every rank. A dry run does not need it to be installed.
    pub fn runtime(workload: &Workload, is_dry: bool) -> Result<Self, LaunchError> {
        const NAME: &str = Workload::PROGRAM;
        let path = companion(NAME).or(is_dry.then(|| NAME.into())).ok_or(LaunchError::NoRuntime)?;
        Ok(Self {
            programs: vec![vec![path.into()]; workload.plan.program_count()],
            variables: vec![(Workload::VARIABLE, workload.encode())],
            library: None,
        })
    }
}

pub struct Launch<'a> {
    target: Target<'a>,
    line: LaunchLine<'a>,
    orders: Orders,
    payload: Payload,
    /// A warning for each variable in which the user overrules the plan.
    pub conflicts: Vec<Finding>,
}

impl<'a> Launch<'a> {
    pub fn new(
        target: Target<'a>,
        job: &Job,
        allocation: Option<&Allocation>,
        payload: Payload,
        on_mismatch: OnMismatch,
    ) -> Result<Self, EmitError> {
        let (plan, allocates) = (target.plan, choose::allocates_nodes(target.launcher, allocation));
        if matches!(target.hosts, Hosts::Unknown) && plan.node_count() > 1 && !allocates {
            return Err(allocation.map_or(EmitError::NoHosts, |allocation| {
                EmitError::TooFewNodes {
                    planned: plan.node_count(),
                    granted: allocation.hosts.len(),
                }
            }));
        }
        let mut line = target.launch_line()?;
        if line.needs_host_names() && target.hosts.names().is_none() {
            return Err(EmitError::NoHosts);
        }
        match allocation {
            None if target.launcher == Launcher::Srun => {
                line.allocate(&target, partitions(job).as_deref())
            }
            Some(Allocation { scheduler: Scheduler::Slurm, hosts, .. }) => {
                line.widen_slurm_slots(&target, hosts.len())
            }
            _ => {}
        }
        let names = payload.variables.iter().map(|&(name, _)| name).chain([Orders::VARIABLE]);
        line.forward(&names.collect::<Vec<_>>());
        let (orders, conflicts) = Orders::new(&target, &job.options.launch, &line, on_mismatch);
        let orders = Orders { library: payload.library.clone(), ..orders };
        Ok(Self { target, line, orders, payload, conflicts })
    }

    /// Writes what [`Self::start`] would do.
    pub fn describe(&self, out: &mut dyn Write) -> io::Result<()> {
        let path =
            self.line.attachment.as_ref().map_or(String::new(), |file| file.name().to_uppercase());
        let unset = self.line.unset.iter().flat_map(|name| ["-u".to_owned(), (*name).to_owned()]);
        let set = self
            .line
            .variables
            .iter()
            .map(|(name, value)| format!("{name}={}", value.with_path(&path)));
        let mut words: Vec<String> = unset.chain(set).collect();
        if !words.is_empty() {
            words.insert(0, "env".to_owned());
        }
        words.extend(self.line.words.iter().map(|word| word.with_path(&path)));
        let programs = self.payload.programs.join(&OsString::from(":"));
        words.extend(programs.iter().map(|word| word.to_string_lossy().into_owned()));
        writeln!(out, "{}", shell::join(words))?;
        if let Some(attachment) = &self.line.attachment {
            writeln!(out, "\n# {path}:")?;
            attachment.write(&self.target, out)?;
        }
        self.orders.describe(out)
    }

    /// Runs the job to its end, passing the launcher's standard error on to `errors`.
    pub fn start(
        &self,
        errors: impl Write + Send + 'static,
    ) -> Result<Option<Failure>, LaunchError> {
        // The file has no name, so nothing stays behind however rankplan ends.
        let file = self.line.attachment.as_ref().map(|attachment| {
            let written = tempfile::tempfile().and_then(|file| {
                let mut out = BufWriter::new(file);
                attachment.write(&self.target, &mut out)?;
                Ok(out.into_inner()?)
            });
            written.map_err(|cause| LaunchError::Attachment { name: attachment.name(), cause })
        });
        let file = file.transpose()?;
        let path = file.as_ref().map_or(String::new(), |file| {
            format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
        });

        let words: Vec<String> = self.line.words.iter().map(|word| word.with_path(&path)).collect();
        let failed = |cause| LaunchError::Start { name: words[0].clone(), cause };
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .arg(std::env::current_exe().map_err(failed)?)
            .args(shim::arguments(&self.payload.programs));
        for name in self.line.unset {
            command.env_remove(name);
        }
        command
            .envs(self.line.variables.iter().map(|(name, value)| (name, value.with_path(&path))));
        for (name, value) in
            self.payload.variables.iter().cloned().chain([(Orders::VARIABLE, self.orders.encode())])
        {
            if value.len() > MAX_VARIABLE {
                return Err(LaunchError::TooManyLayouts);
            }
            command.env(name, value);
        }
        let ending = supervise::run(command, self.orders.token, errors).map_err(failed)?;
        Ok(ending.failure(self.target.plan.rank_count()))
    }
}

/// A program of ours: beside rankplan if it is there, else on PATH.
pub fn companion(name: &str) -> Option<PathBuf> {
    let own = std::env::current_exe().ok();
    let beside = own.as_deref().and_then(Path::parent).map(|folder| folder.join(name));
    beside.filter(|path| path.is_file()).or_else(|| which::which(name).ok())
}
