//! Finds the preload library that was built for the job's MPI.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use itertools::Itertools;
use rankplan_emit::{PreloadLibrary, UnloadablePath};
use rankplan_loader::{Family, LinkedMpi};
use rankplan_model::release::Mpi;
use rankplan_settings::{OtherVersion, PreloadSettings};

use super::linked;

const DIRECTORY_VARIABLE: &str = "RANKPLAN_PRELOAD_DIR";
/// The part of the library that belongs to one family. Loading it to ask would load an MPI.
const ENGINE: &str = "librankplan_preload_engine.so";
const MARK: &str = "rankplan-preload is built for ";
const NEITHER: &str =
    "neither Open MPI's binary interface nor MPICH's; run the job without --preload";
const HOW_TO_GET: &str = "run `./install.sh --prefix DIR` in rankplan's source with that MPI's mpicc on PATH, then use DIR/bin/rankplan or set RANKPLAN_PRELOAD_DIR to DIR/lib";

#[derive(Debug, thiserror::Error)]
pub enum LibraryError {
    #[error(
        "--preload needs the library that is built for the job's MPI, and there is none {searched}; {HOW_TO_GET}"
    )]
    Missing { searched: String },
    #[error("the preload library in {} was built for {built_for}, but {need}; {HOW_TO_GET}", directory.display())]
    OtherFamily { directory: PathBuf, built_for: Family, need: String },
    #[error("the preload library in {} reads settings of {cause}; {HOW_TO_GET}", directory.display())]
    OtherRelease { directory: PathBuf, cause: OtherVersion },
    #[error("the preload library in {} was built for an MPI with {NEITHER}", .0.display())]
    BuiltForUnknown(PathBuf),
    #[error("{} uses {}, which has {NEITHER}", program.display(), library.display())]
    LinkedToUnknown { program: PathBuf, library: PathBuf },
    #[error(
        "--preload needs to know the job's MPI, and neither the program nor a launcher tells it; if it has Open MPI's binary interface or MPICH's, give --mpi openmpi or --mpi mpich"
    )]
    UnknownMpi,
    #[error(transparent)]
    Path(#[from] UnloadablePath),
}

/// A family that the library must be built for.
struct Need {
    family: Family,
    reason: String,
}

/// What a program is linked to counts for more than what starts it. Where only the launcher is
/// known, the library itself refuses a program of another family, in its first call.
fn needs(mpi: Option<Mpi>, command: &[impl AsRef<OsStr>]) -> Result<Vec<Need>, LibraryError> {
    let programs = command.split(|word| word.as_ref() == ":").filter_map(<[_]>::first);
    let of_program = |program: &OsStr| {
        let (LinkedMpi { path, family, .. }, program) =
            (linked::mpi_of(program)?, PathBuf::from(program));
        let reason = format!("{} uses {}", program.display(), path.display());
        let need = family.map(|family| Need { family, reason });
        Some(need.ok_or(LibraryError::LinkedToUnknown { program, library: path }))
    };
    let linked: Vec<_> =
        programs.map(AsRef::as_ref).unique().filter_map(of_program).try_collect()?;
    let of_job = mpi.filter(|_| linked.is_empty()).map(|mpi| Need {
        family: Family::of(mpi),
        reason: format!("the job is for {}", mpi.title()),
    });
    Ok(linked.into_iter().chain(of_job).collect())
}

/// Nothing unless both files are there, and were built with an MPI.
fn built_for(directory: &Path) -> Option<Result<Family, LibraryError>> {
    let is_whole = directory.join(PreloadLibrary::FILE).is_file();
    let engine = is_whole.then(|| fs::read(directory.join(ENGINE)))?.ok()?;
    let engine = String::from_utf8_lossy(&engine);
    if let Err(cause) = PreloadSettings::check_library(&engine) {
        return Some(Err(LibraryError::OtherRelease { directory: directory.to_owned(), cause }));
    }
    match engine.split_once(MARK)?.1.split_once(';')?.0 {
        "openmpi" => Some(Ok(Family::OpenMpi)),
        "mpich" => Some(Ok(Family::Mpich)),
        _ => Some(Err(LibraryError::BuiltForUnknown(directory.to_owned()))),
    }
}

fn check(directory: &Path, built_for: Family, needs: &[Need]) -> Result<(), LibraryError> {
    match needs.iter().find(|need| need.family != built_for) {
        Some(Need { reason, .. }) => {
            let (directory, need) = (directory.to_owned(), reason.clone());
            Err(LibraryError::OtherFamily { directory, built_for, need })
        }
        None if needs.is_empty() => Err(LibraryError::UnknownMpi),
        None => Ok(()),
    }
}

/// `command` has the words of the job's programs, with `:` between programs.
pub fn find(
    mpi: Option<Mpi>,
    command: &[impl AsRef<OsStr>],
) -> Result<PreloadLibrary, LibraryError> {
    let needs = needs(mpi, command)?;
    let named = env::var_os(DIRECTORY_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
    let (directories, searched) = match named {
        Some(path) => {
            let searched = format!("in {}, which {DIRECTORY_VARIABLE} names", path.display());
            (vec![path], searched)
        }
        None => (usual_directories(), "beside rankplan or in its ../lib".to_owned()),
    };
    // The ranks may start in another directory.
    let existing = directories.iter().filter_map(|path| path.canonicalize().ok()).unique();
    let mut refusal = None;
    for directory in existing {
        let Some(family) = built_for(&directory) else { continue };
        match family.and_then(|family| check(&directory, family, &needs)) {
            Ok(()) => return Ok(PreloadLibrary::in_directory(&directory)?),
            Err(error) => _ = refusal.get_or_insert(error),
        }
    }
    Err(refusal.unwrap_or(LibraryError::Missing { searched }))
}

/// Those of this rankplan first, then those of other installations on PATH.
fn usual_directories() -> Vec<PathBuf> {
    let on_path = which::which_all("rankplan").into_iter().flatten();
    let programs = env::current_exe().into_iter().chain(on_path);
    let folders = programs.filter_map(|path| Some(path.canonicalize().ok()?.parent()?.to_owned()));
    folders.flat_map(|folder| [folder.clone(), folder.join("../lib")]).collect()
}
