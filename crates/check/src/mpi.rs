//! Which MPI a launch line uses.

use rankplan_launchers::NamedLauncher;
use rankplan_launchers::registry::Recognised;
use rankplan_model::release::{Library, Mpi};
use rankplan_shell::State;

use crate::input::Kind;
use crate::pass::Pass;

impl Pass<'_> {
    /// The MPI that the user names; else the one that the script loads, the site has or PATH has,
    /// as long as the line does not plainly belong to another.
    pub(crate) fn mpi_of(&self, line: Recognised, state: &State) -> Mpi {
        let (planner, options) = (self.checker.planner, self.checker.options);
        let named = NamedLauncher::of(&options.launch).and_then(NamedLauncher::library);
        let evident = match self.input.kind {
            Kind::Rankfile(_) => Some(Library::OpenMpi),
            _ => named.or(line.library()),
        };
        // PALS starts programs of any MPICH.
        let stated =
            self.releases.mpi.filter(|mpi| mpi.is_open_mpi() || evident != Some(Library::Cray));
        let agrees = |mpi: &Mpi| {
            evident.is_none_or(|library| {
                library == mpi.library || library == Library::Mpich && !mpi.is_open_mpi()
            })
        };
        let loaded = || state.modules.iter().rev().filter_map(|it| of_module(it)).find(agrees);
        let of_site = || planner.site.as_ref()?.mpi.filter(agrees);
        let matters = line.launcher.library().is_some() || options.depends_on_mpi();
        let on_path = || matters.then(|| planner.mpi_on_path())?.filter(agrees);
        let known = stated.or_else(loaded).or_else(of_site).or_else(on_path);
        known.unwrap_or(Mpi::newest(evident.unwrap_or(Library::OpenMpi)))
    }
}

/// The MPI of a module such as `OpenMPI/4.1.4-GCC-12.2.0`, `mpi/openmpi/5.0` or `cray-mpich`.
fn of_module(module: &str) -> Option<Mpi> {
    let parts: Vec<&str> = module.split('/').collect();
    parts.iter().enumerate().find_map(|(position, name)| {
        // A module named `intel` is the compiler.
        let name = if name.contains("oneapi-mpi") || *name == "intel-mpi" {
            "impi"
        } else {
            Some(*name).filter(|&name| name != "intel")?
        };
        let with_version =
            parts.get(position + 1).and_then(|version| format!("{name}@{version}").parse().ok());
        with_version.or_else(|| name.parse().ok())
    })
}
