//! Plans a job on what its nodes grant, in the size that it asked its scheduler for.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_launchers::registry;
use rankplan_model::job::{HostSlots, Job, NodeGroup, RankSize, Shape, Unit};
use rankplan_model::plan::Machine;

use crate::error::PlanningError;
use crate::place::{Capacities, RequestError};
use crate::planner::Planner;
use crate::subject::Subject;

pub struct GrantedJob<'a> {
    pub planner: &'a Planner<'a>,
    pub job: &'a Job,
    /// Given `true`, a node of which the job has only a count of cores has just so many.
    pub nodes: &'a dyn Fn(bool) -> Vec<UsableNode>,
    /// The job has only such a count of some node.
    pub is_counted: bool,
    /// The cores that the job has on its first node.
    pub first_cores: usize,
}

/// One node that the job may use.
#[derive(Clone)]
pub struct UsableNode {
    pub group: usize,
    pub host: Option<HostSlots>,
    pub machine: Rc<Machine>,
    /// The scheduler keeps CPUs that the job meant to reserve, and `machine` has none of those.
    pub is_reserved: bool,
}

/// A plan whose node groups are runs of nodes with the same grant.
pub struct Regrouped {
    pub subject: Subject,
    /// For each of them, the job's own group that it is part of.
    pub groups: Vec<usize>,
}

impl GrantedJob<'_> {
    /// The first plan that fits. If none does, the one that says best why.
    pub fn plan(&self) -> Result<Regrouped, PlanningError> {
        let scheduler = self.planner.allocation.as_ref().and_then(registry::allocator_of);
        // A map means the whole node's domains, and not every scheduler holds a job to its count.
        let has_map = self.job.groups.iter().any(|group| group.shape.map.is_some());
        let may_exceed =
            self.is_counted && (has_map || !scheduler.is_some_and(|it| it.enforces_counts()));
        let overcommits = self.planner.allocation.as_ref().is_some_and(|it| it.overcommits);

        let nodes = (self.nodes)(!has_map);
        let plain = self.on(&nodes, &|_| {});
        let most_nodes = if self.job.hosts_are_allocated { nodes.len() } else { usize::MAX };
        let fits = |it: &Result<Regrouped, _>| {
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
            &|| may_exceed.then(|| self.on(&(self.nodes)(false), &|_| {})),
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
        let is_as_asked =
            options.ranks_of_all_copies().is_none_or(|ranks| Some(ranks) == allocation.ranks);
        if !is_as_asked || !options.program.is_empty() || !self.job.groups.iter().all(is_open) {
            return None;
        }
        let host = self.job.hosts().next()?;
        let counts_threads = *allocation.cpus.get(host.short())? as usize > self.first_cores;
        Some(move |shape: &mut Shape| {
            shape.size = RankSize::Exactly(size);
            if counts_threads {
                shape.unit = Unit::Hwthread;
            }
        })
    }

    /// Leaves out nodes that the job has no use for, unless it says how many it wants.
    fn on(
        &self,
        nodes: &[UsableNode],
        change: &dyn Fn(&mut Shape),
    ) -> Result<Regrouped, PlanningError> {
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
    fn on_all(&self, job: &Job, nodes: &[UsableNode]) -> Result<Regrouped, PlanningError> {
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
        let groups = runs.iter().map(|run| run[0].group).collect();
        Ok(Regrouped { subject: self.planner.plan_on(job, machines)?, groups })
    }
}

fn is_same_kind(a: &UsableNode, b: &UsableNode) -> bool {
    a.group == b.group && Rc::ptr_eq(&a.machine, &b.machine)
}
