//! The MPI installations under test.

use std::env;
use std::path::PathBuf;

use crate::rig::RIGS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mpi {
    OpenMpi4,
    Mpich4,
    OpenMpi5,
    Mpich5,
    Intel,
}

impl Mpi {
    /// Where it is installed, unless it is Debian's.
    pub fn prefix(self) -> Option<PathBuf> {
        let variable = match self {
            Self::OpenMpi4 | Self::Mpich4 => return None,
            Self::OpenMpi5 => "RANKPLAN_TEST_OPENMPI5",
            Self::Mpich5 => "RANKPLAN_TEST_MPICH5",
            Self::Intel => "RANKPLAN_TEST_INTEL",
        };
        Some(env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")).into())
    }

    /// What one of its commands, such as `mpirun`, is called on a rig that has it on PATH.
    pub fn name_of(self, command: &str) -> String {
        match self {
            Self::OpenMpi4 => format!("{command}.openmpi"),
            Self::Mpich4 => format!("{command}.mpich"),
            _ => command.into(),
        }
    }

    /// The path of one of its commands.
    pub fn command(self, name: &str) -> String {
        let folder = self.prefix().map(|prefix| prefix.join("bin")).unwrap_or_default();
        let path = folder.join(self.name_of(name));
        let found = which::which(&path).unwrap_or_else(|_| panic!("{} is missing", path.display()));
        found.display().to_string()
    }

    /// The command that builds `tests/rigs/NAME.c` against it.
    pub fn build(self, name: &str) -> String {
        self.build_from(RIGS, name)
    }

    pub fn build_from(self, directory: &str, name: &str) -> String {
        let rpath = self.prefix().map(|prefix| format!("-Wl,-rpath,{}/lib", prefix.display()));
        let arguments = format!("{} -o {name} {directory}/{name}.c", rpath.unwrap_or_default());
        match self.prefix().filter(|_| self == Self::Intel) {
            // Intel's runtime has no headers, but it has MPICH's binary interface.
            Some(prefix) => {
                format!(
                    "cc $(pkg-config --cflags mpich) {arguments} {}/lib/libmpi.so.12",
                    prefix.display()
                )
            }
            None => format!("OMPI_CC=cc MPICH_CC=cc {} {arguments}", self.command("mpicc")),
        }
    }

    /// The flags that make rankplan use its own launcher.
    pub fn flags(self) -> String {
        format!("--launcher mpirun --launcher-path {}", self.command("mpirun"))
    }
}

/// Makes a test of each function for each installation: those listed, or all.
macro_rules! test_under {
    (all: $($function:ident),+ $(,)?) => {
        test_under!([openmpi4, mpich4, conda_openmpi5, conda_mpich5, intel]: $($function),+);
    };
    ($installations:tt: $($function:ident),+ $(,)?) => {
        $(test_under!(@module $function $installations);)+
    };
    (@module $function:ident [$($installation:ident),+]) => {
        mod $function {
            $(
                #[test]
                #[ignore = "needs this MPI; see tests/real.sh"]
                fn $installation() {
                    super::$function(test_under!(@mpi $installation));
                }
            )+
        }
    };
    (@mpi openmpi4) => { crate::mpi::Mpi::OpenMpi4 };
    (@mpi mpich4) => { crate::mpi::Mpi::Mpich4 };
    (@mpi conda_openmpi5) => { crate::mpi::Mpi::OpenMpi5 };
    (@mpi conda_mpich5) => { crate::mpi::Mpi::Mpich5 };
    (@mpi intel) => { crate::mpi::Mpi::Intel };
}
