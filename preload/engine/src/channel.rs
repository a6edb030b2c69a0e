//! A group's share of the one communicator that carries the library's messages.
//!
//! Each rank picks a tag that none of its other groups has, and tells the others. So groups need no
//! agreement among themselves, and threads can use theirs at once.

use std::ffi::c_int;
use std::sync::{Mutex, MutexGuard, PoisonError};

use mpi_sys as ffi;
use rankplan_runtime::{Address, Link};

use crate::abi::{self, Result, output};
use crate::group::Group;
use crate::world::World;

static TAGS: Mutex<Vec<c_int>> = Mutex::new(Vec::new());

/// This rank's tag, which is free again when this is dropped. Every message is received in the call
/// that sent it, so none is left for the next owner.
pub struct Tag(c_int);

fn tags() -> MutexGuard<'static, Vec<c_int>> {
    TAGS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Tag {
    fn unused() -> Self {
        let mut tags = tags();
        let tag = (0..).find(|tag| !tags.contains(tag)).expect("few tags are in use");
        tags.push(tag);
        Self(tag)
    }
}

impl Drop for Tag {
    fn drop(&mut self) {
        tags().retain(|&other| other != self.0);
    }
}

/// All ranks of the group call this. The link is good while the tag lives.
pub fn open(group: &Group, world: &World) -> Result<(Link, Tag)> {
    let tag = Tag::unused();
    // SAFETY: the communicator is ours.
    let rank = unsafe { output(|it| ffi::PMPI_Comm_rank(world.channel, it)) }?;
    let pairs = abi::exchange(group.comm, group.size, [rank, tag.0])?;
    let addresses = pairs.into_iter().map(|[rank, tag]| Address { rank, tag }).collect();
    let (ranks, channel, host) = (group.comm, world.channel, world.host as usize);
    Ok((Link { ranks, channel, addresses, rank: group.rank, host }, tag))
}
