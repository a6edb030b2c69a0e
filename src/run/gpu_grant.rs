//! Works out which of a node's GPUs a scheduler's list means.
//!
//! The entries are passed on as they are, so that a rank never sees a GPU that the job does not.
//! Finding the GPU behind an entry only decides which cores go with it.

use std::collections::HashSet;
use std::env;

use itertools::Itertools;
use rankplan_emit::Hierarchy;
use rankplan_launchers::registry::job_variables;
use rankplan_model::topology::{Gpu, GpuId, Topology, Vendor};

use super::sighting::Sighting;

/// The entries of the list that the scheduler set on the sighted node. Nothing if it set none.
pub fn listed(sighting: &Sighting, vendor: Vendor) -> Option<Vec<String>> {
    vendor
        .lists_of_schedulers()
        .chain(job_variables(|it| it.global_gpu_lists))
        .find_map(|name| entries(sighting, name))
}

fn entries(sighting: &Sighting, variable: &str) -> Option<Vec<String>> {
    let each = sighting.variables.get(variable)?.split(',').map(str::trim);
    // Each of these is some scheduler's way to say that there is none.
    let real = each.take_while(|entry| !["", "-1", "NoDevFiles"].contains(entry));
    Some(real.unique().map(str::to_owned).collect())
}

/// The GPUs of `machine` that `entries` mean. Nothing if that is all of them.
pub fn resolve(machine: &Topology, sighting: &Sighting, entries: &[String]) -> Option<Vec<Gpu>> {
    let cards = machine.gpus_in_pci_order();
    let seen = sighting.variables.get(Hierarchy::VARIABLE).cloned();
    let hierarchy = seen.or(env::var(Hierarchy::VARIABLE).ok()).filter(|it| !it.is_empty());
    let hierarchy = hierarchy.as_deref().map(Hierarchy::named);
    let by_tile = hierarchy == Some(Hierarchy::Flat) || entries.iter().any(|it| it.contains('.'));
    let devices =
        cards.iter().enumerate().flat_map(|(card, gpu)| gpu.ids(by_tile).map(move |id| (card, id)));
    let devices = devices.collect_vec();
    let has_slices = entries.iter().any(|entry| entry.starts_with("MIG-"));
    if entries.len() >= devices.len().max(1) && !has_slices && !cards.is_empty() {
        return None;
    }

    let is_named = |&&(card, id): &&(usize, GpuId), name: &str| match hierarchy {
        Some(hierarchy) if cards[card].vendor == Vendor::Intel => {
            hierarchy.entries(cards[card], id) == [name]
        }
        _ => id.to_string() == name,
    };
    let shown = shown_by_library(sighting).filter(|shown| shown.len() == entries.len());
    let mut global =
        job_variables(|it| it.global_gpu_lists).filter_map(|name| self::entries(sighting, name));
    let global = global.find(|list| list.len() == entries.len());
    let mut taken = HashSet::new();
    let mut spare_indexes =
        devices.iter().map(|(_, id)| id.index.saturating_add(1)).max().unwrap_or(0)..;

    let granted = entries.iter().enumerate().map(|(nth, entry)| {
        let name = global.as_ref().map_or(entry, |list| &list[nth]);
        let device = match with_uuid(sighting, entry).or(shown.as_ref().map(|cards| cards[nth])) {
            Some(card) => {
                devices.iter().find(|device| device.0 == card && !taken.contains(*device))
            }
            None => devices.iter().find(|device| is_named(device, name)),
        };
        taken.extend(device.copied());
        let gpu =
            device.map_or_else(|| unplaced(machine, &cards), |&(card, _)| cards[card].clone());
        let whole = device.map(|(_, id)| id).filter(|id| id.tile.is_none());
        Gpu {
            indexes: Vec::from_iter(whole.map(|id| id.index).or_else(|| spare_indexes.next())),
            tiles: whole.map_or(0, |_| gpu.tiles),
            index_assumed: false,
            granted_as: Some(entry.clone()),
            ..gpu
        }
    });
    Some(granted.collect())
}

/// A list may give only the start of a UUID.
fn with_uuid(sighting: &Sighting, entry: &str) -> Option<usize> {
    let start = entry.strip_prefix("GPU-").filter(|start| !start.is_empty())?;
    let matches = |uuid: &str| uuid.trim_start_matches("GPU-").starts_with(start);
    sighting.uuids.iter().position(|uuid| uuid.as_deref().is_some_and(matches))
}

/// Where the vendor's library numbers only some of the cards, those are the granted ones, in order.
fn shown_by_library(sighting: &Sighting) -> Option<Vec<usize>> {
    let cards = sighting.topology.as_ref().ok()?.gpus_in_pci_order();
    let numbered = cards.iter().enumerate().filter(|(_, gpu)| !gpu.index_assumed);
    let shown = numbered.flat_map(|(card, gpu)| gpu.indexes.iter().map(move |index| (index, card)));
    let is_partial = cards.iter().any(|gpu| gpu.index_assumed);
    is_partial.then(|| shown.sorted().map(|(_, card)| card).collect())
}

/// A GPU that is as near to one core as to any other.
fn unplaced(machine: &Topology, cards: &[&Gpu]) -> Gpu {
    Gpu {
        pci: String::new(),
        names: Vec::new(),
        cpus: machine.cpus(),
        vendor: cards.first().map_or(Vendor::Nvidia, |gpu| gpu.vendor),
        indexes: Vec::new(),
        index_assumed: false,
        tiles: 0,
        bridges: Vec::new(),
        uuid: None,
        granted_as: None,
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    /// Each granted entry with the first CPU near it. On this machine, GPU 0 is near CPU 24.
    fn granted(variables: &[(&str, &str)], change: impl FnOnce(&mut Sighting)) -> String {
        let machine =
            rankplan_model::topology::load(&crate::system::RealSystem, "polaris").unwrap();
        let mut sighting = Sighting {
            host: "node".into(),
            topology: Ok(machine.clone()),
            affinity: None,
            uuids: ["GPU-aa11", "GPU-bb22", "GPU-cc33", "GPU-dd44"]
                .map(|it| Some(it.into()))
                .into(),
            variables: variables.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
        };
        change(&mut sighting);
        let entries = listed(&sighting, Vendor::Nvidia).unwrap();
        let Some(gpus) = resolve(&machine, &sighting, &entries) else { return "all".into() };
        let shown = |gpu: &Gpu| {
            format!("{}@{}", gpu.granted_as.as_ref().unwrap(), gpu.cpus.first().unwrap())
        };
        gpus.iter().map(shown).join(" ")
    }

    fn list(value: &str) -> String {
        granted(&[("CUDA_VISIBLE_DEVICES", value)], |_| {})
    }

    #[test]
    fn entries_are_indexes_or_uuids_and_stay_as_they_were_written() {
        assert_eq!(list("1,2"), "1@16 2@8");
        assert_eq!(list("GPU-cc33,GPU-aa"), "GPU-cc33@8 GPU-aa@24");
        assert_eq!(list("GPU-dd44,GPU-cc33,GPU-bb22,GPU-aa11"), "all");
        assert_eq!(list("MIG-1,MIG-2,MIG-3,MIG-4"), "MIG-1@0 MIG-2@0 MIG-3@0 MIG-4@0");
        assert_eq!(["", "-1", "NoDevFiles"].map(list), ["", "", ""]);
    }

    #[test]
    fn under_a_device_cgroup_the_indexes_restart() {
        let restarted = ("CUDA_VISIBLE_DEVICES", "0,1");
        for global in ["SLURM_JOB_GPUS", "CUDA_VISIBLE_DEVICES_ORIG"] {
            assert_eq!(granted(&[restarted, (global, "1,2")], |_| {}), "0@16 1@8");
        }
        let only_the_library_tells = granted(&[restarted], |sighting| {
            for gpu in &mut sighting.topology.as_mut().unwrap().gpus {
                gpu.index_assumed = [0, 3].contains(&gpu.indexes[0]);
                gpu.indexes = vec![[2, 0, 1, 3][gpu.indexes[0] as usize]];
            }
        });
        assert_eq!(only_the_library_tells, "0@16 1@8");
    }
}
