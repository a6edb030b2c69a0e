//! What a rank really got: its CPUs, and the library's own splits.

use std::ffi::{CStr, c_int};
use std::mem::MaybeUninit;

use mpi::ffi;
use mpi::raw::{AsRaw, FromRaw};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Group};
use rankplan::internal::affinity;
use rankplan_model::cpuset::{CpuSet, RankSet};
use rankplan_model::level::Level;
use rankplan_model::release::{Library, Mpi};
use serde::{Deserialize, Serialize};

pub const LEVELS: [Level; 2] = [Level::L3, Level::Numa];

#[derive(Serialize, Deserialize)]
pub struct Observation {
    pub cpus: CpuSet,
    /// For each of [`LEVELS`], the members; none for `MPI_COMM_NULL`.
    pub splits: Vec<Option<RankSet>>,
}

/// The library that this program is linked with.
pub fn library() -> Mpi {
    let text = mpi::environment::library_version().unwrap_or_default();
    let marks =
        [("Open MPI", Library::OpenMpi), ("Intel", Library::Intel), ("CRAY", Library::Cray)];
    let library = marks
        .iter()
        .find(|(mark, _)| text.contains(mark))
        .map_or(Library::Mpich, |&(_, library)| library);
    let version = text.split_whitespace().find_map(|word| word.parse().ok());
    version.map_or(Mpi::newest(library), |version| Mpi { library, version })
}

pub fn this_rank(world: &SimpleCommunicator) -> Observation {
    let members = |level| {
        let own = split_type(world, level)?;
        let ranks =
            own.group().translate_ranks(&(0..own.size()).collect::<Vec<_>>(), &world.group());
        Some(ranks.into_iter().flatten().map(|rank| rank as u32).collect())
    };
    Observation {
        cpus: affinity().expect("a process can read its own affinity"),
        splits: LEVELS.map(members).into(),
    }
}

/// The constants are in only one family's header each, so they are written out: Open MPI's
/// `OMPI_COMM_TYPE_L3CACHE` and `_NUMA`, and MPICH's `MPI_COMM_TYPE_HW_GUIDED`.
fn request(level: Level) -> (c_int, &'static CStr) {
    match (library().is_open_mpi(), level) {
        (true, Level::L3) => (5, c"l3cache"),
        (true, _) => (7, c"numanode"),
        (false, Level::L3) => (2, c"l3cache"),
        (false, _) => (2, c"numanode"),
    }
}

/// With key 0 the call returns even where the communicators overlap. Nothing is sent on them.
fn split_type(world: &SimpleCommunicator, level: Level) -> Option<SimpleCommunicator> {
    let (kind, resource) = request(level);
    let (mut info, mut result) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: MPI is initialised, each handle is written by one call before the next reads it,
    // errors abort the job, and the new communicator has no other owner.
    unsafe {
        ffi::MPI_Info_create(info.as_mut_ptr());
        ffi::MPI_Info_set(info.assume_init(), c"mpi_hw_resource_type".as_ptr(), resource.as_ptr());
        ffi::MPI_Comm_split_type(world.as_raw(), kind, 0, info.assume_init(), result.as_mut_ptr());
        ffi::MPI_Info_free(info.as_mut_ptr());
        let result = result.assume_init();
        (result != ffi::RSMPI_COMM_NULL).then(|| SimpleCommunicator::from_raw(result))
    }
}
