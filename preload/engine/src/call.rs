//! A collective as the program called it, in any language.

use std::ffi::{c_int, c_void};

use mpi_sys::{self as ffi, MPI_Comm, MPI_Datatype, MPI_Op};
use rankplan_runtime::{Collective, Op};

use crate::abi::HANDLES;
use crate::datatype::{Datatype, Number};

/// Three arguments of a call, which may be ones that MPI ignores on this rank.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub address: *mut c_void,
    pub count: i64,
    pub datatype: MPI_Datatype,
}

/// A buffer whose count and datatype are valid.
#[derive(Clone, Copy)]
pub struct Message {
    pub address: *mut c_void,
    pub count: usize,
    pub datatype: Datatype,
    pub bytes: usize,
}

pub struct Call {
    pub collective: Collective,
    /// A broadcast has its one buffer as both.
    pub send: Buffer,
    pub receive: Buffer,
    pub op: Option<MPI_Op>,
    /// 0 where the collective has none.
    pub root: c_int,
    pub comm: MPI_Comm,
}

impl Buffer {
    pub fn new(address: *mut c_void, count: impl Into<i64>, datatype: MPI_Datatype) -> Self {
        Self { address, count: count.into(), datatype }
    }

    pub fn is_in_place(self) -> bool {
        self.address == HANDLES.in_place
    }

    /// Nothing if MPI would refuse the count or the datatype.
    #[inline(always)]
    pub fn message(self) -> Option<Message> {
        let (count, datatype) = (self.count.try_into().ok()?, Datatype::of(self.datatype)?);
        let bytes = datatype.size.checked_mul(count)?;
        Some(Message { address: self.address, count, datatype, bytes })
    }
}

impl Call {
    pub fn barrier(comm: MPI_Comm) -> Self {
        let nothing = Buffer::new(std::ptr::null_mut(), 0, HANDLES.byte);
        Self::moving(Collective::Barrier, nothing, nothing, 0, comm)
    }

    pub fn moving(
        collective: Collective,
        send: Buffer,
        receive: Buffer,
        root: c_int,
        comm: MPI_Comm,
    ) -> Self {
        Self { collective, send, receive, op: None, root, comm }
    }

    pub fn reducing(
        collective: Collective,
        from: *mut c_void,
        receive: Buffer,
        op: MPI_Op,
        root: c_int,
        comm: MPI_Comm,
    ) -> Self {
        let send = Buffer { address: from, ..receive };
        Self { collective, send, receive, op: Some(op), root, comm }
    }

    /// The arguments that describe one rank's part and that this rank must give. The standard makes
    /// its size in bytes equal on all ranks, but not its count or its datatype.
    #[inline(always)]
    pub fn part(&self, rank: usize) -> Buffer {
        match (self.collective, rank == self.root as usize) {
            (Collective::Gather, false) | (Collective::Scatter, true) => self.send,
            _ => self.receive,
        }
    }

    #[inline(always)]
    pub fn is_rooted(&self) -> bool {
        use Collective::{Broadcast, Gather, Reduce, Scatter};
        matches!(self.collective, Broadcast | Reduce | Gather | Scatter)
    }

    /// The operation, if the runtime has it.
    #[inline(always)]
    pub fn operation(&self) -> Option<Op> {
        // SAFETY: the handles are constants.
        let ops = unsafe {
            [
                (ffi::RSMPI_SUM, Op::Sum),
                (ffi::RSMPI_MAX, Op::Max),
                (ffi::RSMPI_MIN, Op::Min),
                (ffi::RSMPI_PROD, Op::Product),
            ]
        };
        ops.into_iter().find(|&(handle, _)| Some(handle) == self.op).map(|(_, op)| op)
    }

    /// The reduction, if the runtime has it. All ranks must give the same operation and datatype.
    #[inline(always)]
    pub fn reduction(&self, datatype: Datatype) -> Option<(Number, Op)> {
        let op = self.operation()?;
        // Only a sum treats the two halves of a complex number apart.
        (op == Op::Sum || !datatype.is_complex()).then_some((datatype.number?, op))
    }
}
