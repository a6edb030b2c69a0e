//! Where an MPI library breaks on a collective: integers that overflow, and broadcasts cut by count.

use itertools::Itertools;
use rankplan_model::job::{Collective, Mca, Op};
use rankplan_model::plan::Plan;
use rankplan_model::release::{Library, Mpi, Version};

pub const INT_MAX: u64 = i32::MAX as u64;
const KIB: u64 = 1 << 10;

/// The world communicator, as the library's choice of algorithm sees it.
#[derive(Clone, Copy)]
pub struct World<'a> {
    pub mpi: Mpi,
    pub settings: &'a [Mca],
    carrier: Carrier,
    ranks: u64,
    /// The ranks on each node, if there are several nodes and all have the same number, above 1.
    balanced: Option<u64>,
}

/// What carries out the program's collectives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carrier {
    Mpi,
    /// MPI behind the preload library, which corrects its blocking calls.
    Preload,
    /// Our runtime, called with 64-bit sizes.
    Runtime,
}

/// An int that cannot hold `factor` times the count of the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overflow {
    pub place: Place,
    pub factor: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Count,
    Displacement,
    SerializedTotal,
    /// In Open MPI's gather, which forwards the parts of a subtree as one count.
    GatherTree,
    /// In MPICH's scatter before 4.1, which sizes a buffer in bytes.
    ScatterBuffer,
}

/// What becomes of a broadcast whose ranks have different counts and datatypes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Broadcast {
    /// The named algorithm cuts the buffer by count, so ranks cut it in different places.
    Breaks(&'static str),
    /// The default at this size and shape does not cut it, or is not known to.
    Fragile,
    /// It is cut by bytes, or settings that were measured to work are in force.
    Pinned,
}

impl<'a> World<'a> {
    pub fn of(plan: &Plan, mpi: Mpi, settings: &'a [Mca], carrier: Carrier) -> Self {
        let each = plan.nodes.iter().map(|run| u64::from(run.ranks)).all_equal_value().ok();
        let balanced = each.filter(|&each| each > 1 && plan.node_count() > 1);
        Self { mpi, settings, carrier, ranks: plan.rank_count().into(), balanced }
    }

    pub fn has_large_counts(self) -> bool {
        match self.mpi.library {
            Library::OpenMpi => self.mpi.version.0 >= 6,
            Library::Mpich | Library::Mvapich => self.mpi.version.0 >= 4,
            Library::Intel => self.mpi.version >= Version(2021, 12, 0),
            Library::Cray => self.mpi.version.0 >= 9,
        }
    }

    /// The limit that `call` passes by the most.
    pub fn overflow(self, call: Collective) -> Option<Overflow> {
        let is_int =
            self.carrier != Carrier::Runtime && !(call.large_count && self.has_large_counts());
        let (mpi, element) = (self.mpi, call.call_bytes().div_ceil(call.count().max(1)));
        let is_regular =
            self.carrier == Carrier::Mpi && !call.varying && !call.serialized && !call.nonblocking;
        let limits = [
            (Place::Count, is_int.then_some(1)),
            (Place::Displacement, (is_int && call.varying).then(|| self.ranks - 1)),
            (
                Place::SerializedTotal,
                (is_int && call.serialized && call.op.joins_parts()).then_some(self.ranks),
            ),
            (
                Place::GatherTree,
                (is_regular && call.op == Op::Gather && mpi.is_open_mpi() && mpi.version.0 < 6)
                    .then(|| self.gather_factor()),
            ),
            (
                Place::ScatterBuffer,
                (is_regular
                    && call.op == Op::Scatter
                    && mpi.library == Library::Mpich
                    && mpi.version < Version(4, 1, 0)
                    && self.ranks > 2)
                    .then(|| self.ranks * element),
            ),
        ];
        let factors = limits
            .into_iter()
            .rev()
            .filter_map(|(place, factor)| Some(Overflow { place, factor: factor? }));
        factors
            .max_by_key(|overflow| overflow.factor)
            .filter(|overflow| overflow.factor.saturating_mul(call.count()) > INT_MAX)
    }

    /// From 8 ranks the gather is binomial, and its root adds up the counts of all subtrees but the last.
    fn gather_factor(self) -> u64 {
        let tree = |ranks: u64| if ranks < 8 { 1 } else { 1 << (ranks - 1).ilog2() };
        match self.han_level() {
            Some(each) => each * tree(self.ranks / each),
            None => tree(self.ranks),
        }
    }

    fn setting(self, name: &str) -> Option<&'a str> {
        Mca::value_of(self.settings, name)
    }

    fn is_on(self, name: &str) -> bool {
        self.setting(name).is_some_and(|value| {
            ["1", "true", "yes", "t", "enabled"].contains(&value.to_lowercase().as_str())
        })
    }

    fn has_component(self, name: &str) -> bool {
        self.setting("coll").is_none_or(|list| {
            list.trim_start_matches('^').split(',').contains(&name) != list.starts_with('^')
        })
    }

    /// The ranks on each node, if Open MPI 5's hierarchical component takes over.
    fn han_level(self) -> Option<u64> {
        self.balanced.filter(|_| self.mpi.version.0 >= 5 && self.has_component("han"))
    }

    pub fn mixed_broadcast(self, call: Collective) -> Broadcast {
        let bytes = call.call_bytes();
        if self.carrier == Carrier::Runtime || self.carrier == Carrier::Preload && !call.nonblocking
        {
            return Broadcast::Pinned;
        }
        if !self.mpi.is_open_mpi() || call.nonblocking {
            return Broadcast::Fragile;
        }
        let han_is_whole = self.is_on("coll_han_use_simple_bcast")
            || self.setting("coll_han_bcast_segsize") == Some("0");
        let stages = match self.han_level() {
            Some(_) if !han_is_whole && bytes > 64 * KIB => {
                return Broadcast::Breaks("han's pipeline");
            }
            Some(each) => vec![each, self.ranks / each],
            None => vec![self.ranks],
        };
        let han_is_pinned = stages.len() == 1 || han_is_whole;
        let forced = self
            .setting("coll_tuned_bcast_algorithm")
            .filter(|&name| name != "0" && self.is_on("coll_tuned_use_dynamic_rules"));
        let segment = self
            .setting("coll_tuned_bcast_algorithm_segmentsize")
            .and_then(|size| size.parse().ok());
        let is_segmented = segment.is_some_and(|segment| (1..bytes).contains(&segment));
        let pinned = if han_is_pinned { Broadcast::Pinned } else { Broadcast::Fragile };
        match forced {
            _ if !self.has_component("tuned") => pinned,
            Some("1" | "basic_linear") => pinned,
            Some(
                "4"
                | "8"
                | "9"
                | "split_binary_tree"
                | "scatter_allgather"
                | "scatter_allgather_ring",
            ) => Broadcast::Breaks("the forced algorithm"),
            Some(_) if is_segmented => Broadcast::Breaks("the forced segment size"),
            Some("6" | "7" | "binomial" | "knomial") => pinned,
            Some(_) => Broadcast::Fragile,
            None => stages
                .into_iter()
                .find_map(|ranks| self.cutting_default(ranks, bytes))
                .map_or(Broadcast::Fragile, Broadcast::Breaks),
        }
    }

    /// The tuned component's fixed rules are the same in 4.1 and 5.0.
    fn cutting_default(self, ranks: u64, bytes: u64) -> Option<&'static str> {
        match ranks {
            _ if self.mpi.version < Version(4, 1, 0) => {
                (ranks > 1 && bytes >= 2 * KIB).then_some("the segmented tree")
            }
            16..32 if bytes >= 1024 * KIB => Some("scatter_allgather"),
            256..1024 if (16 * KIB..32 * KIB).contains(&bytes) => Some("split_binary_tree"),
            1024..2048 if bytes >= 512 * KIB => Some("scatter_allgather"),
            2048.. if bytes >= 256 * KIB => Some("scatter_allgather"),
            _ => None,
        }
    }
}
