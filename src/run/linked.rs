//! The MPI that a program would get if this process started it.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use itertools::Itertools;
use rankplan_loader::{Fit, LinkedMpi, Loader, PMI_VARIABLES, Search};
use rankplan_model::finding::Finding;
use rankplan_model::system::System;

use crate::system::RealSystem;

/// Nothing for a script, an interpreter, or a program whose MPI is not on this host.
pub fn mpi_of(program: &OsStr) -> Option<LinkedMpi> {
    let value = |name| RealSystem.variable(name).unwrap_or_default();
    let search = Search::new(&value("LD_LIBRARY_PATH"), &value("LD_PRELOAD"));
    let loader = Loader::new(&RealSystem);
    loader.linked_mpi(&loader.libraries(&which::which(program).ok()?, &search))
}

/// The programs that are sure not to form one job under `launcher`. `:` parts them in `command`.
pub fn of_other_mpi(launcher: &Path, command: &[OsString]) -> Vec<Finding> {
    let names_pmi = PMI_VARIABLES.iter().any(|name| RealSystem.variable(name).is_some());
    let misfit = |program: &OsString| {
        let mpi = mpi_of(program).filter(|mpi| mpi.is_started)?;
        let launcher = Loader::new(&RealSystem).mpi_launcher(launcher)?;
        let what = program.to_string_lossy();
        (mpi.under(launcher, names_pmi) == Fit::Apart).then(|| mpi.misfit(&what, launcher))
    };
    command.split(|word| word == ":").filter_map(<[_]>::first).unique().filter_map(misfit).collect()
}
