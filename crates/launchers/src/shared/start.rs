//! Deals ranks to hosts, and has a model bind them.

use std::collections::{HashMap, hash_map};
use std::iter::repeat_n;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::hostlist::Host;
use rankplan_model::topology::{GpuId, Topology};

use super::hosts::Entry;
use super::{Outcome, not_modelled, refused};
use crate::{Launched, Nodes, StartedRank};

/// Where a launcher starts its count of local ranks again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numbering {
    ByHost,
    /// Hydra runs one proxy for each entry, even if two name the same host.
    ByEntry,
}

pub struct Job {
    /// Each takes its slots in turn, round after round.
    pub entries: Vec<Entry>,
    pub numbering: Numbering,
    pub programs: Vec<Vec<String>>,
    /// For each program.
    pub ranks: Vec<u32>,
    /// By local rank, repeating. Empty if the launcher assigns none.
    pub gpus: Vec<Vec<GpuId>>,
}

/// Ranks that are numbered together on a node.
pub struct Station<'a> {
    /// Only the job's share of the node.
    pub topology: &'a Topology,
    pub ranks: usize,
    /// From the list of hosts.
    pub binding: Option<&'a str>,
}

impl Job {
    pub fn total(ranks: &[u32]) -> Outcome<u32> {
        let total = ranks.iter().fold(0, |sum: u32, &count| sum.saturating_add(count));
        if total as usize > Launched::MAX_RANKS {
            let most = Launched::MAX_RANKS;
            return Err(not_modelled(format!("jobs of more than {most} ranks are not modelled")));
        }
        Ok(total)
    }

    /// `bind` gives the CPUs of each local rank, or nothing for one that is left unbound.
    /// It is asked once for all stations that are alike.
    pub fn start(
        self,
        nodes: &Nodes,
        mut bind: impl FnMut(&Station) -> Outcome<Vec<Option<CpuSet>>>,
    ) -> Outcome<Launched> {
        let first_of_host = self.first_entry_of_each_host();
        let leaders = self.deal()?.into_iter().map(|entry| match self.numbering {
            Numbering::ByHost => first_of_host[entry],
            Numbering::ByEntry => entry,
        });
        let mut stations = vec![Vec::new(); self.entries.len()];
        leaders.enumerate().for_each(|(rank, leader)| stations[leader].push(rank));

        let programs = self.ranks.iter().enumerate();
        let mut ranks = programs
            .flat_map(|(program, &count)| repeat_n(program, count as usize))
            .map(|program| StartedRank { program, ..StartedRank::default() })
            .collect_vec();

        let whole = nodes.machine.topology.cpus();
        let shares: HashMap<&Host, &CpuSet> =
            nodes.granted.iter().map(|node| (&node.host, &node.cpus)).collect();
        let mut known = HashMap::new();
        for (leader, members) in stations.iter().enumerate().filter(|(_, ranks)| !ranks.is_empty())
        {
            let Entry { host, binding, .. } = &self.entries[leader];
            let share = host.as_ref().and_then(|host| shares.get(host).copied()).unwrap_or(&whole);
            let kind = (share, binding.as_deref(), members.len());
            if let hash_map::Entry::Vacant(unknown) = known.entry(kind) {
                let topology = &nodes.machine.topology.restricted(share);
                unknown.insert(bind(&Station { topology, ranks: kind.2, binding: kind.1 })?);
            }
            let mut gpus = self.gpus.iter().cycle();
            for (&rank, cpus) in members.iter().zip(&known[&kind]) {
                ranks[rank] = StartedRank {
                    node: first_of_host[leader],
                    cpus: cpus.as_ref().unwrap_or(share).clone(),
                    unbound: cpus.is_none(),
                    program: ranks[rank].program,
                    gpus: gpus.next().cloned().unwrap_or_default(),
                };
            }
        }
        let hosts: Option<Vec<Host>> =
            self.entries.iter().map(|entry| entry.host.clone()).collect();
        Ok(Launched::started(&nodes.machine, &hosts.unwrap_or_default(), ranks, self.programs))
    }

    /// The entry of each rank.
    fn deal(&self) -> Outcome<Vec<usize>> {
        let total = Self::total(&self.ranks)? as usize;
        let entries = self.entries.iter().enumerate().filter(|(_, entry)| entry.slots > 0);
        let round = entries.flat_map(|(index, entry)| repeat_n(index, entry.slots as usize));
        let round = round.take(total).collect_vec();
        if round.is_empty() {
            return Err(refused("the list of hosts has no place for a rank"));
        }
        Ok(round.into_iter().cycle().take(total).collect())
    }

    fn first_entry_of_each_host(&self) -> Vec<usize> {
        let mut first = HashMap::new();
        let hosts = self.entries.iter().map(|entry| entry.host.as_ref()).enumerate();
        hosts
            .map(|(index, host)| host.map_or(index, |h| *first.entry(h).or_insert(index)))
            .collect()
    }
}
