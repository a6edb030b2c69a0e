//! Starts the launcher, and proves from inside each rank that the binding held.
//!
//! [`fit`] plans the job on what a [`survey`] finds on its nodes. The launcher then starts [`shim`]
//! in place of the program. The shim gets its settings in variables and reports through a
//! [`channel`], so the nodes need share no files but rankplan itself.

mod abi;
mod channel;
mod choose;
mod counts;
mod ending;
mod fit;
mod gpu_grant;
mod grant;
mod grants;
pub mod library;
mod rank_gpus;
mod rendezvous;
mod replan;
mod settle;
mod shares;
pub mod shim;
mod shim_config;
pub mod sighting;
mod signal;
mod slurm;
mod supervise;
mod survey;
mod user_variables;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use rankplan_emit::{EmitError, Hosts, LaunchLine, PreloadLibrary, Target};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{Allocation, Job, Scheduler};
use rankplan_model::quoting;
use rankplan_model::release::Launcher;

pub use choose::{choose, srun_plugin};
pub use ending::Failure;
pub use fit::{Fit, Fitted};
pub use shim_config::OnMismatch;
pub use slurm::adopt_gpus;

use self::ending::Roll;
use self::shim_config::ShimConfig;
use crate::packed;
use crate::system;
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
    #[error(
        "with no program, `run` starts rankplan-mpi, which is not beside rankplan or on PATH; install it with `cargo install --path . --features mpi`, or give a program after --"
    )]
    NoRuntime,
}

/// What the ranks run.
pub struct Payload {
    /// The words of each of the plan's programs.
    pub programs: Vec<Vec<OsString>>,
    pub variables: Vec<(String, String)>,
    pub library: Option<PreloadLibrary>,
}

impl Payload {
    /// `rankplan-mpi` in every rank. A dry run does not need it to be installed.
    pub fn runtime(workload: &Workload, is_dry: bool) -> Result<Self, LaunchError> {
        const NAME: &str = Workload::PROGRAM;
        let path = companion(NAME).or(is_dry.then(|| NAME.into())).ok_or(LaunchError::NoRuntime)?;
        Ok(Self {
            programs: vec![vec![path.into()]; workload.plan.program_count()],
            variables: workload.variables(),
            library: None,
        })
    }
}

pub struct Launch<'a> {
    target: Target<'a>,
    line: LaunchLine<'a>,
    shim_config: ShimConfig,
    payload: Payload,
    /// The launcher asks a scheduler for the nodes.
    is_allocated: bool,
    /// Where the user's variables or the launcher make the job differ from the plan.
    pub warnings: Vec<Finding>,
}

impl<'a> Launch<'a> {
    pub fn new(
        target: Target<'a>,
        job: &Job,
        allocation: Option<&Allocation>,
        is_proven: &[bool],
        mut payload: Payload,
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
        target.check(job)?;
        let mut line = target.launch_line()?;
        if line.needs_host_names() && target.hosts.names().is_none() {
            return Err(EmitError::NoHosts);
        }
        match allocation {
            None if target.launcher == Launcher::Srun => line.allocate(&target, job),
            Some(Allocation { scheduler: Scheduler::Slurm, hosts, .. }) => {
                slurm::fit_into_job(&mut line, &target, job, hosts.len());
            }
            _ => {}
        }
        let (shim_config, mut warnings) =
            ShimConfig::new(&target, job, &line, is_proven, on_mismatch);
        if line.blinds_open_mpi() && job.work.split.is_some() && !job.options.launch.preloads() {
            let finding = Code::SplitDegenerate
                .warning(format!("the split leaves every rank alone on {}", target.mpi.title()))
                .detail("its mpirun cannot bind these ranks on nodes whose cgroups differ");
            warnings.push(finding.advice("give --preload, use Open MPI 5, or ask for whole nodes"));
        }
        let shim_config = ShimConfig { library: payload.library.clone(), ..shim_config };
        payload.variables.extend(packed::variables(
            ShimConfig::VARIABLE,
            ShimConfig::VERSION,
            &shim_config,
        ));
        let names = payload.variables.iter().map(|(name, _)| name.as_str());
        line.forward(&names.chain([channel::VARIABLE]).collect_vec());
        Ok(Self { target, line, shim_config, payload, is_allocated: allocates, warnings })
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
        writeln!(out, "{}", quoting::join(words))?;
        if let Some(attachment) = &self.line.attachment {
            writeln!(out, "\n# {path}:")?;
            attachment.write(&self.target, out)?;
        }
        self.shim_config.describe(out)
    }

    /// Runs the job to its end. There is a note if the ranks could not be counted.
    pub fn start(&self) -> Result<(Option<Failure>, Option<Finding>), LaunchError> {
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
        let path = file.as_ref().map(path_of).unwrap_or_default();

        let words: Vec<String> = self.line.words.iter().map(|word| word.with_path(&path)).collect();
        let failed = |cause| LaunchError::Start { name: words[0].clone(), cause };
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .arg(std::env::current_exe().map_err(failed)?)
            .args(shim::arguments(&self.payload.programs));
        for name in &self.line.unset {
            command.env_remove(name);
        }
        command
            .envs(self.line.variables.iter().map(|(name, value)| (name, value.with_path(&path))));
        command.envs(self.payload.variables.iter().cloned());
        let roll = self.roll();
        let ending =
            supervise::run(command, roll.local.len() < roll.ranks as usize).map_err(failed)?;
        let failure = ending.failure(&roll);
        let note = (failure.is_none() && !ending.could_count(&roll)).then(|| {
            Code::Assumed
                .note("the ranks checked their CPUs, but were not counted")
                .detail(format!("no rank on another node could connect to {}", system::host_name()))
        });
        Ok((failure, note))
    }

    fn roll(&self) -> Roll {
        let Target { plan, hosts, .. } = self.target;
        let own_node = match hosts.names() {
            Some(hosts) => hosts.iter().position(system::is_this_host),
            None => (!self.is_allocated).then_some(0),
        };
        let local = own_node.map(|node| plan.ranks_on(node as u32)).unwrap_or_default();
        Roll { ranks: plan.rank_count(), stride: self.shim_config.stride, local }
    }
}

/// The path by which a launcher opens a file that has no name.
fn path_of(file: &File) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
}

/// A program of ours: beside rankplan if it is there, else on PATH.
pub fn companion(name: &str) -> Option<PathBuf> {
    let own = std::env::current_exe().ok();
    let beside = own.as_deref().and_then(Path::parent).map(|folder| folder.join(name));
    beside.filter(|path| path.is_file()).or_else(|| which::which(name).ok())
}
