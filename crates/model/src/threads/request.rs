//! What a runtime is asked to pin.

use super::kmp::KmpAffinity;
use super::places::Places;
use crate::cpuset::CpuSet;
use crate::level::Level;
use crate::topology::Topology;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bind {
    False,
    True,
    Primary,
    Close,
    Spread,
}

pub(super) struct Request<'a> {
    pub topology: &'a Topology,
    /// Those that the rank starts on.
    pub cpus: &'a CpuSet,
    /// At least one.
    pub threads: usize,
    /// Nothing gave that count.
    pub is_default: bool,
    pub bind: Option<Bind>,
    pub places: Option<&'a Places>,
    pub gomp: Option<&'a [u32]>,
    pub kmp: Option<&'a KmpAffinity>,
}

/// Where the places came from.
#[derive(Clone, Copy)]
pub(super) enum PlaceSource {
    Level,
    List,
    Gomp,
    Kmp,
}

/// The part of each object that is in `cpus`, in logical order. The package stands in for a level
/// that the node does not show.
pub(super) fn objects(topology: &Topology, level: Level, cpus: &CpuSet) -> Vec<CpuSet> {
    let own = |objects: &[CpuSet]| -> Vec<CpuSet> {
        objects.iter().filter(|it| it.intersects(cpus)).map(|it| it.intersection(cpus)).collect()
    };
    let found = match level {
        Level::Hwthread => {
            let own = topology.pus.iter().filter(|&&cpu| cpus.contains(cpu));
            return own.map(|&cpu| CpuSet::from_iter([cpu])).collect();
        }
        Level::Numa => own(&topology.domains(level)),
        _ => own(&topology.objects(level)),
    };
    match level {
        _ if !found.is_empty() || level == Level::Node => found,
        Level::Core => objects(topology, Level::Hwthread, cpus),
        Level::Package => objects(topology, Level::Node, cpus),
        _ => objects(topology, Level::Package, cpus),
    }
}
