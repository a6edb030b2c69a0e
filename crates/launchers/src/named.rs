//! The values of `--launcher` and `--header`.

use std::fmt;
use std::str::FromStr;

use rankplan_model::choice::Choice;
use rankplan_model::job::{LaunchOptions, Site};
use rankplan_model::prose::UnknownName;
use rankplan_model::release::{LauncherName, Library, Mpi};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::header::HeaderWriter;
use crate::launcher::MPIRUN;
use crate::registry::{HEADERS, WRITERS};
use crate::search::{self, Place};
use crate::write::{LaunchLine, LineError, Target, Tie};
use crate::writer::Writer;

const NO_HEADER: Choice = Choice { name: "none", aliases: &[], help: Some("A plain shell script") };

/// A launcher as a job names it.
#[derive(Clone, Copy, Default, SerializeDisplay, DeserializeFromStr)]
pub enum NamedLauncher {
    /// That of the job's MPI, whichever that is.
    #[default]
    Mpirun,
    Other(&'static dyn Writer),
}

impl NamedLauncher {
    pub fn all() -> impl Iterator<Item = Self> {
        let named =
            WRITERS.iter().filter(|writer| writer.name().is_some_and(|name| name != MPIRUN));
        [Self::Mpirun].into_iter().chain(named.map(|&writer| Self::Other(writer)))
    }

    pub fn choices() -> Vec<Choice> {
        Self::all().map(Self::choice).collect()
    }

    /// Nothing if the job names none. Its names are checked as they are read.
    pub fn of(options: &LaunchOptions) -> Option<Self> {
        options.launcher.as_ref()?.as_str().parse().ok()
    }

    /// The launcher that is part of the scheduler of this name.
    pub fn of_scheduler(name: &str) -> Option<Self> {
        Self::all().find(|it| matches!(it.scheduler(), Some(Tie::PartOf(own)) if own == name))
    }

    pub fn choice(self) -> Choice {
        self.other().and_then(|writer| writer.name()).unwrap_or(MPIRUN)
    }

    /// The launcher that the name stands for in a job of this MPI, or else of the commonest.
    pub fn writer(self, mpi: Option<Mpi>) -> &'static dyn Writer {
        let library = mpi.map(|mpi| mpi.library);
        let of_mpi =
            || WRITERS.iter().copied().find(|it| library.is_some() && it.library() == library);
        self.other().or_else(of_mpi).unwrap_or(WRITERS[0])
    }

    /// The MPI that the name implies.
    pub fn library(self) -> Option<Library> {
        self.other()?.library()
    }

    /// The scheduler that the name implies. A launcher that has one runs only in its jobs.
    pub fn scheduler(self) -> Option<Tie> {
        self.other()?.properties().scheduler
    }

    /// Whether it is installed as an MPI's `mpirun`, so that the MPI tells which it is.
    pub fn is_mpirun(self) -> bool {
        self.other().is_none_or(|writer| !writer.properties().version_marks.is_empty())
    }

    pub fn belongs_to(self, mpi: Mpi) -> bool {
        self.other().is_none() || self.library() == Some(mpi.library)
    }

    /// It names each rank's CPUs, and so means the same in any job that has them.
    pub fn launch_line(self, target: &Target) -> Result<LaunchLine, LineError> {
        self.written(target, |writer, line| writer.write(target, line))
    }

    /// In the launcher's usual options where those give the plan, and else with a list of CPUs.
    pub fn plainest_line(self, target: &Target, place: &Place) -> Result<LaunchLine, LineError> {
        let plain = search::plain_line(self.writer(Some(target.mpi)), target, place);
        plain.map_or_else(|| self.written(target, |it, line| it.write_briefly(target, line)), Ok)
    }

    /// As [`Writer::write_copy`].
    pub fn copy_line(self, target: &Target) -> Result<LaunchLine, LineError> {
        self.written(target, |writer, line| writer.write_copy(target, line))
    }

    fn written(
        self,
        target: &Target,
        write: impl FnOnce(&dyn Writer, &mut LaunchLine) -> Result<(), LineError>,
    ) -> Result<LaunchLine, LineError> {
        let writer = self.writer(Some(target.mpi));
        let mut line = writer.bare_line(target.executable);
        write(writer, &mut line)?;
        if line.fits() { Ok(line) } else { Err(LineError::TooLong) }
    }

    /// Nothing for the launcher that needs no name.
    pub fn other(self) -> Option<&'static dyn Writer> {
        match self {
            Self::Mpirun => None,
            Self::Other(writer) => Some(writer),
        }
    }
}

impl FromStr for NamedLauncher {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        Choice::pick(name, Self::all().map(|launcher| (launcher.choice(), launcher)))
    }
}

impl From<NamedLauncher> for LauncherName {
    fn from(launcher: NamedLauncher) -> Self {
        launcher.choice().name.into()
    }
}

impl PartialEq for NamedLauncher {
    fn eq(&self, other: &Self) -> bool {
        self.choice().name == other.choice().name
    }
}

impl Eq for NamedLauncher {}

impl fmt::Display for NamedLauncher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.choice().name)
    }
}

impl fmt::Debug for NamedLauncher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The scheduler whose directives a script has, if any.
#[derive(Clone, Copy)]
pub struct NamedHeader(pub Option<&'static dyn HeaderWriter>);

impl NamedHeader {
    /// That of the commonest scheduler.
    pub fn usual() -> Self {
        Self(HEADERS.first().copied())
    }

    /// That of the scheduler which the launcher's name implies.
    pub fn of_launcher(launcher: NamedLauncher) -> Self {
        let name = launcher.scheduler().map(Tie::scheduler);
        Self(HEADERS.iter().copied().find(|header| Some(header.name()) == name))
    }

    /// That of the scheduler which the profile names.
    pub fn at(site: Option<&Site>) -> Self {
        Self(site.and_then(|site| HEADERS.iter().copied().find(|header| site.runs(header.name()))))
    }

    /// The scheduler's own launcher.
    pub fn launcher(self) -> Option<NamedLauncher> {
        NamedLauncher::of_scheduler(self.0?.name())
    }

    /// A command that prints each of the job's hosts.
    pub fn list_hosts(self) -> Option<&'static str> {
        self.0?.format().list_hosts
    }

    pub fn choices() -> Vec<Choice> {
        Self::all().map(Self::choice).collect()
    }

    fn all() -> impl Iterator<Item = Self> {
        HEADERS.iter().copied().map(Some).chain([None]).map(Self)
    }

    fn choice(self) -> Choice {
        self.0.map_or(NO_HEADER, |header| header.format().name)
    }
}

impl FromStr for NamedHeader {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        Choice::pick(name, Self::all().map(|header| (header.choice(), header)))
    }
}

impl fmt::Debug for NamedHeader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.choice().name)
    }
}
