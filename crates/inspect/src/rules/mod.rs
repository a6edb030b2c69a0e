//! Findings about a running job. Each has a file.

mod binding_changed;
mod busy_threads;
mod crowds;
mod gaps;
mod idle_cores;
mod idle_gpus;
mod layout;
mod memory_far;
mod wording;

use rankplan_model::finding::Finding;

pub(crate) use self::layout::of_launch;
use crate::scene::Scene;

pub(crate) fn findings(scene: &Scene) -> Vec<Finding> {
    let rules = [
        binding_changed::find,
        busy_threads::find,
        layout::find,
        memory_far::find,
        idle_cores::find,
        idle_gpus::find,
        gaps::find,
    ];
    rules.into_iter().flat_map(|find| find(scene)).collect()
}
