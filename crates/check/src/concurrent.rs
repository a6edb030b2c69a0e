//! Launch lines that run at the same time. Each mpirun binds as if it had the nodes to itself.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::plan::NodeKind;

use crate::checked::CheckedLine;

/// Launches that share CPUs of one host. Each is given by its position among those of its turn.
pub struct Collision {
    /// All that run on that host.
    pub members: Vec<usize>,
    /// The first that meets another.
    pub blamed: usize,
    shared: CpuSet,
}

impl Collision {
    pub fn finding(&self) -> Finding {
        let (launches, shared) = (self.members.len(), &self.shared);
        Code::SharedCores
            .warning(format!("{launches} launches run at the same time, and share CPUs {shared}"))
            .advice(format!(
                "wait for each launch before the next, or start launches of one shape with \
                 `rankplan run --copies {launches}`"
            ))
    }
}

pub fn check(launches: &mut [CheckedLine]) {
    for together in launches.chunk_by_mut(|a, b| a.turn == b.turn) {
        if let Some(collision) = first_collision(together) {
            together[collision.blamed].findings.push(collision.finding());
        }
    }
}

pub fn first_collision(together: &[CheckedLine]) -> Option<Collision> {
    let bound = together.iter().enumerate().filter(|(_, launch)| first_node(launch).is_some());
    let tenants = bound.flat_map(|(run, launch)| {
        let kinds = launch.subject.iter().flat_map(|subject| subject.kinds());
        kinds.flat_map(move |kind| {
            let (cpus, nodes) = (Rc::new(kind.used_cpus()), kind.nodes.iter().collect_vec());
            // A launch without hosts starts on the script's own.
            let host = |node: u32| launch.hosts.get(node as usize).ok_or(node);
            nodes.into_iter().map(move |node| (host(node), (run, cpus.clone())))
        })
    });
    let hosts = tenants.into_group_map().into_values();
    let collisions = hosts.filter_map(|tenants| {
        let mut pairs = tenants.iter().tuple_combinations();
        let (first, second) =
            pairs.find(|(a, b)| together[a.0].overlaps(&together[b.0]) && a.1.intersects(&b.1))?;
        let members = tenants.iter().map(|&(run, _)| run).collect_vec();
        Some(Collision { members, blamed: second.0, shared: first.1.intersection(&second.1) })
    });
    collisions.min_by_key(|it| (it.blamed, it.members.clone(), it.shared.to_string()))
}

/// Of a launch that an MPI's own launcher binds. A scheduler's launcher knows of the other steps.
fn first_node(launch: &CheckedLine) -> Option<NodeKind<'_>> {
    let kind =
        launch.launcher?.library().and(launch.subject.as_ref())?.kinds().into_iter().next()?;
    (!launch.is_housekeeping && !kind.ranks.iter().any(|rank| rank.unbound)).then_some(kind)
}
