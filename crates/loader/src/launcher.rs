//! Whose `mpirun` a file is, by its contents.

use std::io::Read;
use std::path::Path;

use crate::executable::Executable;
use crate::libraries::Loader;

/// Intel's, the largest, has 5 MB.
const MAX_BYTES: u64 = 32 << 20;

/// A launcher that comes with an MPI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MpiLauncher {
    /// Of Open MPI up to 4.
    Orte,
    /// Of Open MPI from 5 on.
    Prrte,
    /// Of MPICH, Intel MPI and MVAPICH.
    Hydra,
}

impl Loader<'_> {
    /// Nothing for any other launcher, or for a site's script that has such a name.
    pub fn mpi_launcher(&self, path: &Path) -> Option<MpiLauncher> {
        let elf = match self.executable(path) {
            Executable::Elf(elf) => Some(elf),
            Executable::Script(_) => None,
            _ => return None,
        };
        let needs = |start| elf.as_ref().is_some_and(|elf| elf.needs_any(&[start]));
        if needs("libopen-rte") {
            return Some(MpiLauncher::Orte);
        }
        let mut bytes = Vec::new();
        self.system.open(path).ok()?.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        if elf.is_none() {
            let is_intels = text.contains("I_MPI_ROOT") && text.contains("mpiexec.hydra");
            return is_intels.then_some(MpiLauncher::Hydra);
        }
        if text.contains("HYDRA build details") {
            return Some(MpiLauncher::Hydra);
        }
        (needs("libprrte") || text.contains("OMPI_PRTERUN")).then_some(MpiLauncher::Prrte)
    }
}
