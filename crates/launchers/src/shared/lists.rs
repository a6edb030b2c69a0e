//! Lists that give each local rank its CPUs or GPUs by number.

use rankplan_model::cpuset::{Cpu, CpuSet};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::count;
use rankplan_model::topology::{GpuId, Topology};

use super::{Outcome, Station, not_modelled};

/// Reads one hexadecimal number of any width, with or without `0x`.
pub fn mask(text: &str) -> Option<CpuSet> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
    let mut cpus = CpuSet::default();
    for (digit, lowest) in digits.chars().rev().zip((0..).step_by(4)) {
        let bits = digit.to_digit(16)?;
        (0..4).filter(|bit| bits >> bit & 1 == 1).for_each(|bit| cpus.insert(Cpu(lowest + bit)));
    }
    (!digits.is_empty()).then_some(cpus)
}

/// Why a rank cannot be bound to the CPUs that are listed for it.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unbindable {
    #[error("names no CPU")]
    Empty,
    #[error("names CPU {0}, which the node does not have")]
    Missing(CpuSet),
    #[error("names only CPU {0}, which the job may not use")]
    Forbidden(CpuSet),
}

/// Binds as hwloc and Linux do: a missing CPU is an error, and a forbidden one is dropped
/// as long as another remains.
pub struct Binder {
    allowed: CpuSet,
    present: CpuSet,
    dropped: Vec<CpuSet>,
}

impl Binder {
    pub fn new(topology: &Topology) -> Self {
        let allowed = topology.cpus();
        Self { present: allowed.union(&topology.disallowed), allowed, dropped: Vec::new() }
    }

    pub fn bind(&mut self, wanted: &CpuSet) -> Result<CpuSet, Unbindable> {
        if wanted.is_empty() {
            Err(Unbindable::Empty)
        } else if !wanted.is_subset(&self.present) {
            Err(Unbindable::Missing(wanted.without(&self.present)))
        } else if !wanted.intersects(&self.allowed) {
            Err(Unbindable::Forbidden(wanted.clone()))
        } else {
            self.dropped.push(wanted.without(&self.allowed));
            Ok(wanted.intersection(&self.allowed))
        }
    }

    pub fn finding(self) -> Option<Finding> {
        let dropped = CpuSet::union_of(&self.dropped);
        (!dropped.is_empty()).then(|| {
            Code::SilentlyChanged
                .warning(format!(
                    "the job may not use CPU {dropped}, so ranks get less than listed"
                ))
                .advice(format!("list only CPUs from {}", self.allowed))
        })
    }
}

/// Binds by a list that starts over when it runs out. `on_failure` says what the launcher does
/// about an entry that cannot be bound.
pub fn bind_in_turn(
    list: &[CpuSet],
    station: &Station,
    findings: &mut Vec<Finding>,
    on_failure: fn(String, &mut Vec<Finding>) -> Box<Finding>,
) -> Outcome<Vec<Option<CpuSet>>> {
    let mut binder = Binder::new(station.topology);
    let mut bound = Vec::new();
    for (rank, wanted) in list.iter().take(station.ranks).enumerate() {
        let explain = |why| on_failure(format!("the entry for local rank {rank} {why}"), findings);
        bound.push(Some(binder.bind(wanted).map_err(explain)?));
    }
    findings.extend(binder.finding());
    if list.len() < station.ranks {
        let (listed, ranks) = (count(list.len(), "rank"), station.ranks);
        let message =
            format!("the list binds {listed}, and starts over on a node that has {ranks}");
        findings
            .push(Code::ListWraps.warning(message).advice("list CPUs for every rank of a node"));
    }
    Ok(bound.into_iter().cycle().take(station.ranks).collect())
}

/// For a launcher whose manual does not say what happens to a binding that cannot be made.
pub fn undocumented(problem: String, findings: &mut Vec<Finding>) -> Box<Finding> {
    findings.push(Code::SilentlyChanged.warning(problem));
    not_modelled("whether the launcher then fails or binds otherwise is not modelled")
}

/// The GPUs of each local rank, from entries such as `0,1` or `2.1`.
pub fn gpus<'a>(
    entries: impl Iterator<Item = &'a str>,
    topology: &Topology,
    findings: &mut Vec<Finding>,
) -> Vec<Vec<GpuId>> {
    let gpu = |id: &str| id.parse().ok().filter(|&id| topology.gpu(id).is_some());
    let lists: Option<_> = entries.map(|entry| entry.split(',').map(gpu).collect()).collect();
    lists.unwrap_or_else(|| {
        findings.push(
            Code::NotModelled.note("only plain lists of GPUs that the node has are modelled"),
        );
        Vec::new()
    })
}
