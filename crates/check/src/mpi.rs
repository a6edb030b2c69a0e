//! Which MPI a launch line uses, and so whose `mpirun` it is.

use rankplan_launchers::registry::Recognised;
use rankplan_launchers::{Evidence, Launcher, NamedLauncher};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::release::{Library, Mpi};
use rankplan_shell::State;

use crate::checked::Known;
use crate::input::Kind;
use crate::modules;
use crate::pass::Pass;

pub struct LineMpi {
    pub mpi: Mpi,
    /// All of it, for a line whose result does not depend on it.
    pub known: Known,
    pub launcher: &'static dyn Launcher,
    /// Another MPI may fail where this one does not. Open MPI's mpirun refuses the most.
    pub may_hide_errors: bool,
    /// The site's MPI has no mpirun, and nothing names another.
    pub is_foreign: bool,
}

impl Pass<'_> {
    /// The MPI that the user names; else the one that the script loads, the site has or PATH has,
    /// as long as the line does not plainly belong to another.
    pub(crate) fn mpi_of(&self, line: Recognised, state: &State) -> LineMpi {
        let (planner, options) = (self.checker.planner, self.checker.options);
        let site = planner.site.as_ref();
        let named = NamedLauncher::of(&options.launch).and_then(NamedLauncher::library);
        let evident = match self.input.kind {
            Kind::Rankfile(_) => Some(Library::OpenMpi),
            _ => named.or(line.library()),
        };
        let agrees = |mpi: &Mpi| match evident {
            // Hydra's relatives take its options, and PALS starts programs of any of them.
            Some(Library::Mpich | Library::Cray) => !mpi.is_open_mpi(),
            other => other.is_none_or(|library| library == mpi.library),
        };
        let is_mpirun = line.launcher.library().is_some();
        let of_site = site.and_then(|site| site.launcher.as_deref()?.parse::<NamedLauncher>().ok());
        let has_pals = of_site.and_then(NamedLauncher::library) == Some(Library::Cray);
        // Under Slurm, Cray MPICH has no mpirun, so the line's is another MPI's.
        let has_mpirun = |mpi: &Mpi| {
            let lacks = mpi.library == Library::Cray && site.is_some_and(|site| site.runs("slurm"));
            !is_mpirun || has_pals || !lacks
        };
        let known_if = |is_known| if is_known { Known::Release } else { Known::Library };
        let stated = self.scenario.mpi.map(|mpi| (mpi, Known::Release));
        let loaded = || {
            let mut loaded = state.modules.iter().rev().filter_map(|name| modules::mpi_of(name));
            let module = loaded.find(|it| agrees(&it.mpi) && has_mpirun(&it.mpi))?;
            let usual =
                site.and_then(|site| site.mpi).filter(|it| it.library == module.mpi.library);
            let usual = usual.filter(|_| !module.names_release).map(|mpi| (mpi, Known::Release));
            Some(usual.unwrap_or((module.mpi, known_if(module.names_release))))
        };
        let at_site = || {
            let is_inferred = site?.inferred.iter().any(|key| key == "mpi");
            let mpi = site?.mpi.filter(agrees).filter(has_mpirun)?;
            Some((mpi, if is_inferred && !has_pals { Known::Nothing } else { Known::Release }))
        };
        let matters = is_mpirun || options.depends_on_mpi();
        let by_line = match evident {
            Some(Library::Mpich) | None => Known::Nothing,
            Some(_) => Known::Library,
        };
        let on_path = || {
            let mpi = matters.then(|| planner.mpi_on_path())?.filter(agrees)?;
            let known = match (state.modules.is_empty(), self.may_run_elsewhere()) {
                (true, false) => Known::Release,
                (true, true) => Known::Installed,
                (false, _) => by_line,
            };
            Some((mpi, known))
        };
        let usual = (Mpi::newest(evident.unwrap_or(Library::OpenMpi)), by_line);
        // A launcher in a container is the image's.
        let is_hosts = state.container.as_ref().is_none_or(|it| !it.hides_host || !is_mpirun);
        let of_host = || is_hosts.then(|| loaded().or_else(at_site).or_else(on_path))?;
        let (mpi, known) = stated.or_else(of_host).unwrap_or(usual);
        let other = self.scenario.mpi_for_a_guess.filter(|other| match known {
            Known::Release => false,
            Known::Library => other.library == mpi.library,
            Known::Installed | Known::Nothing => agrees(other),
        });
        let mpi = other.unwrap_or(mpi);
        let is_for_hydra = stated.is_some()
            && line.launcher.library() == Some(mpi.library)
            && line.evidence >= Evidence::Options;
        let is_site_pals = has_pals
            && is_hosts
            && named.is_none()
            && mpi.library != Library::Intel
            && !is_for_hydra;
        let is_pals = !mpi.is_open_mpi() && (is_site_pals || evident == Some(Library::Cray));
        let launcher = line.with_mpi(if is_pals { Library::Cray } else { mpi.library });
        let has_one_model = is_pals && !options.depends_on_mpi();
        LineMpi {
            mpi,
            known: if matters && !has_one_model { known } else { Known::Release },
            launcher,
            is_foreign: is_hosts
                && stated.or_else(loaded).is_none()
                && site.and_then(|it| it.mpi).is_some_and(|it| !has_mpirun(&it)),
            may_hide_errors: options.depends_on_mpi() || !mpi.is_open_mpi(),
        }
    }

    fn may_run_elsewhere(&self) -> bool {
        let is_published =
            self.checker.planner.site.as_ref().is_some_and(|it| !it.sources.is_empty());
        self.input.is_batch() && (self.checker.options.node.topology.is_some() || is_published)
    }
}

impl LineMpi {
    /// For a guess that the report has to own up to.
    pub fn doubt(&self) -> Option<Finding> {
        let title = self.mpi.title();
        if self.is_foreign {
            let message =
                format!("the site's MPI has no mpirun, so this one is taken for that of {title}");
            return Some(
                Code::NotModelled
                    .warning(message)
                    .advice("start the ranks with srun, or name your own MPI with --mpi"),
            );
        }
        let finding = match self.known {
            Known::Release => return None,
            Known::Library => Code::Assumed.note(format!(
                "the release of {} is not known, and is taken for {}",
                self.mpi.library, self.mpi.version
            )),
            Known::Installed => Code::Assumed.note(format!(
                "the job names no MPI, and is taken to use {title}, which is on PATH"
            )),
            Known::Nothing => {
                let code = if self.may_hide_errors { Code::NotModelled } else { Code::Assumed };
                code.note(format!("the job's MPI is not known, and is taken for {title}"))
            }
        };
        Some(finding.advice("name it with --mpi"))
    }
}
