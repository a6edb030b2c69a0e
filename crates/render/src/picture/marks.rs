//! Which ranks are on each core, and how that is written.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use rankplan_model::cpuset::{Cpu, CpuSet, RankSet};

use super::parts::{Core, Mark, Ranks, SpareCpus, Tag};
use crate::text::grouped;

/// A longer list of ranks would make every cell too wide.
const MAX_LABEL: usize = 7;

/// The ranks that are bound to the very same CPUs.
struct Pool {
    ranks: RankSet,
    straddles: bool,
}

/// Each core of the node, and for each letter that stands for a crowd of ranks, a tag naming them.
pub fn cores_and_crowds(job: &Ranks) -> (Vec<Core>, Vec<(CpuSet, Tag)>) {
    let Ranks { kind, world, spare, .. } = job;
    let straddlers: HashSet<_> = kind.straddlers().iter().map(|rank| rank.local_rank).collect();
    let (unbound, bound): (Vec<_>, Vec<_>) =
        (0..kind.ranks.len()).partition(|&rank| kind.is_anywhere(&kind.ranks[rank]));
    let mut pools = Vec::new();
    let mut pools_of: HashMap<Cpu, Vec<usize>> = HashMap::new();
    for (cpus, ranks) in grouped(bound, |&rank| &kind.ranks[rank].cpus) {
        cpus.iter().for_each(|cpu| pools_of.entry(cpu).or_default().push(pools.len()));
        pools.push(Pool {
            straddles: ranks.iter().any(|rank| straddlers.contains(rank)),
            ranks: ranks.iter().map(|&rank| world[rank]).collect(),
        });
    }
    let on = |cpu: &Cpu| pools_of.get(cpu).into_iter().flatten().copied();
    let is_shared = |cpu: &Cpu| on(cpu).map(|pool| pools[pool].ranks.len()).sum::<usize>() > 1;

    let vacant = |threads: Vec<Cpu>| {
        let (mark, label) = if threads.iter().all(|&cpu| kind.layout.reserved.contains(cpu)) {
            match spare {
                SpareCpus::Reserved => (Mark::Reserved, "#"),
                SpareCpus::Ungranted | SpareCpus::OfOthers => (Mark::Ungranted, "-"),
            }
        } else if unbound.is_empty() {
            (Mark::Idle, ".")
        } else {
            (Mark::Unbound, "~")
        };
        Core { threads, mark, label: label.to_owned(), tint: None }
    };
    let mut cores = kind.topology().threads_by_core().into_iter().map(vacant).collect_vec();
    let by_tenants = grouped(&mut cores, |core| {
        core.threads.iter().flat_map(on).sorted_unstable().dedup().collect_vec()
    });
    let occupied = by_tenants.into_iter().filter(|(tenants, _)| !tenants.is_empty());

    let mut crowds = Vec::new();
    for (tint, (tenants, cores)) in occupied.enumerate() {
        let ranks = RankSet::union_of(tenants.iter().map(|&pool| &pools[pool].ranks));
        let list = ranks.to_string();
        let label = match (ranks.len(), cores.len()) {
            (1, _) => list,
            (2, _) | (_, 1) if list.len() <= MAX_LABEL => list,
            (number, 1) => format!("x{number}"),
            _ => {
                let (name, cpus) = (letters(crowds.len()), cores.iter().map(|c| c.threads[0]));
                let text = format!("{name}: {}", job.named(&ranks));
                crowds.push((cpus.collect(), Tag { text, gpu: None, tint: Some(tint) }));
                name
            }
        };
        let straddles = tenants.iter().any(|&pool| pools[pool].straddles);
        for core in cores {
            core.mark = match (straddles, core.threads.iter().any(is_shared)) {
                (true, _) => Mark::Straddling,
                (false, true) => Mark::Shared,
                (false, false) => Mark::Bound,
            };
            (core.label, core.tint) = (label.clone(), Some(tint));
        }
    }
    (cores, crowds)
}

/// `A` to `Z`, then `AA`.
fn letters(index: usize) -> String {
    let last = char::from(b'A' + (index % 26) as u8);
    if index < 26 { last.into() } else { format!("{}{last}", letters(index / 26 - 1)) }
}
