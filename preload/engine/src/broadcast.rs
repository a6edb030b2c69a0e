//! A broadcast that is right whatever count and datatype each rank gives.
//!
//! MPI's algorithms cut the buffer by count. Here every rank describes it as the same number of
//! bytes, so all cut alike, and MPI still picks the algorithm that suits the network.

use std::ffi::{c_int, c_void};

use mpi_sys as ffi;

use crate::abi::{self, Failure, HANDLES, OwnedType, Result, check};
use crate::call::{Call, Message};
use crate::direct;
use crate::group::Group;
use crate::way::Way;

/// MPI's sums of counts overflow not far above this.
pub const PIECE: usize = 1 << 30;
/// The most that a rank packs. Beside a longer message, asking the others costs nothing.
const LARGEST_COPY: usize = 16 << 20;

#[inline]
pub fn is_long(data: Message) -> bool {
    data.bytes > LARGEST_COPY
}

#[inline]
pub fn correct(call: &Call, data: Message, group: &Group) -> Result<Way> {
    if call.receive.is_in_place() {
        return Ok(Way::Passed);
    }
    let is_dense = data.datatype.is_dense(call.comm)?;
    if is_long(data) {
        return long(call, data, is_dense, group);
    }
    if is_dense {
        as_bytes(call, data.address, data.bytes)?;
    } else {
        packed(call, data, group.rank == call.root as usize)?;
    }
    Ok(Way::Corrected)
}

fn long(call: &Call, data: Message, is_dense: bool, group: &Group) -> Result<Way> {
    let [bytes, count] = [data.bytes, data.count].map(|it| it as i64);
    let own = [bytes, -bytes, count, -count, i64::from(!is_dense)];
    // SAFETY: it is a constant.
    let [longest, shortest, most, fewest, has_gaps] =
        abi::combine(call.comm, own, unsafe { ffi::RSMPI_MAX })?;
    let cuts_alike = most == -fewest && data.bytes <= PIECE;
    match has_gaps != 0 {
        _ if longest != -shortest => return Ok(Way::Passed),
        false => as_bytes(call, data.address, data.bytes)?,
        true if cuts_alike => return Ok(Way::Passed),
        true => direct::broadcast(call, data, group)?,
    }
    Ok(Way::Corrected)
}

#[inline]
fn as_bytes(call: &Call, address: *mut c_void, bytes: usize) -> Result<()> {
    (0..bytes).step_by(PIECE).try_for_each(|start| {
        let (piece, len) = (address.wrapping_byte_add(start), PIECE.min(bytes - start) as c_int);
        // SAFETY: the buffer has `bytes` bytes.
        check(unsafe { ffi::PMPI_Bcast(piece, len, HANDLES.byte, call.root, call.comm) })
    })
}

/// Among like machines, packed data is the message's bytes and nothing more.
fn packed(call: &Call, data: Message, is_root: bool) -> Result<()> {
    let mut room = Vec::<u8>::new();
    room.try_reserve_exact(data.bytes)
        .map_err(|_| abi::raise(call.comm, Failure(HANDLES.no_memory)))?;
    let (packed, len) = (room.as_mut_ptr().cast::<c_void>(), data.bytes as c_int);
    // MPICH 4.0 does not pack from `MPI_BOTTOM`, so such a buffer is described from another address.
    let rebased = data.address.is_null().then(|| relative_to(packed, data)).transpose()?;
    let (address, count, datatype) = match &rebased {
        Some(datatype) => (packed, 1, datatype.0),
        None => (data.address, data.count as c_int, data.datatype.handle),
    };
    // A receiver packs too, so that what a shorter message does not reach stays as it was.
    // SAFETY: the buffer is the caller's, and the room holds its bytes.
    check(unsafe { ffi::PMPI_Pack(address, count, datatype, packed, len, &mut 0, call.comm) })?;
    as_bytes(call, packed, data.bytes)?;
    if is_root {
        return Ok(());
    }
    // SAFETY: the room is filled.
    check(unsafe { ffi::PMPI_Unpack(packed, len, &mut 0, address, count, datatype, call.comm) })
}

/// One element that, at `base`, is what `data` is at `MPI_BOTTOM`.
fn relative_to(base: *mut c_void, data: Message) -> Result<OwnedType> {
    let (count, back) = (data.count as c_int, [base.addr().wrapping_neg() as ffi::MPI_Aint]);
    // SAFETY: the list has one entry, and the call makes a datatype.
    unsafe {
        OwnedType::committed(|it| {
            ffi::PMPI_Type_create_hindexed_block(1, count, back.as_ptr(), data.datatype.handle, it)
        })
    }
}
