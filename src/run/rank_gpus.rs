//! Gives a rank its GPUs, where the user or a scheduler may have set a list already.

use std::env;
use std::process::Command;

use itertools::Itertools;
use rankplan_emit::{GpuSetup, Hierarchy, OWN_GPUS, VISIBILITY_VARIABLES};
use rankplan_launchers::write::LaunchLine;
use rankplan_model::finding::Finding;
use rankplan_model::job::{GpuVisibility, Job};
use rankplan_model::plan::Plan;
use rankplan_model::topology::rocm_indexes_in_pci_order;

use super::grants::is_scheduled;
use super::user_variables::{conflict, users_value};
use crate::system::RealSystem;

#[derive(Debug, thiserror::Error)]
#[error("it needs GPU {needed} of its node, counted from 1, but was granted only `{granted}`")]
pub struct TooFewGpus {
    needed: usize,
    granted: String,
}

/// Lets the user's variables win over `setups`, and returns a warning for each that differs.
pub fn yield_to_user(setups: &mut [&mut GpuSetup], visibility: GpuVisibility) -> Vec<Finding> {
    let mut conflicts = Vec::new();
    let lists = setups.iter().flat_map(|setup| setup.vendor.lists_obeyed()).unique();
    for name in lists.filter(|_| !is_scheduled()).collect_vec() {
        let Some(own) = users_value(name) else { continue };
        let mut affected = setups
            .iter_mut()
            .filter(|setup| setup.vendor.lists_obeyed().contains(name))
            .collect_vec();
        let planned =
            affected.iter().map(|setup| setup.visible.as_str()).filter(|it| !it.is_empty());
        conflicts.extend(conflict(name, &own, planned));
        for setup in &mut affected {
            setup.visible =
                setup.vendor.visibility_variable().and_then(users_value).unwrap_or_default();
            // Another order would change what the user's list means.
            setup.ordering.retain(|(name, _)| users_value(name).is_some());
            setup.visible_is_in_pci_order = false;
            setup.is_users = true;
            if visibility == GpuVisibility::All {
                (setup.own, setup.own_is_in_pci_order) = (setup.slots.iter().join(","), false);
            }
        }
    }
    for (name, value) in setups.iter_mut().flat_map(|setup| &mut setup.ordering) {
        let Some(own) = users_value(name) else { continue };
        // The masks are written for the hierarchy that is in force.
        conflicts
            .extend(conflict(name, &own, [value.as_str()]).filter(|_| name != Hierarchy::VARIABLE));
        *value = own;
    }
    conflicts.into_iter().unique_by(|finding| finding.message.clone()).collect()
}

/// For a job that plans no GPUs, each rank's list of its own node's. An mpirun may hand this
/// node's to all.
pub fn lists_of_nodes(plan: &Plan, line: &LaunchLine, job: &Job) -> Vec<(String, Vec<String>)> {
    let lists = plan.layouts.iter().flat_map(|layout| {
        let mut entries =
            plan.topology_of(layout).gpus.iter().filter_map(|it| it.granted_as.as_ref());
        std::iter::repeat_n(entries.join(","), layout.ranks.len())
    });
    let lists = lists.collect_vec();
    let is_schedulers = line.launcher.part_of().is_some();
    if job.needs_gpus() || is_schedulers || lists.iter().all_equal() {
        return Vec::new();
    }
    let set = VISIBILITY_VARIABLES.into_iter().filter(|name| users_value(name).is_some());
    set.map(|name| (name.to_owned(), lists.clone())).collect()
}

/// The variables that a rank sets, as far as they are known before it starts.
pub fn variables(setup: &GpuSetup) -> impl Iterator<Item = (&str, &str)> {
    let visible = setup.vendor.visibility_variable().map(|name| (name, setup.visible.as_str()));
    let ordering = setup.ordering.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let all = ordering.chain(visible).chain([(OWN_GPUS, setup.own.as_str())]);
    all.filter(|(_, value)| !value.is_empty())
}

/// In the rank. `is_surveyed` says that the plan was made on this node's grant.
pub fn apply(
    mut setup: GpuSetup,
    visibility: GpuVisibility,
    is_surveyed: bool,
    command: &mut Command,
) -> Result<(), TooFewGpus> {
    if setup.visible_is_in_pci_order {
        setup.visible = rocm_indexes(&setup.visible);
    }
    if setup.own_is_in_pci_order {
        setup.own = rocm_indexes(&setup.own);
    }
    if is_scheduled() && !setup.is_users {
        let list =
            setup.vendor.lists_of_schedulers().find_map(users_value).filter(|_| !is_surveyed);
        if let Some(list) = list.filter(|list| list.split(',').count() < setup.entries) {
            take_in_turn(&mut setup, visibility, list)?;
        }
        VISIBILITY_VARIABLES.into_iter().filter(|it| env::var_os(it).is_some()).for_each(|name| {
            command.env_remove(name);
        });
    }
    command.envs(variables(&setup));
    Ok(())
}

fn rocm_indexes(positions: &str) -> String {
    let indexes = rocm_indexes_in_pci_order(&RealSystem);
    positions.split(',').filter_map(|it| indexes.get(it.parse::<usize>().ok()?)).join(",")
}

fn take_in_turn(
    setup: &mut GpuSetup,
    visibility: GpuVisibility,
    granted: String,
) -> Result<(), TooFewGpus> {
    let entry = |&slot: &usize| {
        granted
            .split(',')
            .nth(slot)
            .ok_or(TooFewGpus { needed: slot + 1, granted: granted.clone() })
    };
    let own = setup.slots.iter().map(entry).process_results(|mut entries| entries.join(","))?;
    (setup.visible, setup.own) = match visibility {
        GpuVisibility::Own => (own.clone(), own),
        GpuVisibility::All => (granted, setup.slots.iter().join(",")),
    };
    Ok(())
}
