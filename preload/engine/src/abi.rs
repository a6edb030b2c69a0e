//! MPI's constants, and its way of returning values and errors.

use std::ffi::{c_int, c_void};
use std::mem::{self, MaybeUninit};
use std::{ptr, slice};

use mpi_sys::{self as ffi, MPI_Comm, MPI_Datatype};
use rankplan_runtime::never_copy;

pub const SUCCESS: c_int = 0;

/// An error code, for which MPI has called the handler of the communicator.
#[derive(Clone, Copy, Debug)]
pub struct Failure(pub c_int);

pub type Result<T, E = Failure> = std::result::Result<T, E>;

pub fn check(code: c_int) -> Result<()> {
    if code == SUCCESS { Ok(()) } else { Err(Failure(code)) }
}

pub fn code_of(result: Result<()>) -> c_int {
    result.err().map_or(SUCCESS, |Failure(code)| code)
}

/// What an MPI function returns through one of its arguments.
///
/// # Safety
///
/// `call` must write the value if it succeeds.
pub unsafe fn output<T>(call: impl FnOnce(*mut T) -> c_int) -> Result<T> {
    let mut value = MaybeUninit::uninit();
    // SAFETY: the caller vouches that it was written.
    check(call(value.as_mut_ptr())).map(|()| unsafe { value.assume_init() })
}

/// Whether a handle names nothing. Open MPI makes zero of a Fortran handle that is not valid.
pub fn is_null<Handle: PartialEq>(handle: Handle, null: Handle) -> bool {
    // SAFETY: a handle is an integer or a raw pointer.
    handle == null || handle == unsafe { mem::zeroed() }
}

pub type DeleteCallback = unsafe extern "C" fn(MPI_Comm, c_int, *mut c_void, *mut c_void) -> c_int;

/// The key of an attribute that duplicates of a communicator do not get. MPI must be running.
pub fn attribute_key(delete: DeleteCallback) -> Result<c_int> {
    let (copy, nothing) = (Some(never_copy as _), ptr::null_mut());
    // SAFETY: the callbacks have MPI's types, and need no state.
    unsafe { output(|it| ffi::PMPI_Comm_create_keyval(copy, Some(delete), it, nothing)) }
}

/// A communicator that is freed with this value.
pub struct Owned(pub MPI_Comm);

impl Owned {
    /// Unlike a duplicate, a split runs none of the program's callbacks that copy attributes.
    pub fn split(comm: MPI_Comm, colour: c_int, key: c_int) -> Result<Self> {
        // SAFETY: the communicator is the caller's or one of ours.
        unsafe { output(|it| ffi::PMPI_Comm_split(comm, colour, key, it)) }.map(Self)
    }

    pub fn release(self) -> MPI_Comm {
        mem::ManuallyDrop::new(self).0
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: nobody else has the handle.
        unsafe {
            if self.0 != ffi::RSMPI_COMM_NULL {
                ffi::PMPI_Comm_free(&mut self.0);
            }
        }
    }
}

/// A datatype that is freed with this value.
pub struct OwnedType(pub MPI_Datatype);

impl OwnedType {
    /// # Safety
    ///
    /// `create` must write the handle of a new datatype if it succeeds.
    pub unsafe fn committed(create: impl FnOnce(*mut MPI_Datatype) -> c_int) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        unsafe {
            let mut datatype = Self(output(create)?);
            check(ffi::PMPI_Type_commit(&mut datatype.0)).map(|()| datatype)
        }
    }
}

impl Drop for OwnedType {
    fn drop(&mut self) {
        // SAFETY: nobody else has the handle.
        unsafe { ffi::PMPI_Type_free(&mut self.0) };
    }
}

/// The numbers of all ranks, reduced. Open MPI's may first make communicators, so this is only for a
/// call in which it would do that anyway.
///
/// The library starts no nonblocking collective. Open MPI's would be mixed up with the rounds of a
/// pending `MPI_Comm_idup`, and Intel MPI's keep a rank from running its delete callbacks.
pub fn combine<const N: usize>(comm: MPI_Comm, own: [i64; N], op: ffi::MPI_Op) -> Result<[i64; N]> {
    let mut all = [0; N];
    let (from, to, count) = (own.as_ptr().cast(), all.as_mut_ptr().cast(), N as c_int);
    // SAFETY: both buffers hold `N` numbers.
    check(unsafe { ffi::PMPI_Allreduce(from, to, count, ffi::RSMPI_INT64_T, op, comm) })?;
    Ok(all)
}

/// The pair of each of `ranks` ranks. Open MPI makes no communicator for an all-to-all.
pub fn exchange(comm: MPI_Comm, ranks: usize, own: [c_int; 2]) -> Result<Vec<[c_int; 2]>> {
    let (copies, mut all) = (vec![own; ranks], vec![[0; 2]; ranks]);
    let (from, to) = (copies.as_ptr().cast(), all.as_mut_ptr().cast());
    // SAFETY: both buffers hold a pair for each rank.
    check(unsafe {
        let int = ffi::RSMPI_INT32_T;
        if cfg!(open_mpi) {
            ffi::PMPI_Alltoall(from, 2, int, to, 2, int, comm)
        } else {
            ffi::PMPI_Allgather(from, 2, int, to, 2, int, comm)
        }
    })?;
    Ok(all)
}

/// The sums of all ranks' votes, where [`combine`] may be used.
pub fn poll<const N: usize>(comm: MPI_Comm, votes: [bool; N]) -> Result<[c_int; N]> {
    // SAFETY: it is a constant.
    let sums = combine(comm, votes.map(i64::from), unsafe { ffi::RSMPI_SUM })?;
    Ok(sums.map(|sum| sum as c_int))
}

/// Hands an error of ours to the handler that the program has chosen.
pub fn raise(comm: MPI_Comm, failure: Failure) -> Failure {
    // SAFETY: the communicator is the caller's.
    unsafe { ffi::PMPI_Comm_call_errhandler(comm, failure.0) };
    failure
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
#[allow(dead_code, reason = "handles.c makes the values")]
pub enum Kind {
    Signed,
    Unsigned,
    Real,
    Complex,
    Other,
}

#[repr(C)]
pub struct Predefined {
    pub handle: MPI_Datatype,
    pub kind: Kind,
}

#[repr(C)]
pub struct Handles {
    predefined: *const Predefined,
    predefined_count: usize,
    pub in_place: *mut c_void,
    pub byte: MPI_Datatype,
    pub no_op: ffi::MPI_Op,
    pub no_memory: c_int,
}

unsafe extern "C" {
    #[link_name = "rankplan_handles"]
    pub safe static HANDLES: Handles;
}

pub fn predefined() -> &'static [Predefined] {
    // SAFETY: handles.c gives the address and the length of a constant array.
    unsafe { slice::from_raw_parts(HANDLES.predefined, HANDLES.predefined_count) }
}
