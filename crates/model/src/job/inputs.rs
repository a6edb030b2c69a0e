//! Reads the hosts and the framework's configuration that a job names.

use std::path::PathBuf;
use std::rc::Rc;

use itertools::Itertools;

use super::deepspeed::{self, ConfigError};
use super::hosts::{self, HostSlots, HostsError};
use super::options::{JobOptions, NodeOptions};
use super::traffic::TrafficOptions;
use super::work::{Trainer, WorkOptions};
use crate::once::OncePer;
use crate::system::System;
use crate::traffic::{Traffic, TrafficError};

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error(transparent)]
    Hosts(#[from] HostsError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Traffic(#[from] TrafficError),
    #[error("--framework-config is read for DeepSpeed only, and the framework is {0}")]
    OtherFramework(Trainer),
}

/// A job's options, and what the lists and files that they name hold.
pub struct JobInputs {
    pub(super) options: JobOptions,
    /// Those that the job as a whole lists.
    pub(super) hosts: Vec<HostSlots>,
    /// Those that each `--node-group` lists.
    pub(super) group_hosts: Vec<Vec<HostSlots>>,
    /// What the framework's configuration says.
    pub(super) configured: WorkOptions,
    pub(super) program: ProgramWork,
    pub(super) traffic: Option<Rc<Traffic>>,
}

/// What a program's own flags say. It counts where the options and the configuration are silent.
#[derive(Default)]
pub struct ProgramWork {
    pub work: WorkOptions,
    /// Its variables give it a rank or a GPU already, which a launch must not change.
    pub is_set_up: bool,
}

impl JobInputs {
    pub fn with_work(self, program: ProgramWork) -> Self {
        Self { program, ..self }
    }
}

/// Reads each file once, however many jobs name it: it may be a pipe, and each fix is another job.
pub struct Loader<'a> {
    system: &'a dyn System,
    hostfiles: OncePer<PathBuf, Vec<HostSlots>>,
    configs: OncePer<PathBuf, WorkOptions>,
    matrices: OncePer<PathBuf, Rc<Traffic>>,
}

impl<'a> Loader<'a> {
    pub fn new(system: &'a dyn System) -> Self {
        Self {
            system,
            hostfiles: OncePer::default(),
            configs: OncePer::default(),
            matrices: OncePer::default(),
        }
    }

    pub fn load(&self, options: JobOptions) -> Result<JobInputs, InputError> {
        Ok(JobInputs {
            hosts: self.hosts(&options.node)?,
            group_hosts: options.node_group.iter().map(|group| self.hosts(group)).try_collect()?,
            configured: self.configured(&options.work)?,
            program: ProgramWork::default(),
            traffic: self.traffic(&options.talk)?,
            options,
        })
    }

    pub fn traffic(&self, options: &TrafficOptions) -> Result<Option<Rc<Traffic>>, InputError> {
        let Some(path) = &options.traffic else {
            return Ok(options.grid.clone().map(|grid| Rc::new(Traffic::Grid(grid))));
        };
        Ok(Some(self.matrices.get(path, || Traffic::read(self.system, path).map(Rc::new))?))
    }

    fn hosts(&self, options: &NodeOptions) -> Result<Vec<HostSlots>, HostsError> {
        match (&options.nodelist, &options.hostfile) {
            (Some(list), _) => hosts::from_list(list, "--nodelist"),
            (None, Some(path)) => self.hostfiles.get(path, || hosts::from_file(self.system, path)),
            (None, None) => Ok(Vec::new()),
        }
    }

    fn configured(&self, work: &WorkOptions) -> Result<WorkOptions, InputError> {
        let Some(path) = &work.framework_config else { return Ok(WorkOptions::default()) };
        match work.trainer().unwrap_or(Trainer::DeepSpeed) {
            Trainer::DeepSpeed => {
                Ok(self.configs.get(path, || deepspeed::read(self.system, path))?)
            }
            other => Err(InputError::OtherFramework(other)),
        }
    }
}
