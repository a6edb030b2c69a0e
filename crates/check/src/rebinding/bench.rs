//! A script's job and launches, ready for other words to be tried in them.

use std::cell::Cell;
use std::ops::Range;

use itertools::Itertools;
use rankplan_launchers::{Cluster, Nodes};
use rankplan_planner::PlanningError;
use rankplan_shell::Invocation;

use crate::checked::CheckedLine;
use crate::checker::Checker;
use crate::input::Input;
use crate::pass::Pass;
use crate::redact::Redactor;
use crate::scenario::Scenario;
use crate::script;

/// A trial costs about as much as its ranks, so a large job gets fewer.
const RANKS_OF_ALL_TRIALS: usize = 1 << 22;
const RANKS_OF_SMALLEST_TRIAL: usize = 1 << 11;

/// The ranks that have been tried so far.
#[derive(Default)]
pub struct Budget(Cell<usize>);

pub struct Bench<'a> {
    pub pass: &'a Pass<'a>,
    pub nodes: &'a Nodes,
    /// One for each launch.
    pub invocations: Vec<Invocation>,
    pub budget: &'a Budget,
    redactor: Redactor,
}

impl Bench<'_> {
    /// Does nothing if the job gets no nodes.
    pub fn with(
        checker: &Checker,
        input: &Input,
        scenario: &Scenario,
        budget: &Budget,
        body: impl FnOnce(&Bench),
    ) -> Result<(), PlanningError> {
        script::with_pass(checker, input, scenario, false, |pass, state, _| {
            if let (Some(nodes), Ok(parsed)) = (&pass.nodes, rankplan_shell::parse(input.script()))
            {
                let invocations = pass.trace(&parsed, state).0.invocations;
                body(&Bench { pass, nodes, invocations, budget, redactor: pass.redactor(nodes) });
            }
            Ok(())
        })
    }

    /// What comes of `invocation` in the place of the launch at `position`. Nothing once the budget
    /// is spent.
    pub fn launch(
        &self,
        position: usize,
        invocation: &Invocation,
        scenario: &Scenario,
    ) -> Option<CheckedLine> {
        let spent = Some(self.budget.0.get()).filter(|&spent| spent < RANKS_OF_ALL_TRIALS)?;
        let pass = Pass {
            scenario,
            is_trial: true,
            cluster: Cluster { version: scenario.slurm, ..self.pass.cluster },
            grant: self.pass.grant.clone(),
            nodes: self.pass.nodes.clone(),
            ..*self.pass
        };
        let is_alone = self.turn_of(position).len() == 1;
        let launch = pass.launch(invocation, self.nodes, is_alone, &self.redactor).ok()?;
        let ranks = launch.plan().map_or(0, |plan| plan.rank_count() as usize);
        self.budget.0.set(spent + ranks.max(self.nodes.granted.len()).max(RANKS_OF_SMALLEST_TRIAL));
        Some(launch)
    }

    /// The launches that run at the same time as this one, with it.
    pub fn turn_of(&self, position: usize) -> Range<usize> {
        let is_along = |other: &&Invocation| other.turn == self.invocations[position].turn;
        let (before, rest) = self.invocations.split_at(position);
        position - before.iter().rev().take_while(is_along).count()
            ..position + rest.iter().take_while(is_along).count()
    }

    /// The launches that come from the same command of the script as this one, with it.
    pub fn calls_of_line(&self, position: usize) -> impl Iterator<Item = usize> {
        let own = &self.invocations[position].command.span;
        self.invocations.iter().positions(move |other| other.command.span == *own)
    }

    /// On a shared node the job's own CPUs are a guess, and so they are if it may be shared.
    pub fn may_list_cpus(&self) -> bool {
        self.has_whole_nodes() && self.pass.scenario.otherwise.is_empty()
    }

    pub fn has_whole_nodes(&self) -> bool {
        let all = self.nodes.machine.topology.cpus();
        self.nodes.granted.iter().all(|node| node.cpus == all)
    }
}
