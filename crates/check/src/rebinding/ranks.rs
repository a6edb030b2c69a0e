//! What a launch's ranks have and need, on its fullest node.

use itertools::Itertools;
use rankplan_model::plan::{NodeKind, Plan};
use rankplan_planner::Subject;
use rankplan_planner::predict::threads::Cause;
use rankplan_shell::Invocation;

use super::spelling::{self, CPUS_PER_TASK};

pub struct Ranks<'a> {
    pub subject: &'a Subject,
    pub plan: &'a Plan,
    pub node: NodeKind<'a>,
    pub on_node: u32,
    /// Of the smallest rank. Ranks that share cores count each with its part.
    pub cores: u32,
    /// The job's cores of the node.
    pub usable_cores: u32,
    pub threads_per_core: u32,
    /// The most that were chosen for a rank.
    pub threads: Option<u32>,
    /// The CPUs that the job asked for each task, if it did.
    pub asked: Option<u32>,
    /// The variables that are meant to hold the size of a rank, the best first.
    pub size_variables: Vec<String>,
}

impl<'a> Ranks<'a> {
    pub fn of(subject: &'a Subject, invocation: &Invocation) -> Option<Self> {
        let plan = subject.plan()?;
        let node = fullest(plan)?;
        let (topology, on_node) = (node.topology(), node.ranks.len() as u32);
        let part = topology.cores_of(&node.used_cpus()).len() as u32 / on_node.max(1);
        let threads = subject.most_threads();
        let cause =
            demands(subject).find(|&(count, cause)| Some(count) == threads && cause.is_chosen());
        let mut size_variables =
            cause.map(|it| spelling::thread_variables(it.1)).unwrap_or_default();
        // A program's own flag is often given OMP_NUM_THREADS, and that the job's count.
        let from_job = |name: &String| {
            let written = invocation.state.get(name).and_then(|value| value.place().span);
            written.is_some_and(|it| it.text().trim_matches(['$', '{', '}']) == CPUS_PER_TASK)
        };
        let place = if size_variables.iter().any(from_job) { 0 } else { size_variables.len() };
        size_variables.insert(place, CPUS_PER_TASK.to_owned());
        let asked =
            invocation.state.get(CPUS_PER_TASK).and_then(|it| it.known().ok()?.parse().ok());
        Some(Self {
            subject,
            plan,
            on_node,
            cores: fewest_cores(plan).min(part).max(1),
            usable_cores: node.usable_and_idle_cores().0 as u32,
            threads_per_core: topology.cores.iter().map(|it| it.len() as u32).max().unwrap_or(1),
            threads,
            asked: asked.filter(|&cpus| cpus > 0),
            size_variables,
            node,
        })
    }

    /// The cores that each can have to itself.
    pub fn share(&self) -> u32 {
        self.usable_cores / self.on_node.max(1)
    }

    pub fn is_cyclic(&self) -> bool {
        let second = self.plan.order.position(1).map(|position| position.node);
        self.on_node > 1 && second != Some(self.plan.order.root_node())
    }
}

/// Each rank's threads, and what decides their number.
pub fn demands(subject: &Subject) -> impl Iterator<Item = (u32, Cause<'_>)> {
    let teams = subject.kinds().into_iter().flat_map(|kind| subject.teams(&kind));
    teams.filter_map(|team| team.demand())
}

pub fn fullest(plan: &Plan) -> Option<NodeKind<'_>> {
    plan.kinds().into_iter().rev().max_by_key(|kind| kind.ranks.len())
}

pub fn fewest_cores(plan: &Plan) -> u32 {
    plan.kinds().iter().flat_map(cores_of_each).min().unwrap_or(0) as u32
}

/// Whether no two ranks have threads of one core.
pub fn are_apart(plan: &Plan) -> bool {
    plan.kinds().iter().all(|kind| {
        cores_of_each(kind).iter().sum::<usize>()
            == kind.topology().cores_of(&kind.used_cpus()).len()
    })
}

fn cores_of_each(kind: &NodeKind) -> Vec<usize> {
    kind.ranks.iter().map(|rank| kind.topology().cores_of(&rank.cpus).len()).collect_vec()
}
