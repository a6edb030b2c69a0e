//! What the library keeps about each of the program's communicators.
//!
//! MPI forbids two collectives on one communicator at once, so a group is used by one thread at a
//! time.

use std::cell::{Cell, RefCell};

use mpi_sys::{self as ffi, MPI_Comm};
use rankplan_runtime::Communicator;

use crate::abi::{Result, output};
use crate::backoff::Backoff;
use crate::budget::Share;
use crate::lanes::MpiLane;
use crate::members::{self, Members};
use crate::report::COLLECTIVES;
use crate::tag::Tag;

pub struct Group {
    pub comm: MPI_Comm,
    pub rank: usize,
    pub size: usize,
    /// It is an intracommunicator whose ranks were all started together, and so all have the library.
    pub is_ours: bool,
    pub is_on_one_node: bool,
    /// For each collective.
    pub backoffs: [Backoff; COLLECTIVES.len()],
    pub started: RefCell<Option<Started>>,
    /// The calls left until the ranks next vote on starting the runtime, if they have voted before.
    pub debt: Cell<Option<usize>>,
}

/// A runtime, with what it holds until it ends.
pub struct Started {
    pub runtime: Communicator,
    /// On several nodes, if they could be made.
    pub lane: Option<MpiLane>,
    _share: Share,
    _tag: Tag,
}

impl Started {
    pub fn new(runtime: Communicator, lane: Option<MpiLane>, share: Share, tag: Tag) -> Self {
        Self { runtime, lane, _share: share, _tag: tag }
    }
}

impl Group {
    pub fn new(comm: MPI_Comm, world: &Members, node: &Members) -> Result<Self> {
        // SAFETY: the handle is live.
        let [rank, size] = unsafe {
            [
                output(|it| ffi::PMPI_Comm_rank(comm, it))?,
                output(|it| ffi::PMPI_Comm_size(comm, it))?,
            ]
        };
        Ok(Self {
            comm,
            rank: rank as usize,
            size: size as usize,
            is_ours: members::is_within(comm, world)?,
            is_on_one_node: members::is_within(comm, node)?,
            backoffs: Default::default(),
            started: RefCell::new(None),
            debt: Cell::new(None),
        })
    }
}
