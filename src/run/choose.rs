//! Picks the launcher from the job and its surroundings.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rankplan_emit::{Hosts, Target};
use rankplan_launchers::installed::{self, Installed};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::job::{Allocation, Job, LaunchOptions, Scheduler, Site};
use rankplan_model::plan::Plan;
use rankplan_model::release::{Launcher, Library, Mpi};

use super::LaunchError;
use crate::system::RealSystem;

#[derive(Clone, Debug)]
pub struct Choice {
    pub launcher: Launcher,
    pub path: PathBuf,
    /// The MPI that will really run, as far as it is known.
    pub mpi: Option<Mpi>,
}

impl Choice {
    /// Makes `options` plan for this launcher and MPI. What planning would assume anyway is left
    /// out, because the commands in fixes repeat the options.
    pub fn record(&self, options: &mut LaunchOptions, named: Option<Mpi>) {
        let is_assumed = match (named, self.launcher) {
            (Some(_), _) => named == self.mpi,
            (None, Launcher::Mpirun) => true,
            (None, Launcher::Srun | Launcher::Flux) => options.launcher_path.is_none(),
            (None, Launcher::Intel | Launcher::Pals) => false,
        };
        if !is_assumed {
            options.mpi = self.mpi;
        }
        if self.launcher != Launcher::Mpirun {
            options.launcher = Some(self.launcher);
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
        let LaunchOptions { launcher, launcher_path, .. } = &job.options.launch;
        let is_ours = launcher.is_none() && launcher_path.is_none();
        let is_blind = self.launcher == Launcher::Srun && self.mpi.is_some_and(Mpi::is_open_mpi);
        let blind = (is_ours && is_blind).then(|| {
            Code::Assumed
                .note(
                    "srun starts the ranks, so a hardware split in Open MPI would leave each alone",
                )
                .advice("if the program splits, give --split LEVEL or --launcher mpirun")
        });
        other_release.into_iter().chain(blind)
    }

    pub fn target<'a>(
        &'a self,
        plan: &'a Plan,
        hosts: Hosts<'a>,
        site: Option<&'a Site>,
    ) -> Target<'a> {
        let needs_plugin =
            self.launcher == Launcher::Srun && env::var_os("SLURM_MPI_TYPE").is_none();
        let plugin = || {
            let of_site = site.and_then(|site| site.srun_mpi.as_deref());
            of_site.or_else(|| srun_plugin(self.mpi?, Some(&self.path)))
        };
        Target {
            plan,
            launcher: self.launcher,
            mpi: self.mpi.unwrap_or(Mpi::newest(Library::OpenMpi)),
            executable: Some(&self.path),
            hosts,
            srun_mpi: needs_plugin.then(plugin).flatten(),
            can_wrap: true,
        }
    }
}

/// Whether the launcher asks a scheduler for nodes by itself.
pub fn allocates_nodes(launcher: Launcher, allocation: Option<&Allocation>) -> bool {
    match launcher {
        Launcher::Flux => allocation.is_none_or(|it| it.scheduler != Scheduler::Flux),
        Launcher::Srun => allocation.is_none(),
        Launcher::Mpirun | Launcher::Intel | Launcher::Pals => false,
    }
}

/// `splits` says that the program splits by hardware, which on Open MPI needs mpirun.
pub fn choose(
    job: &Job,
    allocation: Option<&Allocation>,
    splits: bool,
) -> Result<Choice, LaunchError> {
    let options = &job.options.launch;
    let given = options.launcher_path.as_deref();
    let wanted = job
        .mpi
        .map(|mpi| mpi.library)
        .or((options.launcher == Some(Launcher::Intel)).then_some(Library::Intel));
    let own = given
        .and_then(|path| installed::at(&RealSystem, path))
        .or_else(|| installed::on_path(&RealSystem, wanted));
    let launcher = options.launcher.unwrap_or_else(|| match given {
        Some(path) => by_name(path),
        None => from_surroundings(allocation, own.as_ref(), splits),
    });

    let name = match launcher {
        Launcher::Mpirun | Launcher::Intel => return of_the_mpi(launcher, given, own, job.mpi),
        Launcher::Srun => "srun",
        Launcher::Pals => "mpiexec",
        Launcher::Flux => "flux",
    };
    let name = given.unwrap_or(Path::new(name));
    let path = which::which(name)
        .map_err(|_| LaunchError::NoLauncher { wanted: name.display().to_string() })?;
    Ok(Choice { launcher, path, mpi: job.mpi.or(own.map(|own| own.mpi)) })
}

fn by_name(path: &Path) -> Launcher {
    match path.file_name().and_then(|name| name.to_str()) {
        Some("srun") => Launcher::Srun,
        Some("flux") => Launcher::Flux,
        _ => Launcher::Mpirun,
    }
}

fn from_surroundings(
    allocation: Option<&Allocation>,
    own: Option<&Installed>,
    splits: bool,
) -> Launcher {
    let needs_mpirun = splits && own.is_some_and(|own| own.mpi.is_open_mpi());
    let is_pals =
        || which::which("mpiexec").is_ok_and(|path| path.to_string_lossy().contains("pals"));
    match allocation.map(|allocation| allocation.scheduler) {
        _ if env::var_os("FLUX_URI").is_some() => Launcher::Flux,
        Some(Scheduler::Slurm) if !needs_mpirun && which::which("srun").is_ok() => Launcher::Srun,
        _ if own.is_none() && is_pals() => Launcher::Pals,
        _ => Launcher::Mpirun,
    }
}

fn of_the_mpi(
    launcher: Launcher,
    given: Option<&Path>,
    own: Option<Installed>,
    wanted: Option<Mpi>,
) -> Result<Choice, LaunchError> {
    let missing = |wanted: String| LaunchError::NoLauncher { wanted };
    let Some(given) = given else {
        // A site's wrapper script may not say what it is.
        let unknown = || {
            which::which("mpirun").ok().filter(|path| installed::at(&RealSystem, path).is_none())
        };
        let (path, mpi) = own
            .map(|own| (own.path, Some(own.mpi)))
            .or_else(|| Some((unknown()?, wanted)))
            .ok_or_else(|| {
                missing(
                    wanted.map_or("mpirun".to_owned(), |mpi| format!("mpirun of {}", mpi.library)),
                )
            })?;
        return Ok(Choice { launcher, path, mpi });
    };
    let path = which::which(given).map_err(|_| missing(given.display().to_string()))?;
    match (own.filter(|own| own.path == path).map(|own| own.mpi), wanted) {
        (Some(found), Some(wanted)) if found.library != wanted.library => {
            Err(LaunchError::OtherMpi { path, found: found.title(), wanted: wanted.title() })
        }
        (found, _) => Ok(Choice { launcher, path, mpi: found.or(wanted) }),
    }
}

/// The plugin through which srun starts this MPI. With the wrong one, Open MPI aborts and MPICH
/// runs every rank as a job of its own. `srun` is asked whether it has it, if given.
pub fn srun_plugin(mpi: Mpi, srun: Option<&Path>) -> Option<&'static str> {
    let plugin = match mpi.library {
        Library::OpenMpi => "pmix",
        Library::Mpich | Library::Intel => "pmi2",
        Library::Cray => return None,
    };
    let Some(srun) = srun else { return Some(plugin) };
    let list = Command::new(srun).arg("--mpi=list").stdin(Stdio::null()).output().ok()?;
    String::from_utf8_lossy(&[list.stdout, list.stderr].concat()).contains(plugin).then_some(plugin)
}
