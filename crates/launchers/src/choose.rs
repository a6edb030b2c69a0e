//! Picks the launcher that is to start a job now, from the job and its surroundings.

use std::path::{Path, PathBuf};

use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{Allocation, Job, LaunchOptions, Site};
use rankplan_model::plan::Plan;
use rankplan_model::release::{Library, Mpi};
use rankplan_model::system::System;

use crate::installed::{self, Installed};
use crate::launcher::is_mpirun;
use crate::named::NamedLauncher;
use crate::write::{Hosts, Target};
use crate::writer::{Claim, Writer};

#[derive(Debug, thiserror::Error)]
pub enum ChoiceError {
    #[error("found no {0} on PATH; load its module, or name it with --launcher-path")]
    Missing(String),
    #[error("{} is the launcher of {}, but the job is for {}; change --mpi or --launcher-path", path.display(), found.title(), wanted.title())]
    OtherMpi { path: PathBuf, found: Mpi, wanted: Mpi },
}

#[derive(Clone, Debug)]
pub struct ChosenLauncher {
    pub launcher: NamedLauncher,
    pub path: PathBuf,
    /// The MPI that will really run, as far as it is known.
    pub mpi: Option<Mpi>,
    /// Nothing unless the surroundings decided.
    claim: Option<Claim>,
}

impl ChosenLauncher {
    /// `splits` says that the program splits by hardware, which some MPIs can do only under their
    /// own launcher.
    pub fn find(
        system: &dyn System,
        job: &Job,
        allocation: Option<&Allocation>,
        splits: bool,
    ) -> Result<Self, ChoiceError> {
        let options = &job.options.launch;
        let (named, given) = (NamedLauncher::of(options), options.launcher_path.as_deref());
        let implied = named.filter(|it| it.is_mpirun()).and_then(NamedLauncher::library);
        let mpirun = given
            .and_then(|path| installed::at(system, path))
            .or_else(|| installed::on_path(system, job.mpi.map(|mpi| mpi.library).or(implied)));
        let installed_mpi = mpirun.as_ref().map(|it| it.mpi);

        let needs_mpirun = installed_mpi.is_some_and(|mpi| {
            splits && mpi.needs_own_launcher()
                || job.options.wants_order() && mpi.orders_best_itself()
        });

        let (launcher, claim) = match named.or(given.map(by_file_name)) {
            Some(launcher) => (launcher, None),
            None => from_surroundings(system, allocation, installed_mpi, needs_mpirun),
        };
        let (path, mpi) = match launcher.other().filter(|_| !launcher.is_mpirun()) {
            Some(writer) => {
                let name = given.unwrap_or(Path::new(writer.properties().command));
                (find(system, name)?, job.mpi.or(installed_mpi))
            }
            None => match given {
                Some(given) => given_mpirun(system, given, mpirun, job.mpi)?,
                None => mpirun_on_path(system, mpirun, job.mpi)?,
            },
        };
        Ok(Self { launcher, path, mpi, claim })
    }

    pub fn writer(&self) -> &'static dyn Writer {
        self.launcher.writer(self.mpi)
    }

    /// Makes `options` plan for this launcher and MPI. What planning would assume anyway is left
    /// out, because the commands in fixes repeat the options.
    pub fn record(&self, options: &mut LaunchOptions, named: Option<Mpi>) {
        let is_assumed = match (named, self.launcher.other()) {
            (Some(_), _) => named == self.mpi,
            (None, None) => true,
            (None, Some(writer)) => writer.library().is_none() && options.launcher_path.is_none(),
        };
        if !is_assumed {
            options.mpi = self.mpi;
        }
        if self.launcher != NamedLauncher::Mpirun {
            options.launcher = Some(self.launcher.into());
        }
    }

    /// What may surprise the author of `job` in this choice.
    pub fn notes(&self, job: &Job) -> impl Iterator<Item = Finding> {
        let differing = job.mpi.zip(self.mpi).filter(|(named, found)| named != found);
        let other_release = differing.map(|(named, found)| {
            let (named, found) = (named.title(), found.title());
            Code::Assumed
                .note(format!("the job names {named}, but it is checked for and run on {found}"))
        });
        let is_usual = self.claim == Some(Claim::Usual);
        let blind = self.mpi.filter(|mpi| is_usual && mpi.needs_own_launcher()).map(|mpi| {
            let (launcher, library) = (self.launcher, mpi.library);
            Code::Assumed
                .note(format!(
                    "{launcher} starts the ranks, so a hardware split in {library} would leave each alone"
                ))
                .advice("if the program splits, give --split LEVEL or --launcher mpirun")
        });
        other_release.into_iter().chain(blind)
    }

    pub fn target<'a>(
        &'a self,
        system: &dyn System,
        plan: &'a Plan,
        hosts: Hosts<'a>,
        site: Option<&'a Site>,
    ) -> Target<'a> {
        Target {
            plan,
            mpi: self.mpi.unwrap_or(Mpi::newest(Library::OpenMpi)),
            executable: Some(&self.path),
            hosts,
            mpi_plugin: self.writer().mpi_plugin(self.mpi, site, Some((system, &self.path))),
            can_wrap: true,
        }
    }
}

fn by_file_name(path: &Path) -> NamedLauncher {
    let has_name = |writer: &dyn Writer| {
        let command = writer.properties().command;
        !is_mpirun(command) && path.file_name() == Some(command.as_ref())
    };
    NamedLauncher::all().find(|it| it.other().is_some_and(has_name)).unwrap_or_default()
}

fn from_surroundings(
    system: &dyn System,
    allocation: Option<&Allocation>,
    installed: Option<Mpi>,
    needs_mpirun: bool,
) -> (NamedLauncher, Option<Claim>) {
    let weakest_enough = match installed {
        None => Claim::Installed,
        Some(_) if needs_mpirun => Claim::Needed,
        Some(_) => Claim::Usual,
    };
    let claims = NamedLauncher::all().map(|launcher| {
        (launcher, launcher.other().and_then(|writer| writer.claim(system, allocation)))
    });
    let enough = claims.filter(|&(_, claim)| claim >= Some(weakest_enough));
    enough.max_by_key(|&(_, claim)| claim).unwrap_or_default()
}

fn find(system: &dyn System, name: &Path) -> Result<PathBuf, ChoiceError> {
    system.find_program(name).ok_or_else(|| ChoiceError::Missing(name.display().to_string()))
}

fn given_mpirun(
    system: &dyn System,
    given: &Path,
    recognised: Option<Installed>,
    wanted: Option<Mpi>,
) -> Result<(PathBuf, Option<Mpi>), ChoiceError> {
    let path = find(system, given)?;
    match (recognised.filter(|it| it.path == path).map(|it| it.mpi), wanted) {
        (Some(found), Some(wanted)) if found.library != wanted.library => {
            Err(ChoiceError::OtherMpi { path, found, wanted })
        }
        (found, _) => Ok((path, found.or(wanted))),
    }
}

fn mpirun_on_path(
    system: &dyn System,
    recognised: Option<Installed>,
    wanted: Option<Mpi>,
) -> Result<(PathBuf, Option<Mpi>), ChoiceError> {
    if let Some(Installed { path, mpi }) = recognised {
        return Ok((path, Some(mpi)));
    }
    // A site's wrapper script may not say what it is.
    let path = system.find_program(Path::new("mpirun"));
    let unknown = path.filter(|path| installed::at(system, path).is_none());
    unknown.map(|path| (path, wanted)).ok_or_else(|| {
        let owner = wanted.map(|mpi| format!(" of {}", mpi.library));
        ChoiceError::Missing(format!("mpirun{}", owner.unwrap_or_default()))
    })
}
