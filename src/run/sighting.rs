//! What a process of the job sees of its node, and the probe that sends that to `run`.

use std::collections::BTreeMap;
use std::env;
use std::io::Write;
use std::process::ExitCode;

use itertools::Itertools;
use rankplan_emit::VISIBILITY_VARIABLES;
use rankplan_launchers::registry::job_variables;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::topology::{self, Topology, TopologyError};
use serde::{Deserialize, Serialize};

use super::probes::{self, Answer};
use crate::system;
use crate::system::RealSystem;

/// The first argument of a rankplan that is to act as the probe. The second names the variable
/// that holds its rank.
pub const COMMAND: &str = "__node";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighting {
    /// As the scheduler calls it, where it says.
    pub host: String,
    /// With the CPUs of the cgroup; or why it could not be read.
    pub topology: Result<Topology, String>,
    pub affinity: Option<CpuSet>,
    /// Of the GPUs, in PCI order.
    pub uuids: Vec<Option<String>>,
    /// Those that tell of GPUs.
    pub variables: BTreeMap<String, String>,
}

impl Answer for Sighting {
    fn host(&self) -> &str {
        &self.host
    }
}

impl Sighting {
    pub fn here() -> Self {
        Self::of(topology::this_host(&RealSystem))
    }

    /// For a caller that has read this host.
    pub fn of(topology: Result<Topology, TopologyError>) -> Self {
        let topology = topology.map_err(|error| error.to_string());
        let gpus = topology.iter().flat_map(Topology::gpus_in_pci_order);
        let names =
            gpu_lists().chain(job_variables(|it| it.marks)).chain(job_variables(|it| it.gpu_count));
        let node_name = job_variables(|it| it.node_name).find_map(|name| env::var(name).ok());
        Self {
            host: node_name.unwrap_or_else(system::host_name),
            affinity: system::affinity().ok(),
            uuids: gpus.map(|gpu| gpu.uuid.clone()).collect(),
            variables: names.filter_map(|name| Some((name.into(), env::var(name).ok()?))).collect(),
            topology,
        }
    }

    /// Adds the one GPU that another task on this node sees.
    pub fn with_gpus_of(mut self, other: &Self) -> Self {
        for (name, list) in self.gpu_lists() {
            let Some(theirs) = other.variables.get(name) else { continue };
            let mut entries = list.split(',').map(str::to_owned).collect_vec();
            match entries.contains(theirs) {
                // Under a device cgroup each task calls its own GPU 0.
                true if theirs == "0" => entries.push(entries.len().to_string()),
                _ => entries.extend(theirs.split(',').map(str::to_owned)),
            }
            *list = entries.into_iter().unique().join(",");
        }
        self
    }

    /// Keeps the GPUs that the list in `variable` calls `entries`, if it has all those and more.
    pub fn narrow_gpus(&mut self, variable: &str, entries: &[&str]) -> bool {
        let list = self.variables.get(variable).map_or(Vec::new(), |it| it.split(',').collect());
        let position = |entry| list.iter().position(|it| it == entry);
        let (kept, count) = (entries.iter().map(position).collect::<Option<Vec<_>>>(), list.len());
        let Some(kept) = kept.filter(|kept| kept.len() < count) else { return false };
        for (_, list) in self.gpu_lists().filter(|(_, list)| list.split(',').count() == count) {
            *list = kept.iter().filter_map(|&nth| list.split(',').nth(nth)).join(",");
        }
        true
    }

    fn gpu_lists(&mut self) -> impl Iterator<Item = (&String, &mut String)> {
        self.variables.iter_mut().filter(|(name, _)| gpu_lists().any(|list| list == *name))
    }
}

/// The variables that list GPUs.
pub fn gpu_lists() -> impl Iterator<Item = &'static str> {
    VISIBILITY_VARIABLES.into_iter().chain(job_variables(|it| it.global_gpu_lists))
}

pub fn probe(rank_variable: &str, out: &mut dyn Write) -> ExitCode {
    probes::answer(rank_variable, Sighting::here(), out)
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn the_gpus_of_a_nodes_tasks_are_joined_with_or_without_a_device_cgroup() {
        for (visible, joined) in [(["1", "2", "3"], "1,2,3"), (["0", "0", "0"], "0,1,2")] {
            let tasks = visible.into_iter().zip(["1", "2", "3"]).map(|(visible, global)| {
                let lists = [("CUDA_VISIBLE_DEVICES", visible), ("SLURM_STEP_GPUS", global)];
                let variables = lists.map(|(name, list)| (name.into(), list.into())).into();
                Sighting { variables, ..Sighting::here() }
            });
            let mut node = tasks.reduce(|first, other| first.with_gpus_of(&other)).unwrap();
            assert_eq!(node.variables.values().collect_vec(), [joined, "1,2,3"]);
            assert!(node.narrow_gpus("CUDA_VISIBLE_DEVICES", &[&joined[4..]]));
            assert_eq!(node.variables.values().collect_vec(), [&joined[4..], "3"]);
        }
    }
}
