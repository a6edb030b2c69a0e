//! Which of its node's GPUs a rank's variables mean.

use itertools::Itertools;
use rankplan_emit::{Hierarchy, OWN_GPUS};
use rankplan_inspect::{Rank, Variables};
use rankplan_launchers::registry::job_variables;
use rankplan_model::topology::{Gpu, GpuId, Topology, Vendor};

use crate::run::gpu_grant;
use crate::run::sighting::{Sighting, gpu_lists};

/// `node` is what the probe saw; its variables are not the rank's.
pub fn add(rank: &mut Rank, variables: &Variables, node: &Sighting) {
    let names = gpu_lists().chain([Hierarchy::VARIABLE]);
    let lists = names.filter_map(|name| Some((name.to_owned(), variables.get(name)?.to_owned())));
    let mut seen = Sighting { variables: lists.collect(), ..node.clone() };
    let machine = node.topology.as_ref().ok();
    let vendor = machine.and_then(|it| it.job_gpus().next()).map_or(Vendor::Nvidia, |it| it.vendor);

    let listed = gpu_grant::listed(&seen, vendor);
    let all = || machine.into_iter().flat_map(Topology::job_gpus).flat_map(|gpu| &gpu.indexes);
    let entries = listed.clone().unwrap_or_else(|| all().sorted().map(u32::to_string).collect());
    // Libraries stop at the first entry that is none, and what follows could be anything.
    let entries = entries.into_iter().take_while(|entry| is_entry(entry)).collect_vec();
    // HIP picks from what ROCm shows it, unless a scheduler has put its grant into both.
    let picks = variables.get("HIP_VISIBLE_DEVICES").filter(|it| *it != entries.join(","));
    let picks = picks.filter(|_| vendor == Vendor::Amd);
    let visible = picks.and_then(|list| picked(&entries, list)).unwrap_or(entries);
    // `run` repeats the list of a rank that sees only its own.
    let own = variables.get(OWN_GPUS).filter(|it| *it != visible.join(","));
    let own = own.and_then(|list| picked(&visible, list)).unwrap_or(visible.clone());

    rank.visible_gpus = (listed.is_some() || picks.is_some()).then_some(visible);
    rank.gpus = machine.and_then(|machine| {
        let own = over_whole_node(own, &mut seen)?;
        let gpus = gpu_grant::resolve(machine, &seen, &own);
        let only = || all().exactly_one().ok().map(|&index| vec![GpuId { index, tile: None }]);
        match gpus {
            Some(gpus) => gpus.iter().map(|gpu| id_of(machine, gpu)).collect(),
            None => only().filter(|_| listed.is_some()),
        }
    });
}

/// An index, a tile, or a UUID.
fn is_entry(entry: &str) -> bool {
    let uuid = ["GPU-", "MIG-GPU-", "MIG-"].iter().find_map(|start| entry.strip_prefix(start));
    let is_uuid = |it: &str| it.chars().all(|c| c.is_ascii_hexdigit() || "-/".contains(c));
    uuid.map_or(entry.parse::<GpuId>().is_ok(), is_uuid)
}

fn picked(entries: &[String], positions: &str) -> Option<Vec<String>> {
    positions.split(',').map(|it| entries.get(it.trim().parse::<usize>().ok()?).cloned()).collect()
}

/// Under a device cgroup, indexes count only the scheduler's GPUs. Nothing if they can be read
/// both with and without one, and the two differ.
fn over_whole_node(entries: Vec<String>, seen: &mut Sighting) -> Option<Vec<String>> {
    let lists = job_variables(|it| it.global_gpu_lists).filter_map(|it| seen.variables.remove(it));
    let Some(granted) = lists.collect_vec().into_iter().next() else { return Some(entries) };
    let granted = granted.split(',').map(str::to_owned).collect_vec();
    let is_plain = entries.iter().all(|entry| granted.contains(entry));
    match picked(&granted, &entries.join(",")) {
        Some(meant) if is_plain && meant.iter().sorted().ne(entries.iter().sorted()) => None,
        meant => meant.or(Some(entries)),
    }
}

/// A tile stands for its card.
fn id_of(machine: &Topology, gpu: &Gpu) -> Option<GpuId> {
    let card = machine.job_gpus().find(|card| card.pci == gpu.pci)?;
    let own = gpu.indexes.iter().find(|index| card.indexes.contains(index));
    Some(GpuId { index: *own.or(card.indexes.first())?, tile: None })
}

#[cfg(test)]
mod tests {
    use rankplan_model::topology;

    use super::*;
    use crate::system::RealSystem;

    /// The visible ones, and those that the rank is taken to use.
    fn read(machine: &str, variables: &str) -> String {
        let variables = variables.split(' ').filter_map(|it| it.split_once('=')).collect();
        let mut rank = Rank::default();
        add(&mut rank, &variables, &Sighting::of(topology::load(&RealSystem, machine)));
        let visible = rank.visible_gpus.map_or("all".into(), |it| it.join(","));
        format!("{visible} -> {}", rank.gpus.map_or("any".into(), |it| it.iter().join(",")))
    }

    #[test]
    fn a_rank_uses_the_gpus_that_it_is_confined_to_or_told_to_use() {
        for (variables, expected) in [
            ("", "all -> any"),
            ("CUDA_VISIBLE_DEVICES=0,1,2,3", "0,1,2,3 -> any"),
            ("CUDA_VISIBLE_DEVICES=2", "2 -> 2"),
            ("CUDA_VISIBLE_DEVICES=", " -> "),
            ("CUDA_VISIBLE_DEVICES=1,hunter2,3", "1 -> 1"),
            ("CUDA_VISIBLE_DEVICES=9", "9 -> any"),
            ("RANKPLAN_GPUS=3", "all -> 3"),
            ("CUDA_VISIBLE_DEVICES=3,1 RANKPLAN_GPUS=1", "3,1 -> 1"),
            ("CUDA_VISIBLE_DEVICES=3 RANKPLAN_GPUS=0", "3 -> 3"),
        ] {
            assert_eq!(read("polaris", variables), expected, "{variables}");
        }
        assert_eq!(read("frontier", "ROCR_VISIBLE_DEVICES=4,5 HIP_VISIBLE_DEVICES=1"), "5 -> 5");
        assert_eq!(read("frontier", "HIP_VISIBLE_DEVICES=6"), "6 -> 6");
    }

    #[test]
    fn indexes_that_restart_under_a_device_cgroup_are_never_guessed() {
        let under = |granted, list| {
            read("polaris", &format!("SLURM_STEP_GPUS={granted} CUDA_VISIBLE_DEVICES={list}"))
        };
        assert_eq!(under("2,3", "0,1"), "0,1 -> 2,3");
        assert_eq!(under("2,3", "1"), "1 -> 3");
        assert_eq!(under("2,3", "2"), "2 -> 2");
        assert_eq!(under("1,2", "1"), "1 -> any");
    }
}
