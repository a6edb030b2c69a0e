//! Finds what a call has sent, from its arguments.
//!
//! The call has succeeded, so they are valid wherever MPI reads them. Each method gives the bytes
//! that the report shows for the call, if it has one size.

use std::ffi::c_int;

use mpi_sys::{self as ffi, MPI_Comm, MPI_Datatype, MPI_Op, MPI_Request};

use super::flows::{self, Flows};
use super::peers::{self, Peers};
use super::persistent::{self, Prepared};
use crate::abi::{HANDLES, output};
use crate::argument::{Argument, Handle};
use crate::call::Buffer;
use crate::members;

/// One thread's.
#[derive(Default)]
pub struct Traffic {
    pub flows: Flows,
    peers: Peers,
}

pub struct Recorder<'a> {
    traffic: &'a mut Traffic,
    /// The call is a large-count form.
    is_large: bool,
}

/// MPI may leave the datatype of an empty message unchecked.
#[inline(always)]
fn bytes_of(count: i64, datatype: MPI_Datatype) -> u64 {
    if count <= 0 {
        return 0;
    }
    // SAFETY: MPI has just accepted the handle.
    let size = unsafe { output(|it| ffi::PMPI_Type_size_x(datatype, it)) };
    u64::try_from(size.unwrap_or(0)).unwrap_or(0).saturating_mul(count as u64)
}

#[inline(always)]
fn somebody(rank: Argument) -> Option<c_int> {
    // SAFETY: it is a constant.
    Some(rank.int()).filter(|&rank| rank != unsafe { ffi::RSMPI_PROC_NULL })
}

impl Traffic {
    #[inline(always)]
    pub fn recorder(&mut self, is_large: bool) -> Recorder<'_> {
        Recorder { traffic: self, is_large }
    }

    #[inline(always)]
    fn destination(&mut self, comm: MPI_Comm, rank: c_int, bytes: u64) -> Option<c_int> {
        (bytes > 0 && flows::are_wanted()).then(|| self.peers.in_comm(comm, rank)).flatten()
    }

    #[inline(always)]
    fn add(&mut self, to: Option<c_int>, bytes: u64) {
        if let Some(to) = to {
            flows::add(&mut self.flows.sent, to, bytes);
        }
    }

    /// Gives each of the first `ranks` ranks its own number of bytes.
    fn add_for_each(&mut self, comm: MPI_Comm, ranks: c_int, bytes_to: impl Fn(usize) -> u64) {
        for rank in 0..ranks {
            let bytes = bytes_to(rank as usize);
            let to = self.destination(comm, rank, bytes);
            self.add(to, bytes);
        }
    }

    /// One among all ranks of the world is left out. It favours no order, and would give the
    /// matrix a line for every pair.
    pub fn add_alltoall(&mut self, send: Buffer, receive: Buffer, comm: MPI_Comm) -> Option<()> {
        let ranks = flows::are_wanted().then(|| members::count_addressed(comm).ok())??;
        // SAFETY: it is a constant.
        if ranks != members::count_addressed(unsafe { ffi::RSMPI_COMM_WORLD }).ok()? {
            let part = if send.is_in_place() { receive } else { send };
            let bytes = bytes_of(part.count, part.datatype);
            self.add_for_each(comm, ranks, |_| bytes);
        }
        Some(())
    }
}

impl Recorder<'_> {
    #[inline(always)]
    fn bytes(&self, count: Argument, datatype: Argument) -> u64 {
        bytes_of(count.count(self.is_large), datatype.handle())
    }

    /// The bytes for each peer, from an array of counts with an entry for each.
    fn listed<F: Fn(usize) -> MPI_Datatype>(
        &self,
        counts: Argument,
        datatype_of: F,
    ) -> impl Fn(usize) -> u64 + use<F> {
        let is_large = self.is_large;
        move |peer| {
            // SAFETY: MPI has just read the same entry.
            let count = unsafe {
                if is_large { counts.item(peer) } else { counts.item::<c_int>(peer).into() }
            };
            if count > 0 { bytes_of(count, datatype_of(peer)) } else { 0 }
        }
    }

    #[inline(always)]
    pub fn send(
        self,
        count: Argument,
        datatype: Argument,
        to: Argument,
        comm: Argument,
    ) -> Option<u64> {
        let (to, bytes) = (somebody(to)?, self.bytes(count, datatype));
        let to = self.traffic.destination(comm.handle(), to, bytes);
        self.traffic.add(to, bytes);
        Some(bytes)
    }

    pub fn prepare(
        self,
        count: Argument,
        datatype: Argument,
        to: Argument,
        comm: Argument,
        request: Argument,
    ) -> Option<u64> {
        let (to, bytes) = (somebody(to)?, self.bytes(count, datatype));
        let to = self.traffic.destination(comm.handle(), to, bytes);
        // SAFETY: MPI has just written the handle.
        let request = unsafe { request.item::<MPI_Request>(0) };
        persistent::all().insert(request.key(), Prepared { to, bytes });
        None
    }

    pub fn start(self, request: Argument) -> Option<u64> {
        self.started(1, request)
    }

    pub fn start_all(self, count: Argument, requests: Argument) -> Option<u64> {
        self.started(count.int() as usize, requests)
    }

    fn started(self, count: usize, requests: Argument) -> Option<u64> {
        let all = persistent::all();
        // SAFETY: MPI has just started so many requests.
        let keys = (0..count).map(|index| unsafe { requests.item::<MPI_Request>(index) }.key());
        let sends = keys.filter_map(|key| all.get(&key));
        let sends = sends.inspect(|send| self.traffic.add(send.to, send.bytes));
        sends.map(|send| send.bytes).reduce(u64::saturating_add)
    }

    pub fn alltoall(
        self,
        data: Argument,
        count: Argument,
        datatype: Argument,
        received: Argument,
        received_type: Argument,
        comm: Argument,
    ) -> Option<u64> {
        let buffer = |count: Argument, datatype: Argument| {
            Buffer::new(data.address(), count.count(self.is_large), datatype.handle())
        };
        let (send, receive) = (buffer(count, datatype), buffer(received, received_type));
        self.traffic.add_alltoall(send, receive, comm.handle());
        None
    }

    pub fn alltoallv(
        self,
        data: Argument,
        counts: Argument,
        datatype: Argument,
        received: Argument,
        received_type: Argument,
        comm: Argument,
    ) -> Option<u64> {
        let (counts, datatype) = outgoing(data, (counts, datatype), (received, received_type));
        let bytes_to = self.listed(counts, move |_| datatype.handle());
        self.add_to_all(comm.handle(), bytes_to)
    }

    pub fn alltoallw(
        self,
        data: Argument,
        counts: Argument,
        datatypes: Argument,
        received: Argument,
        received_types: Argument,
        comm: Argument,
    ) -> Option<u64> {
        let (counts, datatypes) = outgoing(data, (counts, datatypes), (received, received_types));
        let bytes_to = self.listed(counts, each_of(datatypes));
        self.add_to_all(comm.handle(), bytes_to)
    }

    fn add_to_all(self, comm: MPI_Comm, bytes_to: impl Fn(usize) -> u64) -> Option<u64> {
        let ranks = flows::are_wanted().then(|| members::count_addressed(comm).ok())??;
        self.traffic.add_for_each(comm, ranks, bytes_to);
        None
    }

    pub fn neighbours(self, count: Argument, datatype: Argument, comm: Argument) -> Option<u64> {
        let bytes = self.bytes(count, datatype);
        self.add_to_neighbours(comm.handle(), |_| bytes);
        Some(bytes)
    }

    pub fn neighbours_v(self, counts: Argument, datatype: Argument, comm: Argument) -> Option<u64> {
        let bytes_to = self.listed(counts, move |_| datatype.handle());
        self.add_to_neighbours(comm.handle(), bytes_to);
        None
    }

    pub fn neighbours_w(
        self,
        counts: Argument,
        datatypes: Argument,
        comm: Argument,
    ) -> Option<u64> {
        let bytes_to = self.listed(counts, each_of(datatypes));
        self.add_to_neighbours(comm.handle(), bytes_to);
        None
    }

    fn add_to_neighbours(self, comm: MPI_Comm, bytes_to: impl Fn(usize) -> u64) {
        if !flows::are_wanted() {
            return;
        }
        let Traffic { flows, peers } = self.traffic;
        for (index, &to) in peers.neighbours(comm).iter().enumerate() {
            if let Some(to) = to {
                flows::add(&mut flows.sent, to, bytes_to(index));
            }
        }
    }

    pub fn put(
        self,
        count: Argument,
        datatype: Argument,
        target: Argument,
        window: Argument,
    ) -> Option<u64> {
        self.access(Access::Write, count, datatype, target, window)
    }

    pub fn get(
        self,
        count: Argument,
        datatype: Argument,
        target: Argument,
        window: Argument,
    ) -> Option<u64> {
        self.access(Access::Read, count, datatype, target, window)
    }

    pub fn update(
        self,
        count: Argument,
        datatype: Argument,
        op: Argument,
        target: Argument,
        window: Argument,
    ) -> Option<u64> {
        let only_reads = op.handle::<MPI_Op>() == HANDLES.no_op;
        let access = if only_reads { Access::Read } else { Access::Both };
        self.access(access, count, datatype, target, window)
    }

    fn access(
        self,
        access: Access,
        count: Argument,
        datatype: Argument,
        target: Argument,
        window: Argument,
    ) -> Option<u64> {
        let (target, bytes) = (somebody(target)?, self.bytes(count, datatype));
        let Traffic { flows, peers } = self.traffic;
        let peer = flows::are_wanted().then(|| peers.in_window(window.handle(), target));
        if let Some(peer) = peer.flatten() {
            if access != Access::Read {
                flows::add(&mut flows.sent, peer, bytes);
            }
            if access != Access::Write {
                flows::add(&mut flows.fetched, peer, bytes);
            }
        }
        Some(bytes)
    }

    pub fn forget_peers(self) -> Option<u64> {
        peers::forget();
        None
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
    Both,
}

/// With `MPI_IN_PLACE`, the arguments for receiving also say what is sent.
fn outgoing<T>(data: Argument, sent: T, received: T) -> T {
    if data.address() == HANDLES.in_place { received } else { sent }
}

fn each_of(datatypes: Argument) -> impl Fn(usize) -> MPI_Datatype {
    // SAFETY: MPI has just read the same entry.
    move |peer| unsafe { datatypes.item(peer) }
}
