//! One start of a planned job.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::Command;

use rankplan_emit::{EmitError, Renumbering, allocation_command, drawback, vet};
use rankplan_launchers::write::{Hosts, LaunchLine, LineError, Target};
use rankplan_launchers::{NamedLauncher, registry};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::Job;
use rankplan_model::quoting;
use rankplan_planner::Planner;
use tempfile::NamedTempFile;

use super::command::{self, UnnamedFile};
use super::ending::{Ending, ExpectedReports, Failure};
use super::payload::Payload;
use super::shim_config::{OnMismatch, ShimConfig};
use super::supervise::{Supervisor, Task};
use super::{channel, shim};
use crate::packed;
use crate::system::{self, RealSystem};

#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error("cannot start {name}: {cause}")]
    Start { name: String, cause: io::Error },
    #[error("cannot write the launcher's {name}: {cause}")]
    Attachment { name: &'static str, cause: io::Error },
    #[error("cannot write Cray MPICH's order of ranks into the working folder: {0}")]
    Order(io::Error),
}

const ORDER_PLACEHOLDER: &str = "RANK_ORDER";

/// They are gone when this is dropped.
#[derive(Default)]
pub struct LaunchFiles {
    _attachment: Option<UnnamedFile>,
    _order: Option<NamedTempFile>,
}

pub struct Launch<'a> {
    target: Target<'a>,
    line: LaunchLine,
    shim_config: ShimConfig,
    payload: Payload,
    renumbering: Option<&'a Renumbering>,
    /// The launcher asks a scheduler for the nodes.
    is_allocated: bool,
    /// Where the user's variables or the launcher make the job differ from the plan.
    pub warnings: Vec<Finding>,
}

impl<'a> Launch<'a> {
    pub fn new(
        launcher: NamedLauncher,
        target: Target<'a>,
        job: &Job,
        planner: &Planner,
        is_proven: &[bool],
        mut payload: Payload,
        on_mismatch: OnMismatch,
    ) -> Result<Self, EmitError> {
        let (allocation, site) = (planner.allocation.as_ref(), planner.site.as_ref());
        let (plan, allocates) =
            (target.plan, launcher.writer(Some(target.mpi)).allocates_nodes(allocation));
        let outer =
            if allocates { allocation_command(launcher, &target, job, site)? } else { None };
        if matches!(target.hosts, Hosts::Unknown) && plan.node_count() > 1 && !allocates {
            return Err(allocation.map_or(LineError::NoHosts.into(), |allocation| {
                EmitError::TooFewNodes {
                    planned: plan.node_count(),
                    granted: allocation.hosts.len(),
                }
            }));
        }
        vet(&target, job)?;
        let mut line = launcher.launch_line(&target)?;
        if line.needs_host_names() && target.hosts.names().is_none() {
            return Err(LineError::NoHosts.into());
        }
        if line.launcher.is_agent {
            if target.hosts.names().is_some_and(|hosts| !hosts.iter().all(system::is_this_host)) {
                return Err(LineError::OtherHosts(line.launcher.command).into());
            }
            // Each rank gets its own number. Without one here, the agent warns that it sets 1.
            payload.variables.push(("OMP_NUM_THREADS".into(), "1".into()));
        }
        if let Some(command) = outer {
            line.run_under(command);
        }
        if let Some((allocation, scheduler)) =
            allocation.zip(allocation.and_then(registry::allocator_of))
        {
            scheduler.adapt(&RealSystem, allocation, &mut line, &target, job);
        }
        let (shim_config, mut warnings) =
            ShimConfig::new(launcher, &target, job, &line, is_proven, &payload, on_mismatch);
        if line.hides_binding && job.work.split.is_some() && !job.options.launch.preloads() {
            let finding = Code::SplitDegenerate
                .warning(format!("the split leaves every rank alone on {}", target.mpi.title()))
                .detail("its mpirun cannot bind these ranks on nodes whose cgroups differ");
            warnings.push(finding.advice("give --preload, use Open MPI 5, or ask for whole nodes"));
        }
        let shell =
            line.launcher.remote_shell_variables.iter().find_map(|it| planner.system.variable(it));
        let is_used = |name: &&str| shell.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(name));
        let scheduler = allocation.map(|allocation| allocation.scheduler).filter(is_used);
        warnings.extend(drawback(launcher, &target, job, scheduler));
        payload.variables.extend(packed::variables(
            ShimConfig::VARIABLE,
            ShimConfig::VERSION,
            &shim_config,
        ));
        let names = payload.variables.iter().map(|(name, _)| name.as_str());
        line.forward(names.chain([channel::VARIABLE]));
        let (is_allocated, renumbering) = (allocates, None);
        Ok(Self { target, line, shim_config, payload, renumbering, is_allocated, warnings })
    }

    /// For a launch of that renumbering's tasks.
    pub fn renumbered_by(mut self, renumbering: Option<&'a Renumbering>) -> Self {
        if renumbering.is_some() {
            self.line.forward([Renumbering::METHOD.0, Renumbering::FILE_VARIABLE]);
        }
        Self { renumbering, ..self }
    }

    /// Writes what [`Self::start`] would do.
    pub fn describe(&self, out: &mut dyn Write) -> io::Result<()> {
        let path = self.line.placeholder();
        let unset = self.line.unset.iter().flat_map(|name| ["-u".to_owned(), (*name).to_owned()]);
        let set = self.line.environment(&path).map(|(name, value)| format!("{name}={value}"));
        let order = self.renumbering.iter().flat_map(|_| Renumbering::variables(ORDER_PLACEHOLDER));
        let order = order.map(|(name, value)| format!("{name}={value}"));
        let mut words: Vec<String> = unset.chain(set).chain(order).collect();
        if !words.is_empty() {
            words.insert(0, "env".to_owned());
        }
        words.extend(self.line.words(&path));
        let programs = self.payload.programs.join(&OsString::from(":"));
        words.extend(programs.iter().map(|word| word.to_string_lossy().into_owned()));
        writeln!(out, "{}", quoting::join(words))?;
        if let Some(attachment) = &self.line.attachment {
            writeln!(out, "\n# {path}:")?;
            attachment.write(&self.target, out)?;
        }
        if let Some(renumbering) = self.renumbering {
            write!(out, "\n# {ORDER_PLACEHOLDER}:\n{}", renumbering.text())?;
        }
        self.shim_config.describe(out)
    }

    /// Runs the job to its end. There is a note if the ranks could not be counted.
    pub fn start(&self) -> Result<(Option<Failure>, Option<Finding>), LaunchError> {
        let (command, _files) = self.command()?;
        let endings = Supervisor::new(self.has_other_hosts())
            .and_then(|mut supervisor| supervisor.run([Task::new(command)]))
            .map_err(|cause| self.cannot_start(cause))?;
        Ok(self.judge(&endings[0]))
    }

    /// The launcher as a process. The files must be kept until that has ended.
    pub fn command(&self) -> Result<(Command, LaunchFiles), LaunchError> {
        let file = self.line.attachment.as_ref().map(|attachment| {
            UnnamedFile::new(|out| attachment.write(&self.target, out))
                .map_err(|cause| LaunchError::Attachment { name: attachment.name(), cause })
        });
        let file = file.transpose()?;
        let mut command = command::starting_rankplan(&self.line, file.as_ref())
            .map_err(|cause| self.cannot_start(cause))?;
        command.args(shim::arguments(&self.payload.programs));
        command.envs(self.payload.variables.iter().cloned());
        let order = self.renumbering.map(order_file).transpose().map_err(LaunchError::Order)?;
        command.envs(order.iter().flat_map(|file| Renumbering::variables(file.path().as_os_str())));
        Ok((command, LaunchFiles { _attachment: file, _order: order }))
    }

    /// As [`LaunchLine::session_variable`].
    pub fn session_variable(&self) -> Option<&'static str> {
        self.line.session_variable
    }

    pub fn cannot_start(&self, cause: io::Error) -> LaunchError {
        LaunchError::Start { name: self.line.words("").take(1).collect(), cause }
    }

    pub fn is_allocated(&self) -> bool {
        self.is_allocated
    }

    pub fn has_other_hosts(&self) -> bool {
        let expected = self.expected_reports();
        expected.local.len() < expected.ranks as usize
    }

    /// What went wrong, and a note if the ranks could not be counted.
    pub fn judge(&self, ending: &Ending) -> (Option<Failure>, Option<Finding>) {
        let expected = self.expected_reports();
        let failure = ending.failure(&expected);
        let note = (failure.is_none() && !ending.could_count(&expected)).then(|| {
            Code::Assumed
                .note("the ranks checked their CPUs, but were not counted")
                .detail(format!("no rank on another node could connect to {}", system::host_name()))
        });
        (failure, note)
    }

    fn expected_reports(&self) -> ExpectedReports {
        let Target { plan, hosts, .. } = self.target;
        let own_node = match hosts.names() {
            Some(hosts) => hosts.iter().position(system::is_this_host),
            None => (!self.is_allocated).then_some(0),
        };
        let local = own_node.map(|node| plan.ranks_on(node as u32)).unwrap_or_default();
        ExpectedReports { ranks: plan.rank_count(), stride: self.shim_config.stride, local }
    }
}

fn order_file(renumbering: &Renumbering) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::with_prefix_in(Renumbering::FILE_PREFIX, ".")?;
    file.write_all(renumbering.text().as_bytes())?;
    Ok(file)
}
