//! The C binding, which C++, Python and MPICH's Fortran call too.

use std::ffi::{c_int, c_void};

use mpi_sys::{MPI_Comm, MPI_Datatype, MPI_Info, MPI_Op, MPI_Request};
use rankplan_runtime::Collective;

use crate::abi::{SUCCESS, code_of};
use crate::call::{Buffer, Call};
use crate::fault::guarded;
use crate::report::{self, Counted};
use crate::split::Split;
use crate::{buffered, init, intercept, registry, traffic, world};

type Address = *mut c_void;

/// A collective and its large-count form, which may meet each other in one call.
macro_rules! collective {
    ($name:literal $arguments:tt => $call:expr) => {
        collective!(@one $name, c_int, $arguments => $call);
        collective!(@one concat!($name, "_c"), i64, $arguments => $call);
    };
    (@one $name:expr, $Count:ty, ($($argument:ident: $Type:ty),+) => $call:expr) => {
        const _: () = {
            #[allow(dead_code, reason = "a barrier has no count")]
            type Count = $Count;
            #[unsafe(export_name = concat!("rankplan_", $name))]
            unsafe extern "C-unwind" fn entry(
                $($argument: $Type,)+
                next: unsafe extern "C-unwind" fn($($Type),+) -> c_int,
            ) -> c_int {
                // SAFETY: the arguments go on as they came.
                intercept::collective(&$call, || unsafe { next($($argument),+) })
            }
        };
    };
}

macro_rules! reduction {
    ($name:literal, $collective:ident, $root:expr $(, $root_argument:ident)?) => {
        collective!($name (
            from: Address, to: Address, count: Count, datatype: MPI_Datatype, op: MPI_Op,
            $($root_argument: c_int,)? comm: MPI_Comm
        ) => Call::reducing(Collective::$collective, from, Buffer::new(to, count, datatype), op, $root, comm));
    };
}

macro_rules! movement {
    ($name:literal, $collective:ident, $root:expr $(, $root_argument:ident)?) => {
        collective!($name (
            from: Address, sent: Count, sent_type: MPI_Datatype,
            to: Address, received: Count, received_type: MPI_Datatype,
            $($root_argument: c_int,)? comm: MPI_Comm
        ) => {
            let (send, receive) = (Buffer::new(from, sent, sent_type), Buffer::new(to, received, received_type));
            Call::moving(Collective::$collective, send, receive, $root, comm)
        });
    };
}

collective!(@one "MPI_Barrier", c_int, (comm: MPI_Comm) => Call::barrier(comm));
collective!("MPI_Bcast" (
    data: Address, count: Count, datatype: MPI_Datatype, root: c_int, comm: MPI_Comm
) => {
    let data = Buffer::new(data, count, datatype);
    Call::moving(Collective::Broadcast, data, data, root, comm)
});
reduction!("MPI_Reduce", Reduce, root, root);
reduction!("MPI_Allreduce", Allreduce, 0);
reduction!("MPI_Reduce_scatter_block", ReduceScatter, 0);
movement!("MPI_Gather", Gather, root, root);
movement!("MPI_Scatter", Scatter, root, root);
movement!("MPI_Allgather", Allgather, 0);
movement!("MPI_Alltoall", Alltoall, 0);

#[unsafe(export_name = "rankplan_MPI_Comm_split_type")]
unsafe extern "C-unwind" fn split_type(
    comm: MPI_Comm,
    split_type: c_int,
    key: c_int,
    info: MPI_Info,
    result: *mut MPI_Comm,
    next: unsafe extern "C-unwind" fn(MPI_Comm, c_int, c_int, MPI_Info, *mut MPI_Comm) -> c_int,
) -> c_int {
    let correct = || Split { comm, split_type, key, info }.correct().transpose();
    // SAFETY: the result has its place if its address is not null, which MPI is left to refuse.
    let split = || unsafe {
        match if result.is_null() { None } else { guarded(correct) } {
            Some(corrected) => code_of(corrected.map(|part| result.write(part))),
            None => next(comm, split_type, key, info, result),
        }
    };
    report::count(Counted::Comm_split_type, split, |_| None)
}

#[unsafe(export_name = "rankplan_MPI_Comm_free")]
unsafe extern "C-unwind" fn free(
    comm: *mut MPI_Comm,
    next: unsafe extern "C-unwind" fn(*mut MPI_Comm) -> c_int,
) -> c_int {
    // Another thread may get the handle before the call returns, and a callback may use it until then.
    traffic::forget_peers();
    // SAFETY: the argument goes on as it came. MPI is left to refuse a null address.
    let code =
        unsafe { if comm.is_null() { next(comm) } else { registry::free(*comm, || next(comm)) } };
    traffic::forget_peers();
    code
}

#[unsafe(export_name = "rankplan_MPI_Request_free")]
unsafe extern "C-unwind" fn free_request(
    request: *mut MPI_Request,
    next: unsafe extern "C-unwind" fn(*mut MPI_Request) -> c_int,
) -> c_int {
    // SAFETY: the argument goes on as it came. MPI is left to refuse a null address.
    unsafe {
        if let Some(&request) = request.as_ref() {
            guarded(|| traffic::forget_request(request));
        }
        next(request)
    }
}

#[unsafe(export_name = "rankplan_MPI_Buffer_detach")]
unsafe extern "C-unwind" fn detach(
    buffer: Address,
    size: Address,
    next: unsafe extern "C-unwind" fn(Address, Address) -> c_int,
) -> c_int {
    // SAFETY: the arguments go on as they came.
    on_success(unsafe { next(buffer, size) }, buffered::note_detached)
}

#[unsafe(export_name = "rankplan_MPI_Init")]
unsafe extern "C-unwind" fn init(
    count: Address,
    arguments: Address,
    next: unsafe extern "C-unwind" fn(Address, Address) -> c_int,
) -> c_int {
    // SAFETY: the arguments go on as they came.
    on_success(unsafe { next(count, arguments) }, init::begin)
}

#[unsafe(export_name = "rankplan_MPI_Init_thread")]
unsafe extern "C-unwind" fn init_thread(
    count: Address,
    arguments: Address,
    required: c_int,
    provided: Address,
    next: unsafe extern "C-unwind" fn(Address, Address, c_int, Address) -> c_int,
) -> c_int {
    // SAFETY: the arguments go on as they came.
    on_success(unsafe { next(count, arguments, required, provided) }, init::begin)
}

#[unsafe(export_name = "rankplan_MPI_Finalize")]
unsafe extern "C-unwind" fn finalize(
    _: usize,
    next: unsafe extern "C-unwind" fn() -> c_int,
) -> c_int {
    // SAFETY: the program has called it.
    on_success(unsafe { next() }, world::end)
}

fn on_success(code: c_int, work: fn()) -> c_int {
    if code == SUCCESS {
        guarded(work);
    }
    code
}
