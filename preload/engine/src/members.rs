//! Which processes a communicator has. Nothing here sends a message.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem;

use mpi_sys::{self as ffi, MPI_Comm, MPI_Errhandler, MPI_Group, MPI_Info, MPI_Win};

use crate::abi::{Result, check, output};

/// One of MPI's groups, which is freed with this value.
pub struct Members(MPI_Group);

impl Members {
    pub fn of(comm: MPI_Comm) -> Result<Self> {
        // SAFETY: the communicator is the caller's or one of ours.
        unsafe { output(|it| ffi::PMPI_Comm_group(comm, it)) }.map(Self)
    }

    /// Those that the ranks in a call on `comm` stand for: the other side, if it has two.
    pub fn addressed_by(comm: MPI_Comm) -> Result<Self> {
        if !is_inter(comm)? {
            return Self::of(comm);
        }
        // SAFETY: the communicator is the caller's.
        unsafe { output(|it| ffi::PMPI_Comm_remote_group(comm, it)) }.map(Self)
    }

    pub fn of_window(window: MPI_Win) -> Result<Self> {
        // SAFETY: the window is the caller's.
        unsafe { output(|it| ffi::PMPI_Win_get_group(window, it)) }.map(Self)
    }

    pub fn size(&self) -> Result<c_int> {
        // SAFETY: the group is ours.
        unsafe { output(|it| ffi::PMPI_Group_size(self.0, it)) }
    }

    /// The rank that one of these has among `others`, if it is there.
    pub fn rank_among(&self, rank: c_int, others: &Self) -> Result<Option<c_int>> {
        if self.0 == others.0 {
            return Ok(Some(rank));
        }
        // SAFETY: the groups are ours, and both lists have one rank.
        unsafe {
            let found =
                output(|it| ffi::PMPI_Group_translate_ranks(self.0, 1, &rank, others.0, it));
            Ok(Some(found?).filter(|&found| found != ffi::RSMPI_UNDEFINED))
        }
    }

    pub fn are_among(&self, others: &Self) -> Result<bool> {
        let size = self.size()?;
        // Translating takes quadratic time in Open MPI, and a duplicate shares its parent's group.
        if self.0 == others.0 || size > others.size()? {
            return Ok(self.0 == others.0);
        }
        let (ranks, mut translated) = (Vec::from_iter(0..size), vec![0; size as usize]);
        let (from, to) = (ranks.as_ptr(), translated.as_mut_ptr());
        // SAFETY: the groups are ours, and both lists have `size` ranks.
        unsafe {
            check(ffi::PMPI_Group_translate_ranks(self.0, size, from, others.0, to))?;
            Ok(!translated.contains(&{ ffi::RSMPI_UNDEFINED }))
        }
    }
}

impl Drop for Members {
    fn drop(&mut self) {
        // SAFETY: nobody else has the handle.
        unsafe { ffi::PMPI_Group_free(&mut self.0) };
    }
}

/// Whether it is an intracommunicator whose ranks were all started together. Processes that were
/// spawned or connected to may lack the library. If there are any, each rank finds some that are not
/// of its own world.
pub fn is_within(comm: MPI_Comm, world: &Members) -> Result<bool> {
    Ok(!is_inter(comm)? && Members::of(comm)?.are_among(world)?)
}

pub fn is_inter(comm: MPI_Comm) -> Result<bool> {
    // SAFETY: the communicator is the caller's.
    Ok(unsafe { output(|it| ffi::PMPI_Comm_test_inter(comm, it)) }? != 0)
}

/// The size of [`Members::addressed_by`].
pub fn count_addressed(comm: MPI_Comm) -> Result<c_int> {
    let count = if is_inter(comm)? { ffi::PMPI_Comm_remote_size } else { ffi::PMPI_Comm_size };
    // SAFETY: the communicator is the caller's.
    unsafe { output(|it| count(comm, it)) }
}

/// Gives `work` the world, from a session of our own. The functions are looked up, because the build
/// for Open MPI 4, which lacks them, also serves Open MPI 5.
pub fn in_a_session<T>(work: impl FnOnce(&Members) -> T) -> Option<T> {
    /// Every handle of one family has the same size.
    type Session = MPI_Comm;
    type Begin = unsafe extern "C" fn(MPI_Info, MPI_Errhandler, *mut Session) -> c_int;
    type Named = unsafe extern "C" fn(Session, *const c_char, *mut MPI_Group) -> c_int;
    type End = unsafe extern "C" fn(*mut Session) -> c_int;
    // SAFETY: the standard gives the functions these types, and a null address makes `None`.
    unsafe {
        let find = |name: &CStr| libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        let begin = mem::transmute::<*mut c_void, Option<Begin>>(find(c"PMPI_Session_init"))?;
        let named = find(c"PMPI_Group_from_session_pset");
        let named = mem::transmute::<*mut c_void, Option<Named>>(named)?;
        let end = mem::transmute::<*mut c_void, Option<End>>(find(c"PMPI_Session_finalize"))?;
        let (no_info, returning) = (ffi::RSMPI_INFO_NULL, ffi::RSMPI_ERRORS_RETURN);
        let mut session = output(|it| begin(no_info, returning, it)).ok()?;
        let world = output(|it| named(session, c"mpi://WORLD".as_ptr(), it)).map(Members);
        let result = world.ok().map(|world| work(&world));
        end(&mut session);
        result
    }
}
