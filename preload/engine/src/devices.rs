//! Tells a GPU's memory, which only MPI may touch, from the host's.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_int, c_uint, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{mem, ptr};

/// CUDA's `cuPointerGetAttribute`, with its constants.
type PointerAttribute = unsafe extern "C" fn(*mut c_uint, c_int, usize) -> c_int;
const MEMORY_TYPE: c_int = 2;
const HOST: c_uint = 1;

/// The drivers of AMD's and Intel's GPUs. Asking about an address would start them or needs a
/// context, so where one is loaded, any buffer may be a device's.
const UNASKED: [&str; 3] = ["libhsa-runtime64.so", "libamdhip64.so", "libze_loader.so"];

#[derive(Clone, Copy)]
struct Drivers {
    /// How many libraries the process had ever loaded when it was searched.
    loads: u64,
    has_unasked: bool,
    has_cuda: bool,
    cuda: Option<PointerAttribute>,
}

impl Drivers {
    const NONE: Self = Self { loads: 0, has_unasked: false, has_cuda: false, cuda: None };
}

thread_local! {
    static KNOWN: Cell<Drivers> = const { Cell::new(Drivers::NONE) };
}

/// The public start of the loader's record of a library.
#[repr(C)]
struct LinkMap {
    address_name_and_dynamic: [usize; 3],
    next: AtomicPtr<LinkMap>,
}

/// The library that was last when MPI had started, if the process had no driver then.
static LAST_LOADED: OnceLock<&LinkMap> = OnceLock::new();

/// Called at the end of `MPI_Init`. The last library is then this one or one of MPI's own, so keeping
/// it loaded changes nothing for the program.
pub fn note_libraries() {
    unsafe extern "C" fn note(
        object: *mut libc::dl_phdr_info,
        _: usize,
        last: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes an object, and passes on the address of the name below.
        unsafe { *last.cast::<CString>() = CStr::from_ptr((*object).dlpi_name).into() };
        0
    }
    let (mut name, mut last) = (CString::default(), ptr::null::<LinkMap>());
    // SAFETY: both results outlive the calls. The handle is never closed, so its record stays.
    let last = unsafe {
        libc::dl_iterate_phdr(Some(note), (&raw mut name).cast());
        let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if !library.is_null() {
            libc::dlinfo(library, libc::RTLD_DI_LINKMAP, (&raw mut last).cast());
        }
        last.as_ref()
    };
    let Drivers { has_unasked, has_cuda, .. } = drivers();
    if let Some(last) = last.filter(|_| !has_unasked && !has_cuda) {
        _ = LAST_LOADED.set(last);
    }
}

/// Whether the process surely has no driver. Unlike asking the loader, this takes no lock.
#[inline]
pub fn are_absent() -> bool {
    LAST_LOADED.get().is_some_and(|last| last.next.load(Ordering::Relaxed).is_null())
}

pub fn is_host(address: usize) -> bool {
    let Drivers { has_unasked, has_cuda, cuda, .. } = drivers();
    let is_hosts_to_cuda = |attribute: PointerAttribute| {
        let mut kind = 0;
        // SAFETY: the attribute is an unsigned int. The call fails for memory that CUDA does not
        // know, and before CUDA has been started.
        unsafe { attribute(&mut kind, MEMORY_TYPE, address) != 0 || kind == HOST }
    };
    !has_unasked && cuda.map_or(!has_cuda, is_hosts_to_cuda)
}

/// A program may load a driver at any time, so this asks the loader whether anything is new.
fn drivers() -> Drivers {
    unsafe extern "C" fn count(
        object: *mut libc::dl_phdr_info,
        _: usize,
        loads: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes an object, and passes on the address of the number below.
        unsafe { loads.cast::<u64>().write((*object).dlpi_adds) };
        1
    }
    let mut loads = 0_u64;
    // SAFETY: the number outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(count), (&raw mut loads).cast()) };
    if KNOWN.get().loads != loads {
        KNOWN.set(search(loads));
    }
    KNOWN.get()
}

#[cold]
fn search(loads: u64) -> Drivers {
    unsafe extern "C" fn note(
        object: *mut libc::dl_phdr_info,
        _: usize,
        found: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes an object, and passes on the address of the record below.
        let (path, found) =
            unsafe { (CStr::from_ptr((*object).dlpi_name), &mut *found.cast::<Drivers>()) };
        let name = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        found.has_unasked |= UNASKED.iter().any(|driver| name.starts_with(driver.as_bytes()));
        found.has_cuda |= name.starts_with(b"libcuda.so");
        0
    }
    let mut found = Drivers { loads, ..Drivers::NONE };
    // SAFETY: the record outlives the call. The handle is never closed, so the function stays loaded,
    // and a null address makes `None`.
    unsafe {
        libc::dl_iterate_phdr(Some(note), (&raw mut found).cast());
        let open = || libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if let Some(cuda) = found.has_cuda.then(open).filter(|handle| !handle.is_null()) {
            let function = libc::dlsym(cuda, c"cuPointerGetAttribute".as_ptr());
            found.cuda = mem::transmute::<*mut c_void, Option<PointerAttribute>>(function);
        }
    }
    found
}
