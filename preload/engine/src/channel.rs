//! A group's share of the one communicator that carries the library's messages.
//!
//! Each rank picks a tag that none of its other groups has, and tells the others. So groups need no
//! agreement among themselves, and threads can use theirs at once.

use rankplan_runtime::{Address, Link};

use crate::abi::{self, Result};
use crate::group::Group;
use crate::tag::Tag;
use crate::world::World;

/// All ranks of the group call this. The link is good while the tag lives.
pub fn open(group: &Group, world: &World) -> Result<(Link, Tag)> {
    let tag = Tag::unused();
    let pairs = abi::exchange(group.comm, group.size, [world.rank, tag.number()])?;
    let addresses = pairs.into_iter().map(|[rank, tag]| Address { rank, tag }).collect();
    let (ranks, channel, host) = (group.comm, world.channel, world.host as usize);
    Ok((Link { ranks, channel, addresses, rank: group.rank, host }, tag))
}
