//! Tells which binary interface an MPI has, which no two families share.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, ReadCache};
use rankplan_model::release::{Library, Mpi};

/// Every MPI defines this, and the stubs of a serial build do not.
const MPI_SYMBOL: &str = "PMPI_Get_library_version";
/// A family's `mpi.h` makes programs refer to its symbol, so vendors who rename the library keep it.
const FAMILY_SYMBOLS: [(&str, Family); 2] =
    [("ompi_mpi_comm_world", Family::OpenMpi), ("MPIR_Dup_fn", Family::Mpich)];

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
pub struct Linked {
    pub path: PathBuf,
    /// Nothing if it has another interface.
    pub family: Option<Family>,
}

impl Linked {
    /// Nothing for a script, an interpreter, or a program whose MPI is not on this host.
    pub fn to(program: &OsStr) -> Option<Self> {
        let program = which::which(program).ok()?;
        let listing = Command::new("ldd").arg(program).stdin(Stdio::null()).output().ok()?;
        let listing = String::from_utf8_lossy(&listing.stdout);
        listing.lines().filter_map(listed_path).find_map(Self::at)
    }

    fn at(path: &Path) -> Option<Self> {
        let contents = ReadCache::new(File::open(path).ok()?);
        let library = ElfFile64::<Endianness, _>::parse(&contents).ok()?;
        let defines = |name: &str| {
            library.dynamic_symbols().any(|it| !it.is_undefined() && it.name() == Ok(name))
        };
        defines(MPI_SYMBOL).then(|| {
            let family = FAMILY_SYMBOLS.into_iter().find(|(name, _)| defines(name));
            Self { path: path.to_owned(), family: family.map(|(_, family)| family) }
        })
    }
}

/// A line is `NAME => PATH (ADDRESS)`, or `PATH (ADDRESS)` for a library that was named by its path.
fn listed_path(line: &str) -> Option<&Path> {
    let (library, _) = line.trim_start().rsplit_once(" (0x")?;
    let path = library.split_once(" => ").map_or(library, |(_, path)| path);
    path.contains('/').then(|| Path::new(path))
}
