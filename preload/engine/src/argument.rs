//! An argument of a counted call, before its type is known.

use std::ffi::{c_int, c_void};
use std::{mem, ptr};

/// One register or stack slot. Beyond an `int`, its bits are arbitrary.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Argument(usize);

/// One of MPI's handles, which are all ints or all pointers.
///
/// # Safety
///
/// It must have no padding, and any bits must be a value.
pub unsafe trait Handle: Copy {
    /// A number that no other live handle of its type has.
    #[inline(always)]
    fn key(self) -> usize {
        // SAFETY: the sizes are equal, and there is no padding.
        unsafe {
            match size_of::<Self>() {
                4 => mem::transmute_copy::<Self, u32>(&self) as usize,
                _ => mem::transmute_copy(&self),
            }
        }
    }
}

macro_rules! handles {
    ($($Type:ident),+) => {
        // SAFETY: it wraps an int or a pointer.
        $(unsafe impl Handle for mpi_sys::$Type {})+
    };
}

handles!(MPI_Comm, MPI_Datatype, MPI_Op, MPI_Request, MPI_Win);

impl Argument {
    #[inline(always)]
    pub fn int(self) -> c_int {
        self.0 as c_int
    }

    /// An `MPI_Count` in a large-count form, and otherwise an `int`.
    #[inline(always)]
    pub fn count(self, is_large: bool) -> i64 {
        if is_large { self.0 as i64 } else { self.int().into() }
    }

    #[inline(always)]
    pub fn handle<H: Handle>(self) -> H {
        // SAFETY: the sizes are equal, and any bits are a handle.
        unsafe {
            match size_of::<H>() {
                4 => mem::transmute_copy(&self.int()),
                _ => mem::transmute_copy(&self.0),
            }
        }
    }

    pub fn address(self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0)
    }

    /// # Safety
    ///
    /// The argument must be an array of `T` that has this index.
    #[inline(always)]
    pub unsafe fn item<T>(self, index: usize) -> T {
        // SAFETY: the caller vouches for it.
        unsafe { self.address().cast::<T>().add(index).read() }
    }
}
