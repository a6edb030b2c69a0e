//! Whether a launcher's model has placed the ranks as a plan does.

use std::ptr;

use itertools::{Itertools, izip};
use rankplan_model::finding::Finding;
use rankplan_model::level::Level;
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
        let distinct =
            pairs.unique_by(|(a, b)| (ptr::from_ref(a.binding), ptr::from_ref(b.binding)));
        let by_layout =
            distinct.map(|(a, b)| (runs[a.node as usize].layout, [a.binding, b.binding]));
        by_layout.into_group_map().into_iter().try_fold(Self::SameCpus, |worst, (layout, pairs)| {
            Some(worst.max(Self::on_node(plan.topology_of(&plan.layouts[layout]), &pairs)?))
        })
    }

    /// Each pair is what a rank was planned, and what it was given.
    fn on_node(topology: &Topology, pairs: &[[&Binding; 2]]) -> Option<Self> {
        // Only a cgroup would keep an unbound rank to fewer CPUs, and a site may have none.
        let is_loose = |given: &Binding| given.unbound && given.cpus.len() < topology.pus.len();
        pairs.iter().all(|[_, given]| !is_loose(given)).then_some(())?;
        let others =
            pairs.iter().filter(|[planned, given]| planned.cpus != given.cpus).collect_vec();
        if others.is_empty() {
            return Some(Self::SameCpus);
        }
        let cores =
            |side: usize| topology.touched(Level::Core, others.iter().map(|it| &it[side].cpus));
        let mut each = izip!(&others, cores(0), cores(1));
        let has_one_of_each = each.all(|([planned, given], cores, given_cores)| {
            given.cpus.is_subset(&planned.cpus)
                && (given.cpus.len(), &given_cores) == (cores.len(), &cores)
                && planned.threads as usize <= cores.len()
        });
        has_one_of_each.then_some(Self::SameCores)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{SMT, Scene};

    #[test]
    fn one_thread_of_each_core_counts_only_for_a_thread_on_each_core() {
        let launch = |list: &str| {
            let line = format!("mpiexec -n 2 --cpu-bind {list} app");
            Scene::on(SMT).run(&line, |call, nodes| crate::pals::launch(call, nodes, None))
        };
        let mut plan = launch("list:0-1,8-9:2-3,10-11").plan.unwrap();
        for (list, likeness) in [
            ("core -d 2", Some(Likeness::SameCpus)),
            ("depth -d 2", Some(Likeness::SameCores)),
            ("list:0,9:2-3,10-11", Some(Likeness::SameCores)),
            ("list:0,8:2-3", None),
            ("list:2-3,10-11:0-1,8-9", None),
            ("core -d 2 --hosts a,b --ppn 1", None),
            ("none", None),
            ("$LIST", None),
        ] {
            assert_eq!(Likeness::of(&plan, &launch(list)), likeness, "{list}");
        }
        plan.layouts[0].ranks[0].threads = 4;
        assert_eq!(Likeness::of(&plan, &launch("depth -d 2")), None);
    }
}
