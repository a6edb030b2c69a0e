//! Reads settings into a request, and finds the faults that hold whatever is unknown.

use itertools::Itertools;
use rankplan_model::source::{Environment, Word};

use super::arguments::{self, Parsed};
use super::conflicts::{self, DISPLACE_HINT};
use super::error::{Obstacle, OptionError, Reason};
use super::options::{Opt, Tool};
use super::plugins::Plugins;
use super::release::Release;
use super::request::Request;
use super::settings::{Setting, Settings};
use crate::surroundings::Cluster;

/// Slurm keeps these as text, and checks only the last value. It checks any other value as soon
/// as it meets it, so that a later one comes too late.
const CHECKED_LAST: [Opt; 12] = [
    Opt::Array,
    Opt::CpuBind,
    Opt::Dependency,
    Opt::GpuBind,
    Opt::Gpus,
    Opt::GpusPerNode,
    Opt::GpusPerSocket,
    Opt::GpusPerTask,
    Opt::Gres,
    Opt::Hint,
    Opt::TresBind,
    Opt::TresPerTask,
];

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub tool: Tool,
    pub release: Release,
    pub plugins: Plugins<'a>,
    pub environment: &'a Environment,
}

impl<'a> Reader<'a> {
    pub fn new(tool: Tool, cluster: &Cluster<'a>, environment: &'a Environment) -> Self {
        Self {
            tool,
            release: Release::of(cluster.version),
            plugins: Plugins::at(cluster.site),
            environment,
        }
    }

    pub fn parse(&self, words: &[Word]) -> Parsed {
        arguments::parse(self.tool, self.release, self.plugins, words)
    }

    pub fn request(&self, settings: &Settings) -> Result<Request, Obstacle> {
        self.invalid_at_once(settings).map_or(Ok(()), Err)?;
        self.read(settings).map_err(|obstacle| match *obstacle.reason {
            Reason::Unknown(_) => self.invalid_in_force(settings).unwrap_or(obstacle),
            _ => settings.blame(obstacle),
        })
    }

    /// What to report when `obstacle` follows these settings: it, or an earlier fault that no
    /// later word can cure.
    pub fn first_fault(&self, settings: &Settings, obstacle: Obstacle) -> Obstacle {
        let conflict = match *obstacle.reason {
            Reason::UnknownOptions(_) => conflicts::check(settings, self.tool, self.release).err(),
            _ => None,
        };
        let conflict = conflict.map(|conflict| settings.blame(conflict));
        self.invalid_at_once(settings).or(conflict).unwrap_or(obstacle)
    }

    /// A value that is refused, unless one more word overrides it.
    pub fn invalid_in_force(&self, settings: &Settings) -> Option<Obstacle> {
        let may_ignore_hint = DISPLACE_HINT.iter().any(|&option| settings.has(option));
        let in_force = settings.all().rev().unique_by(|setting| setting.option);
        in_force
            .filter(|setting| setting.option != Opt::Hint || !may_ignore_hint)
            .find_map(|setting| self.invalid(setting))
    }

    fn invalid_at_once(&self, settings: &Settings) -> Option<Obstacle> {
        let mut checked = settings.all().filter(|setting| !CHECKED_LAST.contains(&setting.option));
        checked.find_map(|setting| self.invalid(setting))
    }

    fn invalid(&self, setting: &Setting) -> Option<Obstacle> {
        let obstacle = self.read(&setting.clone().into()).err()?;
        matches!(*obstacle.reason, Reason::Option(OptionError::Invalid { .. })).then_some(obstacle)
    }

    fn read(&self, settings: &Settings) -> Result<Request, Obstacle> {
        Request::read(self.tool, settings.clone(), self.environment, self.release)
    }
}
