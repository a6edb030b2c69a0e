//! Collectives as single messages with the program's own counts and datatypes.
//!
//! Nothing is added up, so no legal count can overflow, and any layout or device works as it does in
//! `MPI_Send`. At these sizes the extra messages do not count.

use std::ffi::c_int;

use mpi_sys as ffi;
use rankplan_runtime::{Address, Collective, Link};

use crate::abi::{self, OwnedType, Result, check};
use crate::call::{Call, Message};
use crate::group::Group;
use crate::way::Way;
use crate::{channel, world};

/// A gather, scatter or allgather. `part` is the first of the whole, on a rank that has the whole.
pub fn correct(call: &Call, part: Message, group: &Group) -> Result<Way> {
    let (rank, size, root) = (group.rank, group.size, call.root as usize);
    let own = if call.collective == Collective::Scatter { call.receive } else { call.send };
    let has_whole = rank == root || call.collective == Collective::Allgather;
    let own = match own.message() {
        _ if own.is_in_place() && has_whole => None,
        Some(message) if !own.is_in_place() => Some(message),
        _ => return Ok(Way::Passed),
    };
    let stride = part.datatype.extent()?.wrapping_mul(part.count as isize);
    let part_of = |rank: usize| {
        let address = part.address.wrapping_byte_offset(stride.wrapping_mul(rank as isize));
        Some((rank, Message { address, ..part }))
    };
    let own_for = |rank: usize| own.map(|own| (rank, own));
    let mut others = (0..size).filter(|&other| other != rank);

    Channel::use_for(call, group, |channel| {
        match (own, call.collective) {
            (None, _) => {}
            (_, Collective::Gather) if !has_whole => channel.exchange(own_for(root), None)?,
            (_, Collective::Scatter) if !has_whole => channel.exchange(None, own_for(root))?,
            (_, Collective::Scatter) => channel.exchange(part_of(rank), own_for(rank))?,
            _ => channel.exchange(own_for(rank), part_of(rank))?,
        }
        match call.collective {
            _ if !has_whole => Ok(()),
            Collective::Gather => others.try_for_each(|it| channel.exchange(None, part_of(it))),
            Collective::Scatter => others.try_for_each(|it| channel.exchange(part_of(it), None)),
            // Round a ring: each rank passes on the part that it has just got.
            _ => (0..size - 1).try_for_each(|step| {
                let behind = |steps: usize| (rank + size - steps) % size;
                let with = |peer: usize, owner: usize| part_of(owner).map(|(_, part)| (peer, part));
                channel.exchange(
                    with((rank + 1) % size, behind(step)),
                    with(behind(1), behind(step + 1)),
                )
            }),
        }
    })
    .map(|()| Way::Corrected)
}

/// Down a binomial tree.
pub fn broadcast(call: &Call, data: Message, group: &Group) -> Result<()> {
    let (size, root) = (group.size, call.root as usize);
    let position = (group.rank + size - root) % size;
    let at = |position: usize| Some(((position + root) % size, data));
    Channel::use_for(call, group, |channel| {
        (0..size.next_power_of_two().ilog2()).map(|bit| 1 << bit).try_for_each(|served| {
            match position / served {
                0 if position + served < size => channel.exchange(at(position + served), None),
                1 => channel.exchange(None, at(position - served)),
                _ => Ok(()),
            }
        })
    })
}

struct Channel(Link);

impl Channel {
    /// Errors go to the handler of the program's communicator.
    fn use_for(call: &Call, group: &Group, work: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let world = world::get().expect("there are no groups without a world");
        let (link, _tag) = channel::open(group, world)?;
        let channel = Self(link);
        work(&channel).map_err(|failure| abi::raise(call.comm, failure))
    }

    fn exchange(
        &self,
        send: Option<(usize, Message)>,
        receive: Option<(usize, Message)>,
    ) -> Result<()> {
        let address = |(peer, message): (usize, Message)| (self.0.addresses[peer], message);
        let (from, to) = (Half::of(send.map(address))?, Half::of(receive.map(address))?);
        // SAFETY: the messages are parts of the caller's buffers.
        check(unsafe {
            ffi::PMPI_Sendrecv(
                from.address,
                from.count,
                from.datatype,
                from.peer,
                from.tag,
                to.address,
                to.count,
                to.datatype,
                to.peer,
                self.0.addresses[self.0.rank].tag,
                self.0.channel,
                ffi::RSMPI_STATUS_IGNORE,
            )
        })
    }
}

/// The arguments for one direction.
struct Half {
    address: *mut std::ffi::c_void,
    count: c_int,
    datatype: ffi::MPI_Datatype,
    peer: c_int,
    tag: c_int,
    _owned: Option<OwnedType>,
}

impl Half {
    fn of(half: Option<(Address, Message)>) -> Result<Self> {
        let Some((Address { rank: peer, tag }, Message { address, count, datatype, .. })) = half
        else {
            // SAFETY: it is a constant.
            let (peer, datatype) = (unsafe { ffi::RSMPI_PROC_NULL }, abi::HANDLES.byte);
            let address = std::ptr::null_mut();
            return Ok(Self { address, count: 0, datatype, peer, tag: 0, _owned: None });
        };
        if let Ok(count) = count.try_into() {
            return Ok(Self { address, count, datatype: datatype.handle, peer, tag, _owned: None });
        }
        // A count of the large-count calls becomes one element: whole blocks, and the rest.
        const BLOCK: usize = 1 << 30;
        let lengths = [count / BLOCK, count % BLOCK].map(|length| length as c_int);
        let starts = [0, (count / BLOCK * BLOCK) as isize * datatype.extent()?].map(|it| it as _);
        // SAFETY: the three lists have two entries each, and both calls make a datatype.
        let whole = unsafe {
            let block = OwnedType::committed(|it| {
                ffi::PMPI_Type_contiguous(BLOCK as c_int, datatype.handle, it)
            })?;
            let types = [block.0, datatype.handle];
            OwnedType::committed(|it| {
                ffi::PMPI_Type_create_struct(
                    2,
                    lengths.as_ptr(),
                    starts.as_ptr(),
                    types.as_ptr(),
                    it,
                )
            })?
        };
        Ok(Self { address, count: 1, datatype: whole.0, peer, tag, _owned: Some(whole) })
    }
}
