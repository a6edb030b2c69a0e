//! The MPI among a program's libraries, and the launchers from which it can learn its rank.

use std::path::{Path, PathBuf};

use rankplan_model::finding::{Code, Finding};
use rankplan_model::release::{Library, Mpi};

use crate::elf::OF_INTEL_MPI;
use crate::launcher::MpiLauncher;
use crate::libraries::{Libraries, Loader};

/// With one of these, Intel MPI may speak to any launcher.
pub const PMI_VARIABLES: [&str; 2] = ["I_MPI_PMI", "I_MPI_PMI_LIBRARY"];
/// Every MPI defines this, and the stubs of a serial build do not.
const MPI_SYMBOL: &str = "PMPI_Get_library_version";
/// A family's `mpi.h` makes programs refer to its symbol, so vendors who rename the library keep it.
const FAMILY_SYMBOLS: [(&str, Family); 2] =
    [("ompi_mpi_comm_world", Family::OpenMpi), ("MPIR_Dup_fn", Family::Mpich)];
/// Slurm's and Cray's, with which an MPI speaks to launchers that are not its own.
const PMI_LIBRARIES: [&str; 3] = ["libpmi.", "libpmi2.", "libpals."];
/// Where Open MPI 4 has its plugins, from its library's folder. The second is Debian's.
const PLUGIN_FOLDERS: [&str; 2] = ["openmpi", "openmpi/lib/openmpi3"];
const PMI_PLUGINS: [&str; 3] = ["mca_pmix_s1.so", "mca_pmix_s2.so", "mca_pmix_cray.so"];

/// The libraries of one family have one binary interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Family {
    #[strum(to_string = "Open MPI")]
    OpenMpi,
    #[strum(to_string = "MPICH")]
    Mpich,
}

impl Family {
    pub fn of(mpi: Mpi) -> Self {
        match mpi.library {
            Library::OpenMpi => Self::OpenMpi,
            Library::Mpich | Library::Intel | Library::Cray | Library::Mvapich => Self::Mpich,
        }
    }
}

/// The MPI library that the dynamic loader gives a program.
#[derive(Debug)]
pub struct LinkedMpi {
    pub path: PathBuf,
    /// Nothing if it has another interface.
    pub family: Option<Family>,
    /// The program or one of its libraries calls `MPI_Init`.
    pub is_started: bool,
    is_intel: bool,
    /// It is Open MPI 4 or older.
    has_orte: bool,
    has_pmix: bool,
    /// It may have Slurm's or Cray's PMI.
    may_have_other_pmi: bool,
}

/// What becomes of several ranks under a launcher.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// They form one job, or that cannot be ruled out.
    Works,
    /// Each is a job of its own, or aborts.
    Apart,
    /// So it was with the builds that were tried, and others may do better.
    LikelyApart,
}

impl Fit {
    pub const APART: &str = "each process takes itself for rank 0 of 1, or aborts";
}

impl Loader<'_> {
    /// Nothing for a script, an interpreter, or a program whose MPI is static or is not on this host.
    pub fn linked_mpi(&self, libraries: &Libraries) -> Option<LinkedMpi> {
        let all = &libraries.loaded;
        let library = all.iter().skip(1).find(|file| file.elf.defines(MPI_SYMBOL))?;
        let (elf, path) = (&library.elf, library.path.clone());
        // An MPI's Fortran bindings call it too, whether the program does or not.
        let is_of_mpi = |path: &Path| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("libmpi"))
        };
        let mut callers = all.iter().filter(|file| !is_of_mpi(&file.path));
        let starts = |name: &String| {
            let name = name.to_lowercase();
            name.contains("mpi_") && name.contains("_init") && !name.contains("initialized")
        };
        let has_orte = elf.needs_any(&["libopen-rte"]);
        Some(LinkedMpi {
            family: FAMILY_SYMBOLS.into_iter().find(|it| elf.defines(it.0)).map(|it| it.1),
            is_started: callers.any(|file| file.elf.imported.iter().any(starts)),
            is_intel: elf.defined.iter().any(|name| name.starts_with(OF_INTEL_MPI)),
            has_orte,
            has_pmix: all.iter().any(|file| file.elf.needs_any(&["libpmix."])),
            may_have_other_pmi: all.iter().any(|file| file.elf.needs_any(&PMI_LIBRARIES))
                || has_orte && self.may_have_pmi_plugin(&path),
            path,
        })
    }

    fn may_have_pmi_plugin(&self, library: &Path) -> bool {
        let library = self.system.absolute(library);
        let folders = PLUGIN_FOLDERS.iter().map(|folder| library.with_file_name(folder));
        let mut listed = folders.filter_map(|folder| self.system.list_folder(&folder));
        // A build with its plugins inside it does not show them.
        let plugins = listed.find(|names| names.iter().any(|name| name.starts_with("mca_pmix_")));
        plugins.is_none_or(|names| names.iter().any(|name| PMI_PLUGINS.contains(&name.as_str())))
    }
}

impl LinkedMpi {
    pub fn title(&self) -> &'static str {
        match self.family {
            Some(Family::OpenMpi) if self.has_orte => "Open MPI 4 or older",
            Some(Family::OpenMpi) => "Open MPI",
            _ if self.is_intel => "Intel MPI",
            _ => "MPICH",
        }
    }

    /// `names_pmi` says that one of [`PMI_VARIABLES`] is set.
    pub fn under(&self, launcher: MpiLauncher, names_pmi: bool) -> Fit {
        match (self.family, launcher) {
            (Some(Family::OpenMpi), MpiLauncher::Hydra) => Fit::Apart,
            (Some(Family::OpenMpi), MpiLauncher::Prrte) if self.has_orte => Fit::LikelyApart,
            (Some(Family::Mpich), MpiLauncher::Orte | MpiLauncher::Prrte)
                if !(self.has_pmix || self.is_intel && names_pmi) =>
            {
                Fit::Apart
            }
            _ => Fit::Works,
        }
    }

    /// `what` names the program.
    pub fn misfit(&self, what: &str, launcher: MpiLauncher) -> Finding {
        let owner = match launcher {
            MpiLauncher::Orte => "Open MPI",
            MpiLauncher::Prrte => "Open MPI 5",
            MpiLauncher::Hydra => "MPICH or a relative",
        };
        Code::WrongMpi
            .error(format!("{what} uses {}, and the launcher is that of {owner}", self.title()))
            .detail(Fit::APART)
            .advice("load the MPI that it was built with, or build it with this one")
    }

    /// Under srun with this value of `--mpi`.
    pub fn under_srun(&self, plugin: &str, names_pmi: bool) -> Fit {
        let is_apart = match (self.family, plugin) {
            _ if self.may_have_other_pmi => false,
            (Some(Family::OpenMpi), "none" | "pmi2") => true,
            (Some(Family::Mpich), "none") => !(self.is_intel && names_pmi),
            (Some(Family::Mpich), _) if plugin.starts_with("pmix") => {
                !self.has_pmix && !self.is_intel
            }
            _ => false,
        };
        if is_apart { Fit::Apart } else { Fit::Works }
    }

    /// Under srun, where the others run as jobs of one rank.
    pub fn aborts_without_pmi(&self) -> bool {
        self.has_orte
    }

    /// The value of srun's `--mpi` that suits it.
    pub fn srun_plugin(&self) -> &'static str {
        if self.family == Some(Family::OpenMpi) || self.has_pmix { "pmix" } else { "pmi2" }
    }
}
