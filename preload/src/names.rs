//! Gives back the names that are not the MPI's.
//!
//! One file serves every release of a family, so it defines functions that this process's MPI may
//! lack. A program that tests for one, with a weak symbol or with `dlsym`, must find what it would
//! without us. So must a library that has its own function called `mpi_barrier`.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use crate::image;
use crate::loader::{self, Library, Symbol};

/// Before `main`, all libraries are global, and asking one by its handle would start it too early.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = {
    extern "C" fn at_start() {
        let next = |name: &CStr| Library::NEXT.symbol(name);
        give_back(next);
        // Without an MPI nothing is hidden, since the program may yet load one.
        if next(c"PMPI_Get_library_version").is_some() {
            hide_missing(next);
        }
    }
    at_start
};

const LARGE_COUNT_FORMS: [&CStr; 8] = [
    c"MPI_Bcast_c",
    c"MPI_Reduce_c",
    c"MPI_Allreduce_c",
    c"MPI_Reduce_scatter_block_c",
    c"MPI_Gather_c",
    c"MPI_Scatter_c",
    c"MPI_Allgather_c",
    c"MPI_Alltoall_c",
];

macro_rules! names {
    ($($name:ident [$($ending:ident)?] $arguments:tt $(=> $method:ident $used:tt)?;)+) => {
        &[$(stringify!($name), $(concat!(stringify!($name), stringify!($ending)),)?)+]
    };
}

/// Without `MPI_`.
const COUNTED: &[&str] = rankplan_preload_calls::counted_calls!(names);

/// `next` finds the definition that ours hides.
pub fn give_back(next: impl Fn(&CStr) -> Option<Symbol>) {
    let mut named = Vec::new();
    image::for_each(|image| {
        let bindings = image.bindings().filter(|it| is_candidate(it.name, it.is_weak));
        named.extend(bindings.map(|it| (it.name.to_owned(), it.is_weak, it.slot)));
    });
    for (name, is_weak, slot) in named {
        let Some(own) = own(&name) else { continue };
        let bare = match next(&name) {
            None if is_weak => 0,
            Some(found) if is_namesake(&name, found, &next) => found.0.as_ptr().expose_provenance(),
            _ => continue,
        };
        // A call that is not bound yet points into its own object, and would later come to us.
        // SAFETY: the slot is one that the loader fills, and gets what that would have put there.
        image::for_each(|image| unsafe {
            let is_unbound = || bare != 0 && image.holds(slot.read());
            if image.holds(slot.addr()) && (slot.read() == own.0.addr().get() || is_unbound()) {
                image.overwrite(slot, bare);
            }
        });
    }
}

/// Hides from `dlsym` the functions of newer standards that `next` does not find.
pub fn hide_missing(next: impl Fn(&CStr) -> Option<Symbol>) {
    let counted = COUNTED.iter().flat_map(|name| [format!("MPI_{name}"), format!("PMPI_{name}")]);
    let counted = counted.filter_map(|name| CString::new(name).ok());
    let all = LARGE_COUNT_FORMS.into_iter().map(CStr::to_owned).chain(counted);
    all.filter(|name| next(name).is_none()).for_each(|name| hide(&name));
}

fn is_candidate(name: &CStr, is_weak: bool) -> bool {
    let name = name.to_bytes();
    is_fortran(name) || is_weak && (name.starts_with(b"MPI_") || name.starts_with(b"PMPI_"))
}

fn is_fortran(name: &[u8]) -> bool {
    name.starts_with(b"mpi_")
        || name.starts_with(b"MPI_") && !name.iter().any(u8::is_ascii_lowercase)
}

/// Our definition, if that is the one that the name leads to.
fn own(name: &CStr) -> Option<Symbol> {
    Library::DEFAULT.symbol(name).filter(|symbol| symbol.file() == loader::own_file())
}

/// Whether a function only has the name of a Fortran binding. The file of a real one also has a
/// rare routine in the same spelling. A profiler without it keeps its calls, on all ranks alike.
pub fn is_namesake(name: &CStr, found: Symbol, next: impl Fn(&CStr) -> Option<Symbol>) -> bool {
    let Some(name) = name.to_str().ok().filter(|name| is_fortran(name.as_bytes())) else {
        return false;
    };
    let ending = ["_f08_", "__", "_"].into_iter().find(|it| name.ends_with(it)).unwrap_or("");
    let rare =
        if name.starts_with('M') { "MPI_TYPE_CREATE_DARRAY" } else { "mpi_type_create_darray" };
    let rare = CString::new(format!("{rare}{ending}")).unwrap_or_default();
    next(&rare).is_none_or(|rare| rare.file() != found.file())
}

/// The loader passes over a symbol whose value is zero.
fn hide(name: &CStr) {
    const RTLD_DL_SYMENT: c_int = 1;
    let Some(own) = own(name) else { return };
    let (mut info, mut entry) = (MaybeUninit::uninit(), ptr::null_mut::<c_void>());
    // SAFETY: the call gives the function's entry in this library's table of symbols.
    unsafe {
        libc::dladdr1(own.0.as_ptr(), info.as_mut_ptr(), &mut entry, RTLD_DL_SYMENT);
        if let Some(entry) = entry.cast::<libc::Elf64_Sym>().as_ref() {
            let value = ptr::with_exposed_provenance_mut((&raw const entry.st_value).addr());
            image::for_each(|image| image.overwrite(value, 0));
        }
    }
}
