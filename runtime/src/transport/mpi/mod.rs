//! The site's MPI as the transport.
//!
//! Only `PMPI_` functions are called, and messages travel on a private communicator, so a library
//! that interposes on MPI can use the runtime, and no message of the program is matched.

mod attribute;
mod ending;
mod farewell;

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::{ptr, thread};

use mpi::ffi::{self, MPI_Comm, MPI_Request, MPI_Status};

pub use self::attribute::never_copy;
pub use self::ending::end_job;
use self::farewell::{DATA, Farewell};
use super::{Native, Transport, departure};
use crate::communicator::Communicator;
use crate::error::{Error, Result};
use crate::options::Options;
use crate::span::{Span, SpanMut};
use crate::table::Collective;

/// How to reach some ranks over communicators that exist already.
#[derive(Clone, Debug)]
pub struct Link {
    /// Has exactly these ranks. Only collectives are called on it, during the runtime's own.
    pub ranks: MPI_Comm,
    /// Carries the messages. Nobody receives on it with a wildcard.
    pub channel: MPI_Comm,
    /// For each rank.
    pub addresses: Vec<Address>,
    /// This rank's position among them.
    pub rank: usize,
    /// A number that is equal on the ranks that can share memory.
    pub host: usize,
}

/// Where a rank of a [`Link`] takes its messages.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Address {
    /// Its rank in the channel.
    pub rank: c_int,
    /// A tag with which it receives nothing else on the channel.
    pub tag: c_int,
}

impl Communicator {
    /// A communicator with the ranks of an MPI intracommunicator. All of them must call this.
    pub fn from_mpi(ranks: &impl mpi::traits::Communicator, options: &Options) -> Result<Self> {
        // SAFETY: the handle is live while it is borrowed, and the result stays on this thread.
        unsafe { Self::from_raw(ranks.as_raw(), options) }
    }

    /// Like [`from_mpi`](Self::from_mpi), from a handle, which may be freed afterwards. None of its
    /// attributes is copied.
    ///
    /// Any number of communicators may be alive at once; each holds one of MPI's. Dropping one does
    /// not wait for other ranks. From the start of `MPI_Finalize`, its calls return [`Error::Mpi`].
    ///
    /// # Safety
    ///
    /// `ranks` must be a live communicator. The result is not `Send`, because MPI may forbid other
    /// threads to call it. It is tied to no thread otherwise: unsafe code may use and drop it on any
    /// thread that may call MPI, one at a time.
    pub unsafe fn from_raw(ranks: MPI_Comm, options: &Options) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        Self::over(Box::new(unsafe { Mpi::new(ranks) }?), options)
    }

    /// Makes no MPI communicator, which could deadlock against one that the program is making, and
    /// does nothing in `MPI_Finalize`. In return, a rank that leaves is not noticed.
    ///
    /// # Safety
    ///
    /// The link must be as its fields say during every call on the result, to which the rules of
    /// [`from_raw`](Self::from_raw) apply. Dropping the result does not call MPI.
    pub unsafe fn from_link(link: Link, options: &Options) -> Result<Self> {
        Self::over(Box::new(Mpi { link, farewell: None }), options)
    }
}

struct Mpi {
    link: Link,
    farewell: Option<Arc<Farewell>>,
}

/// What an MPI function returns through its last argument.
///
/// # Safety
///
/// `call` must write the value if it returns 0.
unsafe fn output<T>(call: impl FnOnce(*mut T) -> c_int) -> Result<T> {
    let mut value = MaybeUninit::uninit();
    match call(value.as_mut_ptr()) {
        // SAFETY: the caller vouches that it was written.
        0 => Ok(unsafe { value.assume_init() }),
        _ => Err(Error::Mpi("it has no communicator to spare")),
    }
}

impl Mpi {
    /// # Safety
    ///
    /// `ranks` must be a live communicator, if MPI is running.
    unsafe fn new(ranks: MPI_Comm) -> Result<Self> {
        // SAFETY: the first two calls are allowed at any time. The others get live handles, and
        // write their last argument when they succeed.
        unsafe {
            if output(|it| ffi::PMPI_Initialized(it))? == 0
                || output(|it| ffi::PMPI_Finalized(it))? != 0
                || farewell::is_finalizing()
            {
                return Err(Error::Mpi("it is not running"));
            }
            if output(|it| ffi::PMPI_Comm_test_inter(ranks, it))? != 0 {
                return Err(Error::Mpi("this is an intercommunicator"));
            }
            let rank = output(|it| ffi::PMPI_Comm_rank(ranks, it))?;
            let size = output(|it| ffi::PMPI_Comm_size(ranks, it))?;

            let (shared, no_info) = (ffi::RSMPI_COMM_TYPE_SHARED, ffi::RSMPI_INFO_NULL);
            let mut node = output(|it| ffi::PMPI_Comm_split_type(ranks, shared, 0, no_info, it))?;
            let mut leader = rank;
            ffi::PMPI_Bcast((&raw mut leader).cast(), 1, ffi::RSMPI_INT32_T, 0, node);
            ffi::PMPI_Comm_free(&mut node);

            // A duplicate would run the program's callbacks that copy attributes.
            let private = output(|it| ffi::PMPI_Comm_split(ranks, 0, 0, it))?;
            ffi::PMPI_Comm_set_errhandler(private, ffi::RSMPI_ERRORS_ARE_FATAL);
            let farewell = Some(Farewell::expect(private, rank, size));
            let addresses = (0..size).map(|rank| Address { rank, tag: DATA }).collect();
            let (rank, host) = (rank as usize, leader as usize);
            let link = Link { ranks: private, channel: private, addresses, rank, host };
            Ok(Self { link, farewell })
        }
    }

    /// The other ranks would wait for one that returned an error.
    fn insist(&self, code: c_int) {
        if code != 0 {
            self.abort(&format!("MPI failed with the error code {code}"));
        }
    }

    /// Unlike `MPI_Wait`, this lets other ranks have the core, and notices one that has left.
    ///
    /// # Safety
    ///
    /// The request must be live or null.
    unsafe fn wait(&self, mut request: MPI_Request) -> MPI_Status {
        const SPINS: u64 = 64;
        let (mut is_done, mut status) = (0, MaybeUninit::zeroed());
        for attempt in 0.. {
            // SAFETY: the request stays live until a test finds it done.
            self.insist(unsafe { ffi::PMPI_Test(&mut request, &mut is_done, status.as_mut_ptr()) });
            if is_done != 0 {
                break;
            } else if attempt >= SPINS {
                self.progress();
                thread::yield_now();
            }
        }
        // SAFETY: a status is only integers.
        unsafe { status.assume_init() }
    }
}

fn count(bytes: usize) -> c_int {
    bytes.try_into().expect("messages are cut into chunks that an int can count")
}

impl Transport for Mpi {
    fn rank(&self) -> usize {
        self.link.rank
    }

    fn size(&self) -> usize {
        self.link.addresses.len()
    }

    fn host(&self) -> usize {
        self.link.host
    }

    fn begin_call(&self) -> Result<()> {
        let Some(farewell) = &self.farewell else { return Ok(()) };
        farewell.count_call();
        if farewell::is_finalizing() { Err(Error::Mpi("it is not running")) } else { Ok(()) }
    }

    fn exchange(&self, send: Option<(usize, Span)>, receive: Option<(usize, SpanMut)>) -> usize {
        // SAFETY: each view has the bytes that MPI is told of, and outlives the wait for its request.
        unsafe {
            let (byte, ranks, mut len) = (ffi::RSMPI_UINT8_T, self.link.channel, 0);
            let addresses = &self.link.addresses;
            let [mut sending, mut receiving] = [ffi::RSMPI_REQUEST_NULL; 2];
            if let Some((from, target)) = receive {
                let (address, room) = (target.address().cast(), count(target.len()));
                let (from, tag) = (addresses[from].rank, addresses[self.rank()].tag);
                self.insist(ffi::PMPI_Irecv(address, room, byte, from, tag, ranks, &mut receiving));
            }
            if let Some((to, source)) = send {
                let (address, len) = (source.address().cast(), count(source.len()));
                let Address { rank: to, tag } = addresses[to];
                self.insist(ffi::PMPI_Isend(address, len, byte, to, tag, ranks, &mut sending));
            }
            if receive.is_some() {
                ffi::PMPI_Get_count(&self.wait(receiving), byte, &mut len);
            }
            self.wait(sending);
            len as usize
        }
    }

    fn progress(&self) {
        // A rank sends itself nothing, so this probe always has to look for new messages.
        let Address { rank, tag } = self.link.addresses[self.rank()];
        // SAFETY: the communicator is live, and a probe receives nothing.
        unsafe { ffi::PMPI_Iprobe(rank, tag, self.link.channel, &mut 0, ffi::RSMPI_STATUS_IGNORE) };
        if self.farewell.as_ref().is_some_and(|farewell| farewell.is_awaited_in_vain()) {
            self.abort(&departure((self.rank() + self.size() - 1) % self.size()));
        }
    }

    fn abort(&self, reason: &str) -> ! {
        eprintln!("rankplan-runtime: error: {reason}");
        end_job(1)
    }

    fn native(&self) -> Option<&dyn Native> {
        Some(self)
    }
}

impl Native for Mpi {
    fn run(&self, collective: Collective, source: Span, target: SpanMut, part: usize, root: usize) {
        let whole = part * self.size();
        let whole_at_root = if self.rank() == root { whole } else { 0 };
        let (read, written) = match collective {
            Collective::Broadcast => (0, part),
            Collective::Gather => (part, whole_at_root),
            Collective::Scatter => (whole_at_root, part),
            Collective::Allgather => (part, whole),
            _ => (whole, whole),
        };
        assert!(read <= source.len() && written <= target.len());
        // The address of an empty view is 1, which is Open MPI's `MPI_IN_PLACE`.
        let address = |span: Span| if span.is_empty() { ptr::null_mut() } else { span.address() };
        let (from, to) = (address(source).cast(), address(*target).cast());
        let (part, root, ranks) = (count(part), root as c_int, self.link.ranks);
        // SAFETY: the views have the bytes that the call reads and writes, as just checked.
        self.insist(unsafe {
            let byte = ffi::RSMPI_UINT8_T;
            match collective {
                Collective::Broadcast => ffi::PMPI_Bcast(to, part, byte, root, ranks),
                Collective::Gather => {
                    ffi::PMPI_Gather(from, part, byte, to, part, byte, root, ranks)
                }
                Collective::Scatter => {
                    ffi::PMPI_Scatter(from, part, byte, to, part, byte, root, ranks)
                }
                Collective::Allgather => {
                    ffi::PMPI_Allgather(from, part, byte, to, part, byte, ranks)
                }
                Collective::Alltoall => ffi::PMPI_Alltoall(from, part, byte, to, part, byte, ranks),
                _ => unreachable!("{collective:?} moves no parts"),
            }
        });
    }
}

impl Drop for Mpi {
    fn drop(&mut self) {
        if let Some(farewell) = &self.farewell {
            farewell.leave();
        }
    }
}
