//! What the library keeps about each of the program's communicators.
//!
//! MPI forbids two collectives on one communicator at once, so a group is used by one thread at a
//! time.

use std::cell::{Cell, RefCell, RefMut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mpi_sys::{self as ffi, MPI_Comm};
use rankplan_runtime::Communicator;

use crate::abi::{self, Result, output};
use crate::backoff::Backoff;
use crate::budget::Share;
use crate::channel::{self, Tag};
use crate::members::{self, Members};
use crate::report::COLLECTIVES;
use crate::settings::{SETTINGS, Take};
use crate::{freeing, world};

/// Starting a runtime costs what about a thousand short calls save. A program's first communicators
/// get one at once. Later ones have to earn it, since many are made for a single call.
const FREE_STARTS: usize = 16;
const CALLS_TO_EARN: usize = 1000;
const BYTES_WORTH_A_CALL: usize = 8 << 10;

static STARTS: AtomicUsize = AtomicUsize::new(0);

pub struct Group {
    pub comm: MPI_Comm,
    pub rank: usize,
    pub size: usize,
    /// It is an intracommunicator whose ranks were all started together, and so all have the library.
    pub is_ours: bool,
    pub is_on_one_node: bool,
    /// For each collective.
    pub backoffs: [Backoff; COLLECTIVES.len()],
    started: RefCell<Option<Started>>,
    /// The calls left until the ranks next vote on starting the runtime, if they have voted before.
    debt: Cell<Option<usize>>,
}

struct Started {
    runtime: Communicator,
    _share: Share,
    _tag: Tag,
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

    #[inline(always)]
    pub fn runtime_if_started(&self) -> Option<RefMut<'_, Communicator>> {
        RefMut::filter_map(self.started.borrow_mut(), |it| Some(&mut it.as_mut()?.runtime)).ok()
    }

    /// The runtime, for a call of this size that it could take. All ranks ask in the same calls with
    /// the same size, may wait for each other, and get the same answer.
    #[inline(always)]
    pub fn runtime(&self, bytes: usize) -> Result<Option<RefMut<'_, Communicator>>> {
        if self.started.borrow().is_none() {
            self.consider_starting(bytes)?;
        }
        Ok(self.runtime_if_started())
    }

    #[cold]
    fn consider_starting(&self, bytes: usize) -> Result<()> {
        let debt = self.debt.get().map(|debt| debt.saturating_sub(1 + bytes / BYTES_WORTH_A_CALL));
        if debt.is_some_and(|debt| debt > 0) {
            self.debt.set(debt);
            return Ok(());
        }
        self.debt.set(Some(CALLS_TO_EARN));
        let is_earned = debt.is_some()
            || bytes / BYTES_WORTH_A_CALL >= CALLS_TO_EARN
            || STARTS.load(Relaxed) < FREE_STARTS
            || SETTINGS.take == Take::All;
        // A delete callback may run inside MPI's handling of a message, where no other can arrive.
        let may_start = is_earned && freeing::slot_of(self.comm)?.is_none();
        let shares = [Share::full(), Share::small()].map(|share| share.filter(|_| may_start));
        let lacks = shares.each_ref().map(|share| share.is_none().into());
        let lacking = if cfg!(open_mpi) {
            let votes = abi::exchange(self.comm, self.size, lacks)?;
            [0, 1].map(|share| votes.iter().map(|vote| vote[share]).sum())
        } else {
            abi::poll(self.comm, lacks.map(|lack| lack != 0))?
        };
        let common = shares.into_iter().zip(lacking).find(|&(_, lacking)| lacking == 0);
        let (Some((Some(share), _)), Some(world)) = (common, world::get()) else { return Ok(()) };
        STARTS.fetch_add(1, Relaxed);
        let (link, tag) = channel::open(self, world)?;
        let options = SETTINGS.runtime_options().chunk_limit(share.chunk).as_guest();
        // SAFETY: the runtime is used as its group is, and keeps its tag.
        let runtime = unsafe { Communicator::from_link(link, &options) };
        // The other ranks have started theirs, and would wait for this one.
        let runtime = runtime.unwrap_or_else(|error| crate::intercept::abort(&error.to_string()));
        self.started.replace(Some(Started { runtime, _share: share, _tag: tag }));
        Ok(())
    }
}
