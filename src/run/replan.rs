//! Plans a job on what its nodes grant, in the size that it asked its scheduler for.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_launchers::registry;
use rankplan_model::cpuset::CpuSet;
use rankplan_model::job::{HostSlots, Job, NodeGroup, RankSize, Shape, Unit};
use rankplan_model::plan::Machine;
use rankplan_planner::Subject;
use rankplan_planner::place::{Capacities, RequestError, reserved_cpus};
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

/// One node that the job may use.
#[derive(Clone)]
struct UsableNode {
    group: usize,
    host: Option<HostSlots>,
    machine: Rc<Machine>,
    /// The scheduler keeps CPUs that the job meant to reserve, and `machine` has none of those.
    is_reserved: bool,
}

/// A plan on the grants, and the named machine behind each of its own.
pub struct Replanned {
    pub subject: Subject,
    pub named: Vec<Rc<Machine>>,
}

impl Replanner<'_> {
    /// The first plan that fits. If none does, the one that says best why.
    pub fn plan(&self) -> Result<Replanned, PlanningError> {
        let is_counted =
            self.job.hosts().any(|host| self.grants.of(Some(host)).is_some_and(is_counted));
        let scheduler = self.planner.allocation.as_ref().and_then(registry::allocator_of);
        // A map means the whole node's domains, and not every scheduler holds a job to its count.
        let has_map = self.job.groups.iter().any(|group| group.shape.map.is_some());
        let may_exceed =
            is_counted && (has_map || !scheduler.is_some_and(|it| it.enforces_counts()));
        let overcommits = self.planner.allocation.as_ref().is_some_and(|it| it.overcommits);

        let nodes = self.nodes(!has_map);
        let plain = self.on(&nodes, &|_| {});
        let most_nodes = if self.job.hosts_are_allocated { nodes.len() } else { usize::MAX };
        let fits = |it: &Result<Replanned, _>| {
            let plan = it.as_ref().ok().and_then(|it| it.subject.plan());
            plan.is_some_and(|plan| plan.node_count() as usize <= most_nodes)
        };
        if let Some(sized) = self.size_of_a_task().map(|size| self.on(&nodes, &size)).filter(fits) {
            return sized;
        }
        if fits(&plain) {
            return plain;
        }
        // A job of four tasks may get four hardware threads, which are two cores.
        let counts_threads = |shape: &mut Shape| {
            if shape.size.exact().is_none() {
                shape.unit = Unit::Hwthread;
            }
        };
        let attempts: [&dyn Fn() -> Option<_>; 3] = [
            &|| scheduler.is_some().then(|| self.on(&nodes, &counts_threads)),
            &|| (overcommits || may_exceed).then(|| self.on(&nodes, &|it| it.oversubscribe = true)),
            &|| may_exceed.then(|| self.on(&self.nodes(false), &|_| {})),
        ];
        attempts.into_iter().filter_map(|attempt| attempt()).find(fits).unwrap_or(plain)
    }

    /// The CPUs of each task, for a job that leaves its ranks as it asked the scheduler for them.
    fn size_of_a_task(&self) -> Option<impl Fn(&mut Shape)> {
        let allocation = self.planner.allocation.as_ref()?;
        let (options, size) = (&self.job.options, allocation.cpus_per_task?);
        let is_open = |group: &NodeGroup| {
            let node = &group.options;
            node.cores_per_rank.is_none()
                && node.cpus_per_task.is_none()
                && node.map.is_none()
                && node.ranks_per_node.is_none_or(|ranks| Some(ranks) == allocation.ranks_per_node)
        };
        let is_as_asked = options.ranks.is_none_or(|ranks| Some(ranks) == allocation.ranks);
        if !is_as_asked || !options.program.is_empty() || !self.job.groups.iter().all(is_open) {
            return None;
        }
        let host = self.job.hosts().next()?;
        let (grant, named) = (self.grants.of(Some(host)), &self.named[0].topology);
        let node = grant.map_or(named.clone(), |it| it.node(named).restricted(&it.usable(named)));
        let cores = grant.and_then(|it| it.counted_cores).unwrap_or(node.threads_by_core().len());
        let counts_threads = *allocation.cpus.get(host.short())? as usize > cores;
        Some(move |shape: &mut Shape| {
            shape.size = RankSize::Exactly(size);
            if counts_threads {
                shape.unit = Unit::Hwthread;
            }
        })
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

    /// Leaves out nodes that the job has no use for, unless it says how many it wants.
    fn on(
        &self,
        nodes: &[UsableNode],
        change: &dyn Fn(&mut Shape),
    ) -> Result<Replanned, PlanningError> {
        let mut job = self.job.clone();
        job.groups.iter_mut().for_each(|group| change(&mut group.shape));
        let is_open = job.groups.iter().all(|it| it.options.nodes.is_none());
        let has_room = |machine: &Machine, shape: &Shape| {
            let size = shape.size.exact().unwrap_or(1);
            Capacities::new(machine, shape).is_ok_and(|it| it.at(size).most > 0)
        };
        let runs = nodes.chunk_by(is_same_kind);
        let roomy = runs.filter(|run| has_room(&run[0].machine, &job.groups[run[0].group].shape));
        let useful = roomy.flatten().cloned().collect_vec();
        let nodes =
            if is_open && job.hosts_are_allocated && !useful.is_empty() { &useful } else { nodes };
        match self.on_all(&job, nodes) {
            Err(PlanningError::Request(RequestError::EmptyNodes { filled, .. }))
                if is_open && filled > 0 =>
            {
                self.on_all(&job, &nodes[..nodes.len().min(filled as usize)])
            }
            planned => planned,
        }
    }

    /// Each run of nodes with the same grant becomes a node group.
    fn on_all(&self, job: &Job, nodes: &[UsableNode]) -> Result<Replanned, PlanningError> {
        let runs = nodes.chunk_by(is_same_kind).collect_vec();
        let group = |run: &&[UsableNode]| {
            let mut group = job.groups[run[0].group].clone();
            group.hosts = run.iter().filter_map(|node| node.host.clone()).collect();
            if run[0].is_reserved {
                group.shape.reserve.clear();
            }
            if runs.len() > job.groups.len() {
                group.options.nodes = Some(run.len() as u32);
            }
            group
        };
        let machines = runs.iter().map(|run| run[0].machine.clone()).collect_vec();
        if let Some(empty) = machines.iter().find(|machine| machine.topology.pus.is_empty()) {
            let allowed = job.options.node.allowed_cpus.clone().unwrap_or_default();
            return Err(PlanningError::NothingAllowed { allowed, machine: empty.name.clone() });
        }
        let job = Job { groups: runs.iter().map(group).collect(), ..job.clone() };
        let named = runs.iter().map(|run| self.named[run[0].group].clone()).collect();
        Ok(Replanned { subject: self.planner.plan_on(job, machines)?, named })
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

fn is_same_kind(a: &UsableNode, b: &UsableNode) -> bool {
    a.group == b.group && Rc::ptr_eq(&a.machine, &b.machine)
}

/// Stands for a count of cores. They are no particular ones, so no GPU is far from them.
fn first_cores(machine: Machine, cores: usize) -> Machine {
    let cpus = machine.topology.threads_by_core().into_iter().take(cores).flatten().collect();
    let mut topology = machine.topology.restricted(&cpus);
    topology.gpus.iter_mut().for_each(|gpu| gpu.cpus = cpus.clone());
    Machine { topology, ..machine }
}
