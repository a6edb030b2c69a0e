//! The communicator: setting it up, and what every collective begins with.

use std::rc::Rc;
use std::sync::Once;
use std::{fmt, io};

use bytemuck::{Pod, Zeroable};

use crate::claim::{Claim, Routes};
use crate::cluster::Cluster;
use crate::element::Reducible;
use crate::error::{Error, Result};
use crate::host::{self, Process};
use crate::kernel::Op;
use crate::network::Network;
use crate::node::{Backing, Intranode, Neighbour, Segment};
use crate::options::{Domain, Options};
use crate::scratch::Scratch;
use crate::span::{Span, SpanMut};
use crate::table::{self, Collective};
use crate::transport::Transport;

/// One rank's handle on a group of ranks.
///
/// Every rank must make the same calls in the same order. Each call checks that they do, and that
/// their sizes fit together, so no rank leaves a call before all have entered it. If a rank has
/// died, or has dropped its communicator while others wait for it, the job ends with a message.
pub struct Communicator {
    pub(crate) cluster: Cluster,
    pub(crate) node: Intranode,
    pub(crate) network: Network,
    /// Each holds a piece of a reduction, in the accumulator's type.
    pub(crate) scratch: [Scratch; 3],
    /// What this rank gives its lane, and its ballots.
    pub(crate) slice: Scratch,
    pub(crate) backing: Backing,
}

/// What each rank tells all others at the start.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Introduction {
    process: Process,
    host: u32,
    numa: u32,
    l3: u32,
    first_cpu: u32,
    cpus: u32,
    chunk_limit: u32,
}

impl Introduction {
    fn of_this_rank(transport: &dyn Transport, options: &Options) -> Self {
        let cpus = host::allowed_cpus();
        let first_cpu = cpus.first().copied().unwrap_or(0);
        let Domain { numa, l3 } = options.domain.unwrap_or_else(|| host::domain_of(first_cpu));
        let limit = options.chunk_limit.unwrap_or(usize::MAX).clamp(16, table::NETWORK_CHUNK);
        Self {
            process: Process::this(),
            host: transport.host() as u32,
            numa,
            l3,
            first_cpu,
            cpus: cpus.len() as u32,
            chunk_limit: (limit / 16 * 16) as u32,
        }
    }

    /// Whether more ranks are bound where this one is than there are CPUs.
    fn is_crowded(&self, all: &[Self]) -> bool {
        let is_rival = |other: &&Self| (other.host, other.first_cpu) == (self.host, self.first_cpu);
        all.iter().filter(is_rival).count() > self.cpus as usize
    }
}

impl Communicator {
    pub(crate) fn over(transport: Box<dyn Transport>, options: &Options) -> Result<Self> {
        let transport: Rc<dyn Transport> = transport.into();
        let (rank, backing) = (transport.rank(), options.backing());
        let everyone: Vec<usize> = (0..transport.size()).collect();
        let all = transport.collect(&everyone, Introduction::of_this_rank(&*transport, options));
        let limit = all.iter().map(|it| it.chunk_limit as usize).fold(usize::MAX, usize::min);
        let hosts = Cluster::new(rank, all.iter().map(|it| it.host));
        let chunk = table::slot(hosts.largest_node()).min(limit);

        let members = hosts.neighbours();
        let region_len = Intranode::region_len(chunk, members.len());
        let segment = Segment::shared(&*transport, members, &backing, region_len);
        let failures = transport.collect(&everyone, u8::from(segment.is_err()));
        let segment = segment.or_else(|cause| {
            if failures.iter().position(|&failed| failed == 1) == Some(rank) {
                warn_of_shortage(&backing, &cause, "ranks send messages instead");
            }
            Segment::private(Intranode::region_len(chunk, 1))
        });
        // The others go on, and end the job when they hear that this rank has left.
        let segment = segment.map_err(|cause| Error::Resources(cause.to_string()))?;

        // A rank without shared memory is a node of its own.
        let node_of = |rank: usize| (all[rank].host, (failures[rank] == 1).then_some(rank));
        let cluster = Cluster::new(rank, everyone.into_iter().map(node_of));
        let neighbours = cluster.neighbours().iter().map(|&rank| {
            let Introduction { process, numa, l3, .. } = all[rank];
            Neighbour { rank, domain: Domain { numa, l3 }, process }
        });
        let is_crowded = all[rank].is_crowded(&all);
        Ok(Self {
            node: Intranode::new(
                transport.clone(),
                neighbours.collect(),
                segment,
                chunk,
                is_crowded,
            ),
            network: Network::new(transport, limit),
            scratch: [limit; 3].map(Scratch::new),
            slice: Scratch::new(table::slice(limit) + 8 * cluster.node_count()),
            cluster,
            backing,
        })
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.cluster.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.cluster.size()
    }

    /// The number of groups of ranks that share memory.
    pub fn nodes(&self) -> usize {
        self.cluster.node_count()
    }

    /// Whether the fixed table leaves this call to MPI's own collective. `bytes` is the size of one
    /// rank's part, or of the message if it has no parts. Equal arguments give every rank the same
    /// answer.
    ///
    /// The collectives that only move bytes follow the table by themselves. Barriers and reductions
    /// never go to MPI, because it does not promise the same bits on every rank; for those, this is
    /// advice to a caller that can do without the promise.
    pub fn prefers_native(&self, collective: Collective, bytes: usize) -> bool {
        table::prefers_native(collective, bytes, self.size(), self.nodes())
    }

    /// Whether all ranks give the same size. A rank that gives `None` gets `false` without waiting
    /// for anyone. So a short message can take a way on which its sender goes on, even where
    /// another rank believes that it is long.
    ///
    /// On several nodes there is no telling without waiting, and every rank gets `None`.
    pub fn all_give(&mut self, size: Option<usize>) -> Option<bool> {
        (self.nodes() == 1).then(|| self.node.all_give(size) && self.barrier().is_ok())
    }

    /// Returns when every rank has called it.
    pub fn barrier(&mut self) -> Result<()> {
        self.agree(Claim::of(Collective::Barrier))
    }

    /// A whole call that only compares the claims.
    pub(crate) fn agree(&self, claim: Claim) -> Result<()> {
        self.network.transport.begin_call()?;
        self.compare(claim).map(drop)
    }

    fn compare(&self, claim: Claim) -> Result<Routes> {
        match self.nodes() {
            1 => self.node.meet(claim).verdict(),
            _ => self.combine(claim, &u8::reduction(Op::Max), Span::EMPTY, SpanMut::EMPTY),
        }
    }

    /// Passes on the outcome of checking this rank's arguments. If they are wrong, it first tells
    /// the other ranks, which would otherwise wait for it.
    pub(crate) fn accept<T>(&self, claim: Claim, checked: Result<T>) -> Result<T> {
        checked.inspect_err(|_| _ = self.agree(claim.failed()))
    }

    pub(crate) fn check_root(&self, root: usize) -> Result<()> {
        let ranks = self.size();
        if root < ranks { Ok(()) } else { Err(Error::NoSuchRoot { root, ranks }) }
    }

    /// Begins a call. On one node the claims are compared in its first round, at no cost.
    #[inline]
    pub(crate) fn begin(&self, claim: Claim) -> Result<()> {
        self.begin_by(claim, Routes::STAGED).map(drop)
    }

    /// Begins a call, and says whether all ranks have asked for `route`, if that is the native one.
    #[inline]
    pub(crate) fn begin_by(&self, claim: Claim, route: Routes) -> Result<bool> {
        self.network.transport.begin_call()?;
        if self.nodes() == 1 {
            self.node.begin(claim);
            return Ok(route == Routes::NATIVE && self.node.propose(route)?);
        }
        self.node.begin(claim.neutral());
        Ok(self.compare(claim.by(route))?.allow(Routes::NATIVE))
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Communicator(rank {} of {} on {} nodes)", self.rank(), self.size(), self.nodes())
    }
}

pub fn warn_of_shortage(backing: &Backing, cause: &io::Error, consequence: &str) {
    static WARNING: Once = Once::new();
    if backing.is_guest {
        return;
    }
    WARNING.call_once(|| {
        eprintln!(
            "rankplan-runtime: warning: cannot get shared memory in {}: {cause}; {consequence}, which is slower; RANKPLAN_SHM_DIR names another place",
            backing.directory().display()
        );
    });
}
