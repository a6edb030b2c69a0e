//! Ranks and threads that have left the CPUs which `run` gave them.

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::prose::count;

use super::wording::{cpus_named, examples, ranks_named};
use crate::launch::SeatedRank;
use crate::scene::Scene;
use crate::usage::Thread;

pub fn find(scene: &Scene) -> Vec<Finding> {
    let moved = scene.ranks().filter_map(|it| {
        let planned = it.rank.planned_cpus.as_ref()?;
        let strays = it.rank.threads.iter().filter(|thread| has_left(thread, planned, it.rank.pid));
        Some((it, planned, strays.collect_vec())).filter(|(.., strays)| !strays.is_empty())
    });
    let moved = moved.collect_vec();
    if moved.is_empty() {
        return Vec::new();
    }
    let line = |(it, planned, strays): &(SeatedRank, &CpuSet, Vec<&Thread>)| {
        let cpus = CpuSet::union_of(strays.iter().map(|thread| &thread.cpus));
        let (host, rank) = (&it.node.host, ranks_named(scene, [*it]));
        let (planned, threads) = (cpus_named(planned), count(strays.len(), "thread"));
        format!("on {host}, {rank} was given {planned}, and has {threads} on {}", cpus_named(&cpus))
    };
    let ranks = ranks_named(scene, moved.iter().map(|&(it, ..)| it));
    let finding = Code::BindingChanged.warning(format!("{ranks} left the CPUs that `run` planned"));
    let is_gromacs = |name: &str| name.starts_with("gmx") || name.starts_with("mdrun");
    let advice = match moved.iter().any(|(it, ..)| is_gromacs(&it.rank.program)) {
        true => "give mdrun -pin off, so that it keeps the CPUs that it is given",
        false => {
            "turn off the program's own pinning, and drop any taskset, numactl or list of CPUs in \
             OMP_PLACES, GOMP_CPU_AFFINITY or KMP_AFFINITY"
        }
    };
    vec![Finding { details: examples(moved.iter().map(line)), ..finding }.advice(advice)]
}

/// A library's sleeping helper may open its mask to the whole node, which does no harm.
fn has_left(thread: &Thread, planned: &CpuSet, main_thread: i32) -> bool {
    let is_helper =
        !thread.is_busy() && thread.tid != main_thread && planned.is_subset(&thread.cpus);
    !thread.cpus.is_subset(planned) && !is_helper
}
