//! What the library sets up in `MPI_Init`.
//!
//! That is the one moment at which it can make a communicator. Later, the program may be making one
//! too, in another thread or with `MPI_Comm_idup`, and MPI would have each wait for the other.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mpi_sys::{self as ffi, MPI_Comm};

use crate::abi::{self, Owned, Result, check, output};
use crate::group::Group;
use crate::intercept::{abort, guarded};
use crate::members::Members;
use crate::report;
use crate::settings::{SETTINGS, Take};

static WORLD: OnceLock<World> = OnceLock::new();
static HAS_ENDED: AtomicBool = AtomicBool::new(false);

pub struct World {
    /// A copy of `MPI_COMM_WORLD` for all the library's messages. Its errors return.
    pub channel: MPI_Comm,
    pub everyone: Members,
    /// The ranks of this node.
    pub neighbours: Members,
    /// The first of them, as a rank of the world.
    pub host: c_int,
    /// That of `MPI_COMM_WORLD`, which is never freed.
    pub group: Group,
}

// SAFETY: the handles belong to the process, and a group is used by one thread at a time.
unsafe impl Send for World {}
// SAFETY: as above.
unsafe impl Sync for World {}

/// Nothing outside `MPI_Init` and `MPI_Finalize`. The callbacks that the latter runs are inside:
/// their collectives may meet those of a rank that has not yet come so far.
#[inline(always)]
pub fn get() -> Option<&'static World> {
    WORLD.get().filter(|_| !HAS_ENDED.load(Relaxed))
}

/// MPI has just started. One start may pass through several entry points.
pub fn begin() {
    if WORLD.get().is_some() {
        return;
    }
    let begun = World::new().and_then(|world| WORLD.get_or_init(|| world).prepare());
    begun.unwrap_or_else(|_| abort("MPI failed while the library was starting"));
}

pub fn end() {
    HAS_ENDED.store(true, Relaxed);
}

impl World {
    fn new() -> Result<Self> {
        // SAFETY: MPI is running, and the handles are its constants or ours.
        unsafe {
            let world = ffi::RSMPI_COMM_WORLD;
            let channel = output(|it| ffi::PMPI_Comm_dup(world, it))?;
            check(ffi::PMPI_Comm_set_errhandler(channel, ffi::RSMPI_ERRORS_RETURN))?;
            let (shared, no_info) = (ffi::RSMPI_COMM_TYPE_SHARED, ffi::RSMPI_INFO_NULL);
            let node = output(|it| ffi::PMPI_Comm_split_type(channel, shared, 0, no_info, it));
            let (everyone, neighbours) = (Members::of(world)?, Members::of(Owned(node?).0)?);
            let host = neighbours.first_in(&everyone)?;
            let group = Group::new(world, &everyone, &neighbours)?;
            Ok(Self { channel, everyone, neighbours, host, group })
        }
    }

    fn prepare(&self) -> Result<()> {
        if SETTINGS.reports {
            report_last()?;
        }
        // A rooted call cannot start the runtime, and a program may have no others.
        if SETTINGS.take == Take::Faster && self.group.is_on_one_node && self.group.size > 1 {
            self.group.runtime(0)?;
        }
        Ok(())
    }
}

/// The report waits for all ranks, so it must follow every callback of the program. `MPI_Finalize`
/// deletes the oldest attribute last: in Open MPI that of `MPI_COMM_SELF`, while MPICH still works
/// for those of `MPI_COMM_WORLD`.
fn report_last() -> Result<()> {
    unsafe extern "C" fn finish(_: MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
        guarded(|| get().map(|world| report::finish(world.channel)));
        abi::SUCCESS
    }
    // SAFETY: MPI is running, and the value is not used.
    unsafe {
        let comm = if cfg!(open_mpi) { ffi::RSMPI_COMM_SELF } else { ffi::RSMPI_COMM_WORLD };
        check(ffi::PMPI_Comm_set_attr(comm, abi::attribute_key(finish)?, ptr::null_mut()))
    }
}
