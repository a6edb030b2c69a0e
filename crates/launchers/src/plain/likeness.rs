//! Whether a launcher's model has placed the ranks as a plan does.

use std::ptr;

use itertools::Itertools;
use rankplan_model::finding::Finding;
use rankplan_model::plan::{Binding, Plan};
use rankplan_model::topology::Topology;

use crate::launched::Launched;

/// How well a placement that counts as the plan's matches it, the better first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// Every rank has the plan's node and the plan's CPUs.
    SameCpus,
    /// Some have one hardware thread of each planned core, as under `--hint=nomultithread`. That
    /// counts only for a rank that runs no more threads than it has cores, so that none is crowded.
    SameCores,
}

impl Likeness {
    /// Nothing if a rank is elsewhere, or if the model is not sure where it is. GPUs are not compared.
    pub fn of(plan: &Plan, launched: &Launched) -> Option<Self> {
        let is_unsure = launched.is_binding_unknown || launched.is_size_guessed;
        let is_sure = !is_unsure && !launched.findings.iter().any(Finding::is_error);
        let other = launched.plan.as_ref().filter(|_| is_sure)?;
        let [planned, given] = [plan, other].map(|it| it.order.positions().map(|at| at.node));
        planned.eq(given).then_some(())?;

        let runs = plan.each_node().collect_vec();
        let pairs = plan.seats().zip(other.seats());
        let mut distinct =
            pairs.unique_by(|(a, b)| (ptr::from_ref(a.binding), ptr::from_ref(b.binding)));
        distinct.try_fold(Self::SameCpus, |worst, (planned, given)| {
            let topology = plan.topology_of(&plan.layouts[runs[planned.node as usize].layout]);
            Some(worst.max(Self::of_rank(topology, planned.binding, given.binding)?))
        })
    }

    fn of_rank(topology: &Topology, planned: &Binding, given: &Binding) -> Option<Self> {
        // Only a cgroup would keep such a rank to its CPUs, and a site may have none.
        if given.unbound && given.cpus != topology.cpus() {
            return None;
        }
        if given.cpus == planned.cpus {
            return Some(Self::SameCpus);
        }
        let cores = topology.cores_of(&planned.cpus);
        let has_one_of_each = given.cpus.is_subset(&planned.cpus)
            && given.cpus.len() == cores.len()
            && topology.cores_of(&given.cpus) == cores;
        (has_one_of_each && planned.threads as usize <= cores.len()).then_some(Self::SameCores)
    }
}
