//! Lists that give each local rank its CPUs or GPUs by number.

use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::count;
use rankplan_model::source::Text;
use rankplan_model::topology::{GpuId, Topology};

use super::outcome::{Outcome, not_modelled};
use super::round_robin::LocalGroup;

/// The CPUs of each local rank.
pub struct CpuList {
    pub entries: Vec<ListedCpus>,
    pub written: Text,
}

#[derive(Clone)]
pub struct ListedCpus {
    pub cpus: CpuSet,
    pub written: Text,
}

impl CpuList {
    /// `entries` are pieces of `value`. Nothing if one of them cannot be read.
    pub fn read<'a>(
        value: &'a Text,
        entries: impl Iterator<Item = &'a str>,
        read: impl Fn(&str) -> Option<CpuSet>,
    ) -> Option<Self> {
        let entry = |text| Some(ListedCpus { cpus: read(text)?, written: value.piece(text) });
        let entries: Vec<_> = entries.map(entry).collect::<Option<_>>()?;
        (!entries.is_empty()).then(|| Self { entries, written: value.clone() })
    }

    /// The list starts over when it runs out. `on_failure` says what the launcher does about an
    /// entry that cannot be bound.
    pub fn bind_in_turn(
        &self,
        group: &LocalGroup,
        findings: &mut Vec<Finding>,
        on_failure: fn(String, &Text, &mut Vec<Finding>) -> Box<Finding>,
    ) -> Outcome<Vec<Option<CpuSet>>> {
        let mut binder = Binder::new(group.topology);
        let mut bound = Vec::new();
        for (rank, entry) in self.entries.iter().take(group.ranks).enumerate() {
            let problem = |why| format!("the entry for local rank {rank} {why}");
            let cpus = binder.bind(&entry.cpus);
            bound.push(Some(
                cpus.map_err(|why| on_failure(problem(why), &entry.written, findings))?,
            ));
        }
        findings.extend(binder.finding().map(|finding| finding.at(&self.written)));
        // One entry with a CPU for each rank is meant for all of them.
        let is_pool = matches!(&self.entries[..], [only] if only.cpus.len() >= group.ranks);
        if self.entries.len() < group.ranks && !is_pool {
            let (listed, ranks) = (count(self.entries.len(), "rank"), group.ranks);
            let message =
                format!("the list binds {listed}, and starts over on a node that has {ranks}");
            let finding = Code::ListWraps.warning(message).at(&self.written);
            findings.push(finding.advice("list CPUs for every rank of a node"));
        }
        Ok(bound.into_iter().cycle().take(group.ranks).collect())
    }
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

/// For a launcher whose manual does not say what happens to a binding that cannot be made.
pub fn undocumented(problem: String, blamed: &Text, findings: &mut Vec<Finding>) -> Box<Finding> {
    findings.push(Code::SilentlyChanged.warning(problem).at(blamed));
    not_modelled("whether the launcher then fails or binds otherwise is not modelled", blamed)
}

/// The GPUs of each local rank, from pieces of `value` such as `0,1` or `2.1`.
pub fn gpus<'a>(
    value: &'a Text,
    entries: impl Iterator<Item = &'a str>,
    topology: &Topology,
    findings: &mut Vec<Finding>,
) -> Vec<Vec<GpuId>> {
    let gpu = |id: &'a str| id.parse().ok().filter(|&id| topology.gpu(id).is_some()).ok_or(id);
    let lists: Result<_, _> = entries.map(|entry| entry.split(',').map(gpu).collect()).collect();
    lists.unwrap_or_else(|id| {
        let limit = "only plain lists of GPUs that the node has are modelled";
        findings.push(Code::NotModelled.note(limit).at(value.place_of(id)));
        Vec::new()
    })
}
