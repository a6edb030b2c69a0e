//! The releases and policies under which a line for srun must hold.

use std::rc::Rc;

use itertools::{Itertools, iproduct};
use rankplan_model::job::{Partition, Site};
use rankplan_model::level::Level;
use rankplan_model::topology::Topology;

use super::release::TURNING_POINTS;
use crate::plain::Conditions;

/// `likeliest` first, and then every other value of what the profile infers or may have left out.
pub fn plausible(likeliest: &Conditions, site: Option<&Site>, node: &Topology) -> Vec<Conditions> {
    let is_stated =
        |site: &Site| site.slurm.is_some() && !site.inferred.iter().any(|it| it == "slurm");
    let others = TURNING_POINTS.into_iter().filter(|_| !site.is_some_and(is_stated));
    let releases = [likeliest.slurm].into_iter().chain(others).unique().collect_vec();

    let policies = [Partition::clone(&likeliest.policy)].into_iter();
    let policies = policies.flat_map(|policy| with_other_sockets(policy, node));
    let policies = policies.flat_map(|policy| with_other_threads(policy, node));
    let is_incomplete = site.is_none_or(|site| site.incomplete);
    let policies = policies.flat_map(|policy| with_other_defaults(policy, is_incomplete));
    let conditions = |(policy, slurm)| Conditions { policy, slurm, mpi: likeliest.mpi };
    iproduct!(policies.map(Rc::new), releases).map(conditions).collect()
}

fn with_other_sockets(policy: Partition, node: &Topology) -> Vec<Partition> {
    let others = Level::EDGES.into_iter().filter(|_| policy.is_inferred("socket"));
    let levels = [policy.socket.unwrap_or(Level::Package)].into_iter().chain(others);
    let levels = levels.unique_by(|&level| node.domains(level));
    levels.map(|level| with(&policy, |it| it.socket = Some(level))).collect()
}

/// A job may get all threads of a core or one, and a CPU may be a whole core.
fn with_other_threads(policy: Partition, node: &Topology) -> Vec<Partition> {
    if !policy.is_inferred("threads-per-core") || node.cores.iter().all(|core| core.len() == 1) {
        return vec![policy];
    }
    let own = (policy.threads_per_core, policy.counts_cores);
    let ways = [own, (None, false), (Some(1), false), (None, true)].into_iter().unique();
    ways.map(|way| with(&policy, |it| (it.threads_per_core, it.counts_cores) = way)).collect()
}

/// A line that leaves its distribution or its binding to the site fails under one of the two. What
/// a guide says of those may be out of date, and naming them costs only an option.
fn with_other_defaults(policy: Partition, is_incomplete: bool) -> Vec<Partition> {
    let [deals, binds] =
        ["distribution", "cpu-bind"].map(|key| is_incomplete || policy.is_inferred(key));
    let other = with(&policy, |it| {
        if deals {
            it.distribution = it.distribution.take().xor(Some("block:block".into()));
        }
        if binds {
            it.cpu_bind = Some("none".into());
        }
    });
    [policy].into_iter().chain((deals || binds).then_some(other)).collect()
}

fn with(policy: &Partition, change: impl FnOnce(&mut Partition)) -> Partition {
    let mut policy = policy.clone();
    change(&mut policy);
    policy
}
