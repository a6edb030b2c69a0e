//! Which MPI the program has, since one build serves several whose collectives differ in speed.

use std::sync::LazyLock;

use mpi_sys as ffi;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    /// Up to 4.1, whose collectives know nothing of nodes.
    OpenMpi4,
    OpenMpi5,
    /// Also MVAPICH.
    Mpich,
    Intel,
    /// One that was not measured, such as Cray MPICH.
    Other,
}

pub static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    // More than `MPI_MAX_LIBRARY_VERSION_STRING` in any MPI.
    let mut text = vec![0_u8; 1 << 16];
    // SAFETY: the call is allowed at any time, and has its room.
    unsafe { ffi::PMPI_Get_library_version(text.as_mut_ptr().cast(), &mut 0) };
    Library::named(&String::from_utf8_lossy(&text))
});

impl Library {
    fn named(version: &str) -> Self {
        let open_mpi = version.strip_prefix("Open MPI v").and_then(|it| it.split('.').next());
        match open_mpi.and_then(|major| major.parse::<u32>().ok()) {
            Some(..5) => Self::OpenMpi4,
            Some(_) => Self::OpenMpi5,
            None if version.starts_with("MPICH ") || version.starts_with("MVAPICH ") => Self::Mpich,
            None if version.starts_with("Intel(R) MPI") => Self::Intel,
            None => Self::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_is_known_by_how_its_version_starts() {
        for (version, library) in [
            ("Open MPI v4.1.4, package: Debian OpenMPI", Library::OpenMpi4),
            ("Open MPI v5.0.11, package: Open MPI", Library::OpenMpi5),
            ("MPICH Version:\t4.0.2\n", Library::Mpich),
            ("MVAPICH Version:        4.1\n", Library::Mpich),
            ("Intel(R) MPI Library 2021.19 for Linux* OS\n", Library::Intel),
            ("MPI VERSION    : CRAY MPICH version 8.1.28 (ANL base 3.4a2)\n", Library::Other),
        ] {
            assert_eq!(Library::named(version), library);
        }
    }
}
