//! Questions to the dynamic loader.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use libc::{RTLD_LAZY, RTLD_NOLOAD};

use crate::image;

/// The address of a function in a library that stays loaded.
#[derive(Clone, Copy)]
pub struct Symbol(pub NonNull<c_void>);

// SAFETY: code is never written.
unsafe impl Send for Symbol {}
// SAFETY: as above.
unsafe impl Sync for Symbol {}

/// A library and its dependencies. It is never closed.
#[derive(Clone, Copy)]
pub struct Library(*mut c_void);

// SAFETY: the loader's functions take a handle from any thread.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

impl Library {
    pub const DEFAULT: Self = Self(libc::RTLD_DEFAULT);
    pub const NEXT: Self = Self(libc::RTLD_NEXT);

    pub fn open(path: &CStr, flags: c_int) -> Result<Self, String> {
        // SAFETY: the path is a C string, and so is the error that follows a failure.
        unsafe {
            let handle = libc::dlopen(path.as_ptr(), flags);
            if !handle.is_null() {
                return Ok(Self(handle));
            }
            let error = NonNull::new(libc::dlerror()).map(|text| CStr::from_ptr(text.as_ptr()));
            Err(error.unwrap_or(path).to_string_lossy().into_owned())
        }
    }

    pub fn symbol(self, name: &CStr) -> Option<Symbol> {
        // SAFETY: the handle is open or one of the loader's constants, and the name is a C string.
        let found = NonNull::new(unsafe { libc::dlsym(self.0, name.as_ptr()) });
        // SAFETY: the call only clears this thread's error, which the program would take for its own.
        unsafe { libc::dlerror() };
        found.map(Symbol)
    }
}

impl Symbol {
    /// The library that holds it.
    pub fn library(self) -> Option<Library> {
        Library::open(&self.file()?, RTLD_LAZY | RTLD_NOLOAD).ok()
    }

    /// The path of the library that holds it.
    pub fn file(self) -> Option<CString> {
        let mut info = MaybeUninit::uninit();
        // SAFETY: a call that succeeds fills in the record, whose name is a C string.
        unsafe {
            (libc::dladdr(self.0.as_ptr(), info.as_mut_ptr()) != 0)
                .then(|| CStr::from_ptr(info.assume_init().dli_fname).to_owned())
        }
    }
}

pub fn own_file() -> Option<CString> {
    Symbol(NonNull::new(own_file as *mut c_void)?).file()
}

/// The definition that ours hides. Python loads its MPI for one module alone, where `RTLD_NEXT` does
/// not look.
pub fn next(name: &CStr) -> Option<Symbol> {
    Library::NEXT.symbol(name).or_else(|| {
        let own = own_file();
        let libraries = loaded().into_iter().filter(|path| !path.is_empty());
        libraries
            .filter_map(|path| Library::open(&path, RTLD_LAZY | RTLD_NOLOAD).ok()?.symbol(name))
            .find(|symbol| symbol.file() != own)
    })
}

fn loaded() -> Vec<CString> {
    let mut paths = Vec::new();
    image::for_each(|image| paths.push(image.path.to_owned()));
    paths
}
