//! The ranks that a call names, as ranks of the world. MPI is asked once for each.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mpi_sys::{self as ffi, MPI_Comm, MPI_Win};
use rustc_hash::FxHashMap;

use crate::abi::{Result, check, output};
use crate::argument::Handle;
use crate::members::Members;
use crate::world;

/// Goes up when a communicator or a window is freed, since MPI gives its handle to a new one.
static EPOCH: AtomicU64 = AtomicU64::new(0);

pub fn forget() {
    EPOCH.fetch_add(1, Relaxed);
}

/// What one thread has learnt in the current epoch.
#[derive(Default)]
pub struct Peers {
    epoch: u64,
    of_comms: FxHashMap<(usize, c_int), Option<c_int>>,
    of_windows: FxHashMap<(usize, c_int), Option<c_int>>,
    neighbours: FxHashMap<usize, Vec<Option<c_int>>>,
}

impl Peers {
    #[inline(always)]
    fn refresh(&mut self) {
        let epoch = EPOCH.load(Relaxed);
        if epoch != self.epoch {
            *self = Self { epoch, ..Self::default() };
        }
    }

    /// Nothing for a process of another world.
    #[inline(always)]
    pub fn in_comm(&mut self, comm: MPI_Comm, rank: c_int) -> Option<c_int> {
        // SAFETY: it is a constant.
        if comm == unsafe { ffi::RSMPI_COMM_WORLD } {
            return Some(rank);
        }
        self.refresh();
        let known = self.of_comms.get(&(comm.key(), rank)).copied();
        known.unwrap_or_else(|| self.learn(comm, rank))
    }

    #[cold]
    fn learn(&mut self, comm: MPI_Comm, rank: c_int) -> Option<c_int> {
        let found = Members::addressed_by(comm).ok().and_then(|members| in_world(&members, rank));
        self.of_comms.insert((comm.key(), rank), found);
        found
    }

    pub fn in_window(&mut self, window: MPI_Win, rank: c_int) -> Option<c_int> {
        self.refresh();
        let ask = || in_world(&Members::of_window(window).ok()?, rank);
        *self.of_windows.entry((window.key(), rank)).or_insert_with(ask)
    }

    /// Those that a neighbourhood collective sends to, in the order of its buffer.
    pub fn neighbours(&mut self, comm: MPI_Comm) -> &[Option<c_int>] {
        self.refresh();
        self.neighbours.entry(comm.key()).or_insert_with(|| {
            let ask = || Some((Members::of(comm).ok()?, destinations(comm).ok()?));
            let Some((members, ranks)) = ask() else { return Vec::new() };
            // SAFETY: it is a constant.
            let nobody = unsafe { ffi::RSMPI_PROC_NULL };
            let translate = |rank| (rank != nobody).then(|| in_world(&members, rank)).flatten();
            ranks.into_iter().map(translate).collect()
        })
    }
}

fn in_world(members: &Members, rank: c_int) -> Option<c_int> {
    members.rank_among(rank, &world::get()?.everyone).ok()?
}

fn destinations(comm: MPI_Comm) -> Result<Vec<c_int>> {
    // SAFETY: the communicator has just served a neighbourhood collective, so it has a topology, and
    // each list has the length that MPI is told.
    unsafe {
        let topology = output(|it| ffi::PMPI_Topo_test(comm, it))?;
        if topology == ffi::RSMPI_CART {
            let dimensions = output(|it| ffi::PMPI_Cartdim_get(comm, it))?;
            let mut pairs = vec![[0; 2]; dimensions as usize];
            for (dimension, [below, above]) in (0..).zip(&mut pairs) {
                check(ffi::PMPI_Cart_shift(comm, dimension, 1, below, above))?;
            }
            return Ok(pairs.into_flattened());
        }
        // An empty list would have an address that MPI may take for one of its constants.
        let room = |count: c_int| vec![0; count as usize + 1];
        let mut count = 0;
        let mut ranks;
        if topology == ffi::RSMPI_GRAPH {
            let own = output(|it| ffi::PMPI_Comm_rank(comm, it))?;
            check(ffi::PMPI_Graph_neighbors_count(comm, own, &mut count))?;
            ranks = room(count);
            check(ffi::PMPI_Graph_neighbors(comm, own, count, ranks.as_mut_ptr()))?;
        } else {
            let mut incoming = 0;
            check(ffi::PMPI_Dist_graph_neighbors_count(comm, &mut incoming, &mut count, &mut 0))?;
            ranks = room(count);
            let [mut sources, mut source_weights, mut weights] =
                [incoming, incoming, count].map(room);
            check(ffi::PMPI_Dist_graph_neighbors(
                comm,
                incoming,
                sources.as_mut_ptr(),
                source_weights.as_mut_ptr(),
                count,
                ranks.as_mut_ptr(),
                weights.as_mut_ptr(),
            ))?;
        }
        ranks.truncate(count as usize);
        Ok(ranks)
    }
}
