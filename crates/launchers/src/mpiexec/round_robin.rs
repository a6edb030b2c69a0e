//! Deals ranks to hosts, and has a model bind them.

use std::collections::{HashMap, hash_map};
use std::iter::repeat_n;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::Code;
use rankplan_model::hostlist::Host;
use rankplan_model::plan::Binding;
use rankplan_model::source::{Place, Text, Word};
use rankplan_model::topology::{GpuId, Topology};

use super::hosts::HostEntry;
use super::outcome::{Outcome, not_modelled, refused};
use crate::call::Nodes;
use crate::launched::Launched;

/// Where a launcher starts its count of local ranks again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LocalRanks {
    ByHost,
    /// Hydra runs one proxy for each entry, even if two name the same host.
    ByEntry,
}

pub struct RoundRobin {
    /// Each takes its slots in turn, round after round.
    pub entries: Vec<HostEntry>,
    pub local_ranks: LocalRanks,
    pub programs: Vec<Vec<Word>>,
    /// For each program.
    pub ranks: Vec<u32>,
    /// By local rank, repeating. Empty if the launcher assigns none.
    pub gpus: Vec<Vec<GpuId>>,
}

/// Ranks that are numbered together on a node.
pub struct LocalGroup<'a> {
    /// Only the job's share of the node.
    pub topology: &'a Topology,
    pub ranks: usize,
    /// From the list of hosts.
    pub binding: Option<&'a Text>,
}

impl RoundRobin {
    pub fn total(ranks: &[u32]) -> Outcome<u32> {
        let total = ranks.iter().fold(0, |sum: u32, &count| sum.saturating_add(count));
        if total as usize > Launched::MAX_RANKS {
            let most = Launched::MAX_RANKS;
            let limit = format!("jobs of more than {most} ranks are not modelled");
            return Err(not_modelled(limit, Place::default()));
        }
        Ok(total)
    }

    /// `bind` gives the CPUs of each local rank, or nothing for one that is left unbound.
    /// It is asked once for all groups that are alike. If it cannot tell, the ranks keep their nodes.
    pub fn start(
        self,
        nodes: &Nodes,
        mut bind: impl FnMut(&LocalGroup) -> Outcome<Vec<Option<CpuSet>>>,
    ) -> Outcome<Launched> {
        let first_of_host = self.first_entry_of_each_host();
        // A group goes by its first entry.
        let mut sizes = vec![0; self.entries.len()];
        let seats = self.deal()?.into_iter().map(|entry| {
            let group = match self.local_ranks {
                LocalRanks::ByHost => first_of_host[entry],
                LocalRanks::ByEntry => entry,
            };
            sizes[group] += 1;
            (group, sizes[group] - 1)
        });
        let seats = seats.collect_vec();

        let whole = nodes.machine.topology.cpus();
        let shares: HashMap<&Host, &CpuSet> =
            nodes.granted.iter().map(|node| (&node.host, &node.cpus)).collect();
        let kinds = self.entries.iter().zip(&sizes).map(|(entry, &ranks)| {
            let share = entry.host.as_ref().and_then(|host| shares.get(host).copied());
            (share.unwrap_or(&whole), entry.binding.as_ref().map(Text::shown), ranks)
        });
        let kinds = kinds.collect_vec();
        let (mut bound, mut doubt) = (HashMap::new(), None);
        for (entry, &kind @ (share, _, ranks)) in self.entries.iter().zip(&kinds) {
            if let (1.., hash_map::Entry::Vacant(new)) = (ranks, bound.entry(kind)) {
                let topology = &nodes.machine.topology.restricted(share);
                match bind(&LocalGroup { topology, ranks, binding: entry.binding.as_ref() }) {
                    Ok(cpus) => _ = new.insert(cpus),
                    Err(stop) if stop.code != Code::NotModelled => return Err(stop),
                    Err(stop) => {
                        doubt.get_or_insert(*stop);
                        new.insert(Vec::new());
                    }
                }
            }
        }

        let programs = self.ranks.iter().enumerate();
        let programs =
            programs.flat_map(|(program, &count)| repeat_n(program, count as usize)).collect_vec();
        let binding = |rank: usize| {
            let (group, local) = seats[rank];
            let kind @ (share, ..) = kinds[group];
            let cpus = doubt.is_none().then(|| bound[&kind][local].as_ref()).flatten();
            let gpus = local.checked_rem(self.gpus.len()).map(|turn| self.gpus[turn].clone());
            Binding {
                cpus: cpus.unwrap_or(share).clone(),
                unbound: cpus.is_none(),
                program: programs[rank],
                gpus: gpus.unwrap_or_default(),
                ..Binding::default()
            }
        };
        let node_of_rank = seats.iter().map(|&(group, _)| first_of_host[group]).collect_vec();
        let host = |node: usize| self.entries[node].host.clone();
        let launched =
            Launched::by_rank(&nodes.machine, &node_of_rank, host, binding, self.programs);
        Ok(doubt.into_iter().fold(launched, Launched::without_binding))
    }

    /// The entry of each rank.
    fn deal(&self) -> Outcome<Vec<usize>> {
        let total = Self::total(&self.ranks)? as usize;
        let entries = self.entries.iter().enumerate().filter(|(_, entry)| entry.slots > 0);
        let round = entries.flat_map(|(index, entry)| repeat_n(index, entry.slots as usize));
        let round = round.take(total).collect_vec();
        if round.is_empty() {
            let blamed = self.entries.first().map(|entry| entry.place.clone());
            return Err(refused("the list of hosts has no place for a rank", blamed));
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
