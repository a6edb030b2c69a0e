//! Turns what the nodes were seen to grant into the machines that a job is planned on.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{Job, NodeGroup, Shape};
use rankplan_model::plan::Machine;
use rankplan_planner::Subject;
use rankplan_planner::granted::{GrantedJob, Regrouped, UsableNode};
use rankplan_planner::place::reserved_cpus;
use rankplan_planner::{Planner, PlanningError};

use super::grant::NodeGrant;
use super::grants::Grants;

pub struct Replanner<'a> {
    pub planner: &'a Planner<'a>,
    pub job: &'a Job,
    /// The machine that each of the job's groups names.
    pub named: &'a [Rc<Machine>],
    pub grants: &'a Grants,
}

/// A plan on the grants, and the named machine behind each of its own.
pub struct Replanned {
    pub subject: Subject,
    pub named: Vec<Rc<Machine>>,
}

impl Replanner<'_> {
    pub fn plan(&self) -> Result<Replanned, PlanningError> {
        let Self { planner, job, named, grants } = *self;
        let (first, whole) = (grants.of(job.hosts().next()), &named[0].topology);
        let node = first.map_or(whole.clone(), |it| it.node(whole).restricted(&it.usable(whole)));
        let granted = GrantedJob {
            planner,
            job,
            nodes: &|keeps_to_counts| self.nodes(keeps_to_counts),
            is_counted: job.hosts().any(|host| grants.of(Some(host)).is_some_and(is_counted)),
            first_cores: first
                .and_then(|it| it.counted_cores)
                .unwrap_or(node.threads_by_core().len()),
        };
        let Regrouped { subject, groups } = granted.plan()?;
        Ok(Replanned { subject, named: groups.iter().map(|&group| named[group].clone()).collect() })
    }

    fn nodes(&self, keeps_to_counts: bool) -> Vec<UsableNode> {
        let needs_gpus = self.job.needs_gpus();
        let of_group = |(index, (group, named)): (usize, (&NodeGroup, &Rc<Machine>))| {
            let wanted = group.options.nodes.map_or(usize::MAX, |nodes| nodes as usize);
            let hosts = group.hosts.iter().take(wanted).cloned().map(Some);
            let mut previous = named.clone();
            let nodes = hosts.pad_using(1, |_| None).map(|host| {
                let grant = self.grants.of(host.as_ref().map(|entry| &entry.host));
                let is_right = |grant: &&NodeGrant| {
                    named.name == Machine::THIS_HOST
                        || grant.differences(named, needs_gpus).is_empty()
                };
                let mut is_reserved = false;
                let machine = grant.filter(is_right).map(|grant| {
                    let mut machine = grant.machine(named, &group.options, needs_gpus);
                    if let Some(rest) = unreserved(named, grant, &group.shape) {
                        (machine.topology, is_reserved) =
                            (machine.topology.restricted(&rest), true);
                    }
                    let cores = grant.counted_cores.filter(|_| keeps_to_counts);
                    cores.map_or(machine.clone(), |cores| first_cores(machine, cores))
                });
                previous = match machine {
                    Some(machine) if !previous.topology.is_like(&machine.topology) => {
                        Rc::new(machine)
                    }
                    Some(_) => previous.clone(),
                    None => named.clone(),
                };
                UsableNode { group: index, host, machine: previous.clone(), is_reserved }
            });
            nodes.collect_vec()
        };
        self.job.groups.iter().zip(self.named).enumerate().flat_map(of_group).collect()
    }
}

/// What `shape` leaves of the `named` machine, if the grant lacks only CPUs that it reserves.
fn unreserved(named: &Machine, grant: &NodeGrant, shape: &Shape) -> Option<CpuSet> {
    if shape.reserve.is_empty() {
        return None;
    }
    let topology = if named.name == Machine::THIS_HOST {
        grant.node(&named.topology)
    } else {
        &named.topology
    };
    let (whole, granted) = (topology.cpus(), grant.usable(topology));
    let machine = Machine { name: named.name.clone(), topology: topology.clone() };
    let rest = whole.without(&reserved_cpus(&machine, shape).ok()?);
    match topology.guesses_numbers() {
        _ if granted.len() == whole.len() => None,
        true => (rest.len() == granted.len()).then_some(granted),
        false => rest.is_subset(&granted).then_some(rest),
    }
}

fn is_counted(grant: &NodeGrant) -> bool {
    grant.counted_cores.is_some()
}

/// Stands for a count of cores. They are no particular ones, so no GPU is far from them.
fn first_cores(machine: Machine, cores: usize) -> Machine {
    let cpus = machine.topology.threads_by_core().into_iter().take(cores).flatten().collect();
    let mut topology = machine.topology.restricted(&cpus);
    topology.gpus.iter_mut().for_each(|gpu| gpu.cpus = cpus.clone());
    Machine { topology, ..machine }
}
