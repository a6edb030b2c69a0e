//! The communicators on which MPI does the step between nodes, and the calls that go by them.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mpi_sys::{self as ffi, MPI_Comm, MPI_Datatype, MPI_Op};
use rankplan_runtime::{Communicator, Lane, Op};

use crate::abi::{self, HANDLES, Owned, Result, check, output};
use crate::fault::abort;
use crate::world::World;

static HAS_DUPLICATED_LAZILY: AtomicBool = AtomicBool::new(false);

/// The program has called `MPI_Comm_idup`. Nothing tells when that is over.
pub fn note_lazy_duplicate() {
    HAS_DUPLICATED_LAZILY.store(true, Relaxed);
}

/// Whether the program may be making a communicator now. MPI would have that and ours wait for each other.
pub fn may_collide(world: &World) -> bool {
    world.has_concurrent_calls || HAS_DUPLICATED_LAZILY.load(Relaxed)
}

/// This rank's lane. It is null on a rank that is in none.
pub struct MpiLane(MPI_Comm);

impl MpiLane {
    /// All ranks of `comm` call this, none of which [may collide](may_collide). Either all get
    /// something, or MPI has no communicator to spare.
    pub fn open(comm: MPI_Comm, runtime: &Communicator) -> Result<Option<Self>> {
        // SAFETY: the communicator is the caller's, and no other thread is using its handler.
        let lane = unsafe {
            let seat = runtime.lane_seat().map(|it| (it.lane as c_int, it.node as c_int));
            let (colour, key) = seat.unwrap_or((ffi::RSMPI_UNDEFINED, 0));
            let mut handler = output(|it| ffi::PMPI_Comm_get_errhandler(comm, it))?;
            check(ffi::PMPI_Comm_set_errhandler(comm, ffi::RSMPI_ERRORS_RETURN))?;
            let lane = Owned::split(comm, colour, key);
            check(ffi::PMPI_Comm_set_errhandler(comm, handler))?;
            check(ffi::PMPI_Errhandler_free(&mut handler))?;
            lane
        };
        let [failures] = abi::poll(comm, [lane.is_err()])?;
        let lane = lane.ok().filter(|_| failures == 0).map(|lane| Self(lane.release()));
        // Open MPI may make more communicators in the first collective, which is safe only now.
        if let Some(lane) = lane.as_ref().filter(|_| runtime.lane_seat().is_some()) {
            lane.allreduce(&mut [0_i32], Op::Sum);
        }
        Ok(lane)
    }
}

impl Drop for MpiLane {
    fn drop(&mut self) {
        // SAFETY: the call is allowed at any time.
        if matches!(unsafe { output(|it| ffi::PMPI_Finalized(it)) }, Ok(0)) {
            drop(Owned(self.0));
        }
    }
}

/// A number that MPI has a datatype for.
pub trait Typed {
    fn datatype() -> MPI_Datatype;
}

macro_rules! typed {
    ($($T:ty: $datatype:ident),+) => {$(
        impl Typed for $T {
            fn datatype() -> MPI_Datatype {
                // SAFETY: it is a constant.
                unsafe { ffi::$datatype }
            }
        }
    )+};
}

typed!(u8: RSMPI_UINT8_T, u16: RSMPI_UINT16_T, u32: RSMPI_UINT32_T, u64: RSMPI_UINT64_T);
typed!(i8: RSMPI_INT8_T, i16: RSMPI_INT16_T, i32: RSMPI_INT32_T, i64: RSMPI_INT64_T);
typed!(f32: RSMPI_FLOAT, f64: RSMPI_DOUBLE);

fn handle(op: Op) -> MPI_Op {
    // SAFETY: they are constants.
    unsafe {
        match op {
            Op::Sum => ffi::RSMPI_SUM,
            Op::Product => ffi::RSMPI_PROD,
            Op::Min => ffi::RSMPI_MIN,
            Op::Max => ffi::RSMPI_MAX,
        }
    }
}

/// A slice is a few MiB at most.
fn describe<T: Typed>(values: &mut [T]) -> (*mut c_void, c_int, MPI_Datatype) {
    (values.as_mut_ptr().cast(), values.len() as c_int, T::datatype())
}

/// The rank's neighbours would wait for one that returned an error.
fn insist(code: c_int) {
    if check(code).is_err() {
        abort(&format!(
            "MPI failed with the error code {code} between nodes; do all ranks make the same collective with the same count?"
        ));
    }
}

impl<T: Typed + Copy> Lane<T> for MpiLane {
    fn allreduce(&self, values: &mut [T], op: Op) {
        let (data, count, datatype) = describe(values);
        // SAFETY: the communicator is ours, and the buffer is as described.
        insist(unsafe {
            ffi::PMPI_Allreduce(HANDLES.in_place, data, count, datatype, handle(op), self.0)
        });
    }

    fn reduce(&self, values: &mut [T], op: Op, root: usize) {
        // MPICH 4.0 crashes in place unless the root is 0.
        // SAFETY: the communicator is ours, and both buffers are as described.
        insist(unsafe {
            let is_root =
                output(|it| ffi::PMPI_Comm_rank(self.0, it)).is_ok_and(|it| it == root as c_int);
            let copy = is_root.then(|| values.to_vec());
            let (data, count, datatype) = describe(values);
            let (from, to) = copy
                .as_ref()
                .map_or((data.cast_const(), std::ptr::null_mut()), |it| (it.as_ptr().cast(), data));
            ffi::PMPI_Reduce(from, to, count, datatype, handle(op), root as c_int, self.0)
        });
    }

    fn broadcast(&self, values: &mut [T], root: usize) {
        let (data, count, datatype) = describe(values);
        // SAFETY: the communicator is ours, and the buffer is as described.
        insist(unsafe { ffi::PMPI_Bcast(data, count, datatype, root as c_int, self.0) });
    }
}
