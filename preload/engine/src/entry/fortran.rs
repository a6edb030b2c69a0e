//! The Fortran bindings, where they call `PMPI_` functions and so would go round the C entry points.
//!
//! `mpif.h`, `mpi` and `mpi_f08` all pass the address of each argument, and a handle is one integer in
//! all three. Only `mpi_f08` lets the error code be left out.

use std::ffi::c_int;

use mpi_sys as ffi;

use crate::abi::{Owned, code_of};
use crate::call::Call;
use crate::fault::guarded;
use crate::intercept;
use crate::report::{self, Counted};
use crate::split::Split;

type Integer = *mut c_int;

/// # Safety
///
/// `error` must be null or the caller's argument.
unsafe fn finish(error: Integer, code: c_int) {
    // SAFETY: the caller vouches for it.
    if let Some(error) = unsafe { error.as_mut() } {
        *error = code;
    }
}

// MPICH's barrier and split reach the C entry points from some bindings and not from others. Calling
// `PMPI_` here makes sure that no call is seen twice.

#[unsafe(export_name = "rankplan_mpi_barrier")]
unsafe extern "C-unwind" fn barrier(comm: Integer, error: Integer) {
    // SAFETY: the arguments are the caller's.
    unsafe {
        let comm = ffi::RSMPI_Comm_f2c(*comm);
        finish(error, intercept::collective(&Call::barrier(comm), || ffi::PMPI_Barrier(comm)));
    }
}

#[unsafe(export_name = "rankplan_mpi_comm_split_type")]
unsafe extern "C-unwind" fn split_type(
    comm: Integer,
    split_type: Integer,
    key: Integer,
    info: Integer,
    result: Integer,
    error: Integer,
) {
    // SAFETY: the arguments are the caller's.
    unsafe {
        let (comm, info) = (ffi::RSMPI_Comm_f2c(*comm), ffi::RSMPI_Info_f2c(*info));
        let split = Split { comm, split_type: *split_type, key: *key, info };
        let make = || {
            let corrected = guarded(|| split.correct()).transpose();
            let part = corrected.unwrap_or_else(|| split.natively().map(Owned::release));
            code_of(part.map(|part| *result = ffi::RSMPI_Comm_c2f(part)))
        };
        finish(error, report::count(Counted::Comm_split_type, make, |_| None));
    }
}

/// MPICH's bindings for calls with buffers all reach the C entry points.
#[cfg(open_mpi)]
mod buffers {
    use std::ffi::{CString, c_void};
    use std::ptr;
    use std::sync::LazyLock;

    use rankplan_runtime::Collective;

    use super::*;
    use crate::abi::{HANDLES, SUCCESS};
    use crate::call::Buffer;

    type Address = *mut c_void;

    /// The addresses of a common block, under each name that a compiler may give it.
    fn common_block(name: &str) -> [usize; 4] {
        [format!("{name}_"), format!("{name}__"), name.to_owned(), name.to_uppercase()].map(
            |name| {
                let name = CString::new(name).unwrap_or_default();
                // SAFETY: the name is a C string.
                unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.addr()
            },
        )
    }

    fn in_c(address: Address) -> Address {
        static SENTINELS: LazyLock<[[usize; 4]; 2]> =
            LazyLock::new(|| ["mpi_fortran_in_place", "mpi_fortran_bottom"].map(common_block));
        match SENTINELS.map(|names| !address.is_null() && names.contains(&address.addr())) {
            [true, _] => HANDLES.in_place,
            [_, true] => ptr::null_mut(),
            _ => address,
        }
    }

    /// # Safety
    ///
    /// The arguments must be the caller's.
    unsafe fn buffer(address: Address, count: Integer, datatype: Integer) -> Buffer {
        // SAFETY: the caller vouches for them.
        unsafe { Buffer::new(in_c(address), *count, ffi::RSMPI_Type_f2c(*datatype)) }
    }

    macro_rules! collective {
        ($name:literal ($($argument:ident: $Type:ty),+) => $call:expr) => {
            const _: () = {
                #[unsafe(export_name = concat!("rankplan_", $name))]
                unsafe extern "C-unwind" fn entry(
                    $($argument: $Type,)+
                    error: Integer,
                    next: unsafe extern "C-unwind" fn($($Type,)+ Integer),
                ) {
                    // SAFETY: the arguments are the caller's, and go on as they came.
                    unsafe {
                        let native = || {
                            let mut code = SUCCESS;
                            next($($argument,)+ &mut code);
                            code
                        };
                        finish(error, intercept::collective(&$call, native));
                    }
                }
            };
        };
    }

    macro_rules! reduction {
        ($name:literal, $collective:ident, $root:expr $(, $root_argument:ident)?) => {
            collective!($name (
                from: Address, to: Address, count: Integer, datatype: Integer, op: Integer,
                $($root_argument: Integer,)? comm: Integer
            ) => {
                let (op, comm) = (ffi::RSMPI_Op_f2c(*op), ffi::RSMPI_Comm_f2c(*comm));
                Call::reducing(Collective::$collective, in_c(from), buffer(to, count, datatype), op, $root, comm)
            });
        };
    }

    macro_rules! movement {
        ($name:literal, $collective:ident, $root:expr $(, $root_argument:ident)?) => {
            collective!($name (
                from: Address, sent: Integer, sent_type: Integer,
                to: Address, received: Integer, received_type: Integer,
                $($root_argument: Integer,)? comm: Integer
            ) => {
                let (send, receive) = (buffer(from, sent, sent_type), buffer(to, received, received_type));
                Call::moving(Collective::$collective, send, receive, $root, ffi::RSMPI_Comm_f2c(*comm))
            });
        };
    }

    collective!("mpi_bcast" (
        data: Address, count: Integer, datatype: Integer, root: Integer, comm: Integer
    ) => {
        let data = buffer(data, count, datatype);
        Call::moving(Collective::Broadcast, data, data, *root, ffi::RSMPI_Comm_f2c(*comm))
    });
    reduction!("mpi_reduce", Reduce, *root, root);
    reduction!("mpi_allreduce", Allreduce, 0);
    reduction!("mpi_reduce_scatter_block", ReduceScatter, 0);
    movement!("mpi_gather", Gather, *root, root);
    movement!("mpi_scatter", Scatter, *root, root);
    movement!("mpi_allgather", Allgather, 0);
    movement!("mpi_alltoall", Alltoall, 0);
}
