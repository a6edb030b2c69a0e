//! The library's own communicator and its picture of the job, which it makes in `MPI_Init`.
//!
//! That is the one moment at which it can always make a communicator. Later, the program may be making one
//! too, in another thread or with `MPI_Comm_idup`, and MPI would have each wait for the other.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mpi_sys::{self as ffi, MPI_Comm};

use crate::abi::{Owned, Result, check, output};
use crate::members::Members;

static WORLD: OnceLock<World> = OnceLock::new();
static HAS_ENDED: AtomicBool = AtomicBool::new(false);

pub struct World {
    /// A copy of `MPI_COMM_WORLD` for all the library's messages. Its errors return.
    pub channel: MPI_Comm,
    /// This process, there.
    pub rank: c_int,
    /// Threads may be in MPI at the same time.
    pub has_concurrent_calls: bool,
    pub everyone: Members,
    /// The ranks of this node.
    pub neighbours: Members,
    /// The first of them, as a rank of the world.
    pub host: c_int,
}

// SAFETY: the handles belong to the process.
unsafe impl Send for World {}
// SAFETY: as above.
unsafe impl Sync for World {}

/// Nothing outside `MPI_Init` and `MPI_Finalize`. The callbacks that the latter runs are inside:
/// their collectives may meet those of a rank that has not yet come so far.
#[inline(always)]
pub fn get() -> Option<&'static World> {
    WORLD.get().filter(|_| !HAS_ENDED.load(Relaxed))
}

/// Nothing if there has been a world already: one start of MPI may pass through several entry points.
pub fn create() -> Result<Option<&'static World>> {
    if WORLD.get().is_some() {
        return Ok(None);
    }
    World::new().map(|world| Some(WORLD.get_or_init(|| world)))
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
            let host = neighbours.rank_among(0, &everyone)?.unwrap_or_default();
            let rank = output(|it| ffi::PMPI_Comm_rank(channel, it))?;
            let threads = output(|it| ffi::PMPI_Query_thread(it))?;
            let has_concurrent_calls = threads == ffi::RSMPI_THREAD_MULTIPLE;
            Ok(Self { channel, rank, has_concurrent_calls, everyone, neighbours, host })
        }
    }
}
