//! Other bindings for an srun line.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;

use super::forms::forms;
use crate::plain::{Form, Quantity, Setting};
use crate::rebinding::{Goal, Rebinding, with_forms};
use crate::write::hex_mask;

pub fn rebindings(goal: Goal) -> Vec<Rebinding> {
    let only = |name, value: &str| vec![Rebinding::of([Setting::joined(name, value)])];
    match goal {
        Goal::Shape(shape) => {
            // A count of cores means the same whether the site's CPUs are cores or threads.
            let counts_threads =
                |form: &Form| form.binding.iter().any(|it| it.has(Quantity::CpusPerRank));
            with_forms([], forms(shape).into_iter().sorted_by_key(counts_threads).collect())
        }
        Goal::List { ranks, cpus_on_node } => {
            let list = Setting::joined("--cpu-bind", list_of(ranks));
            // With a smaller count, the step would lack some of the listed CPUs.
            let share = (cpus_on_node / ranks.len().max(1)).to_string();
            let whole_step = Setting::joined("--cpus-per-task", share);
            vec![Rebinding::of([list.clone()]), Rebinding::of([whole_step, list])]
        }
        Goal::NearestGpus => only("--gpu-bind", "closest"),
        Goal::AllGpus => only("--gpu-bind", "none"),
        _ => Vec::new(),
    }
}

fn list_of(ranks: &[CpuSet]) -> String {
    match ranks.iter().all(|cpus| cpus.len() == 1) {
        true => format!("map_cpu:{}", ranks.iter().format(",")),
        false => format!("mask_cpu:{}", ranks.iter().map(hex_mask).format(",")),
    }
}
