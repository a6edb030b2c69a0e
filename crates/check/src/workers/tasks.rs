//! The tasks of a line, each with the agent that it runs.

use std::collections::HashMap;
use std::ops::Deref;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_applications::Files;
use rankplan_launchers::agent::{Agent, Seat, Team};
use rankplan_launchers::{Call, Nodes, registry};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::hostlist::Host;
use rankplan_model::plan::Binding;
use rankplan_model::topology::GpuId;

use super::gpus::{self, TaskGpus};
use super::line::Line;
use crate::pass::Pass;
use crate::script_files::ScriptFiles;
use crate::wrappers::{RankCommand, Wrapped};

#[derive(Clone)]
pub struct Task {
    pub node: u32,
    /// Its command is its own. In a large job, one task stands for those at its place on other nodes.
    pub is_followed: bool,
    started: Rc<Started>,
}

#[derive(Clone)]
pub struct Started {
    pub command: RankCommand,
    pub agent: Agent,
    pub gpus: TaskGpus,
}

impl Pass<'_> {
    /// In the order of their ranks. Nothing unless they run agents.
    pub(super) fn tasks(
        &self,
        line: &Line,
        wrapped: &Wrapped,
        is_under_srun: bool,
    ) -> Result<Option<Vec<Task>>, Box<Finding>> {
        let commands = wrapped.commands.iter().map(|it| &it.invocation.words).dedup();
        match commands.map(|words| registry::starts_workers(words)).all_equal_value() {
            Ok(true) => {}
            Ok(false) | Err(None) => return Ok(None),
            Err(Some(_)) => {
                let doubt = "only some of the tasks start workers, which is not modelled";
                return Err(Code::NotModelled.note(doubt).into());
            }
        }
        let plan = &wrapped.plan;
        let layouts = plan.each_node().map(|run| run.layout).collect_vec();
        let (mut followed, mut alike) = (HashMap::new(), HashMap::new());
        for command in &wrapped.commands {
            let layout = layouts[command.node as usize];
            let machine = &plan.machines[plan.layouts[layout].machine];
            let gpus = gpus::of(command, &machine.topology, line, is_under_srun);
            let seat = Seat { machine, cpus: &command.binding.cpus, gpus: gpus.visible.as_deref() };
            let Some(agent) = self.agent(command, &seat)? else { return Ok(None) };
            let started = Rc::new(Started { command: command.clone(), agent, gpus });
            alike.entry((layout, command.local)).or_insert_with(|| started.clone());
            followed.insert(command.rank, started);
        }
        let tasks = plan.seats().map(|seat| {
            let own = followed.get(&seat.rank);
            let started = own.or(alike.get(&(layouts[seat.node as usize], seat.local_rank)))?;
            let is_unwrapped = line.follower.programs.contains(&started.command.invocation.words);
            Some(Task {
                node: seat.node,
                is_followed: own.is_some() || is_unwrapped,
                started: started.clone(),
            })
        });
        let doubt = || Code::NotModelled.note("not all tasks could be followed to their workers");
        Ok(Some(tasks.collect::<Option<_>>().ok_or_else(doubt)?))
    }

    fn agent(&self, command: &RankCommand, seat: &Seat) -> Result<Option<Agent>, Box<Finding>> {
        let (words, state) = (&command.invocation.words, &command.invocation.state);
        let files = ScriptFiles::new(self.checker.planner.system, self.input, state);
        let call =
            Call { words, environment: &state.environment(), read_file: &|it| files.read(it) };
        registry::recognise(&call).map_or(Ok(None), |it| it.launcher.agent(&call, seat))
    }
}

impl Deref for Task {
    type Target = Started;

    fn deref(&self) -> &Started {
        &self.started
    }
}

impl Task {
    pub fn teams(&self) -> Result<&[Team], Box<Finding>> {
        self.agent.teams.as_deref().map_err(Clone::clone)
    }

    /// That of its own host.
    pub fn team(&self) -> Option<&Team> {
        self.agent.teams.as_ref().ok()?.first()
    }

    pub fn workers(&self) -> usize {
        self.team().map_or(0, |team| team.workers as usize)
    }

    /// What its workers see, if that is known and they are meant to use GPUs.
    pub fn worker_gpus(&self) -> Option<Vec<GpuId>> {
        match &self.team()?.gpus {
            _ if self.gpus.are_unasked => None,
            Some(positions) => Some(gpus::at(self.gpus.granted.as_ref()?, positions)),
            None => self.gpus.visible.clone(),
        }
    }

    /// For an agent that reaches its hosts by itself: a task like it on each, and the hosts.
    pub fn on_its_hosts(&self, nodes: &Nodes) -> (Vec<Self>, Vec<Host>) {
        let teams = self.teams().unwrap_or_default();
        let hosts: Option<Vec<Host>> =
            teams.iter().map(|it| it.host.as_ref()?.parse().ok()).collect();
        let own = &self.command.binding;
        let cpus = nodes.granted.first().map_or(&own.cpus, |node| &node.cpus);
        let binding = Binding { cpus: cpus.clone(), unbound: true, ..own.clone() };
        let command = RankCommand { binding, ..self.command.clone() };
        let agent = Agent { teams: Ok(Vec::new()), ..self.agent.clone() };
        let task = |(node, team): (u32, &Team)| {
            let agent = Agent { teams: Ok(vec![team.clone()]), ..agent.clone() };
            let started = Started { command: command.clone(), agent, gpus: self.gpus.clone() };
            Self { node, is_followed: false, started: started.into() }
        };
        ((0..).zip(teams).map(task).collect(), hosts.unwrap_or_default())
    }
}
