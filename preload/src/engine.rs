//! Loads the engine into a process that has an MPI.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::LazyLock;
use std::{fmt, mem};

use libc::{RTLD_GLOBAL, RTLD_LAZY, RTLD_NOLOAD, RTLD_NOW};

use crate::loader::{self, Library, Symbol};
use crate::names;

const FILE: &str = "librankplan_preload_engine.so";
/// More than `MPI_MAX_LIBRARY_VERSION_STRING` in any MPI.
const VERSION_ROOM: usize = 1 << 16;

/// The libraries of one family have one binary interface.
struct Family {
    name: &'static str,
    /// How the engine's text ends if it was built for them.
    mark: &'static str,
    /// Their `mpi.h` makes programs refer to this, so vendors who rename them keep it.
    symbol: &'static CStr,
}

const FAMILIES: [Family; 2] = [
    Family { name: "Open MPI", mark: " openmpi;", symbol: c"ompi_mpi_comm_world" },
    Family { name: "MPICH", mark: " mpich;", symbol: c"MPIR_Dup_fn" },
];

impl Family {
    /// Whether the library with this function is one of them. A layer that translates another
    /// interface may have one of them below it, so the symbol must be in the same file.
    fn has(&self, function: Symbol) -> bool {
        let Some(file) = function.file() else { return false };
        function.library().and_then(|it| it.symbol(self.symbol)?.file()) == Some(file)
    }
}

/// Nothing in a process whose MPI functions are stubs, as those of a solver's serial build are.
static ENGINE: LazyLock<Option<Library>> = LazyLock::new(|| {
    let version = loader::next(c"PMPI_Get_library_version")?;
    names::give_back(loader::next);
    // Asking every library for each missing name would take long in an interpreter.
    if let Some(mpi) = version.library() {
        names::hide_missing(|name| Library::NEXT.symbol(name).or_else(|| mpi.symbol(name)));
    }
    Some(load(version).unwrap_or_else(|reason| fail(format_args!("{reason}"))))
});

pub fn function(name: &CStr) -> Option<Symbol> {
    (*ENGINE)?.symbol(name)
}

/// Whether the engine has a use, in this job, for its function of this name.
pub fn wants_call(name: &CStr) -> bool {
    type Wants = unsafe extern "C" fn(*const c_char) -> bool;
    // SAFETY: the engine is built with this library, and its function has this type.
    function(c"rankplan_wants_call")
        .is_some_and(|it| unsafe { mem::transmute::<NonNull<c_void>, Wants>(it.0)(name.as_ptr()) })
}

/// A rank that went on without the engine would leave the others waiting for it.
pub fn fail(reason: fmt::Arguments) -> ! {
    // One write keeps the line whole among those of other ranks.
    _ = io::stderr().write_all(format!("rankplan-preload: error: {reason}\n").as_bytes());
    // SAFETY: ending the process is always sound. Its exit handlers might call MPI again.
    unsafe { libc::_exit(1) }
}

fn load(version: Symbol) -> Result<Library, String> {
    // The engine may bring in the symbols of another MPI, so look first.
    let Some(used) = FAMILIES.into_iter().find(|family| family.has(version)) else {
        return Err(format!(
            "this program uses {}, through neither Open MPI's binary interface nor MPICH's; run it without --preload",
            title(version)
        ));
    };
    // Once the program's MPI is global, the engine binds to it and not to the one it was built with.
    if let Some(mpi) = version.file() {
        _ = Library::open(&mpi, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    }
    let own = loader::own_file().unwrap_or_default();
    let path = Path::new(OsStr::from_bytes(own.as_bytes())).with_file_name(FILE);
    let c_path = CString::new(path.as_os_str().as_bytes()).unwrap_or_default();
    let engine = Library::open(&c_path, RTLD_NOW)?;
    let mark = engine
        .symbol(c"RANKPLAN_BUILT_FOR")
        .ok_or_else(|| format!("{} was built without an MPI", path.display()))?;
    // SAFETY: the engine is built with this library, and its static has this type.
    let mark = unsafe { mark.0.cast::<&str>().read() };
    match FAMILIES.into_iter().find(|family| mark.ends_with(family.mark)) {
        Some(family) if family.mark == used.mark => Ok(engine),
        family => Err(format!(
            "{} was built for {}, but this program uses {}",
            path.display(),
            family.map_or("another MPI", |family| family.name),
            title(version)
        )),
    }
}

/// How the program's MPI names itself.
fn title(version: Symbol) -> String {
    type Version = unsafe extern "C" fn(*mut c_char, *mut c_int) -> c_int;
    let mut text = vec![0_u8; VERSION_ROOM];
    // SAFETY: the function has this type in every MPI, may be called at any time, and has its room.
    unsafe {
        mem::transmute::<NonNull<c_void>, Version>(version.0)(text.as_mut_ptr().cast(), &mut 0)
    };
    let text = String::from_utf8_lossy(&text);
    let first = text.split([',', '\n', '\0']).next().unwrap_or_default();
    first.split_whitespace().collect::<Vec<_>>().join(" ")
}
