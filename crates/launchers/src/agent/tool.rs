//! A launcher whose calls are agents, among the launchers.

use rankplan_model::choice::Choice;
use rankplan_model::finding::Finding;
use rankplan_model::source::Word;

use super::arguments::Grammar;
use super::description::{Agent, Seat};
use super::python::Start;
use crate::call::Call;
use crate::launched::Launched;
use crate::launcher::{Evidence, Launcher, ModelledRelease, RankVariables};
use crate::mpiexec::Outcome;
use crate::surroundings::Surroundings;

pub const WORKER_VARIABLES: &[RankVariables] = &[["RANK", "LOCAL_RANK"]];

pub struct Tool {
    pub name: Option<Choice>,
    pub grammar: &'static Grammar,
    /// Nothing for another's line.
    pub start: fn(&[Word]) -> Option<Start<'_>>,
    pub agent: fn(Start, &Call, &Seat) -> Outcome<Option<Agent>>,
}

impl Launcher for Tool {
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        (self.start)(call.words).map(|_| Evidence::Name)
    }

    fn name(&self) -> Option<Choice> {
        self.name
    }

    fn release(&self, _: &Surroundings) -> Option<ModelledRelease> {
        Some(ModelledRelease::Any(self.grammar.launcher))
    }

    /// The agent itself is one process, here as in each task of another launcher.
    fn simulate(&self, call: &Call, surroundings: &Surroundings) -> Launched {
        Launched::alone(surroundings.nodes, call.words)
    }

    fn simulate_under(&self, outer: Launched, _: &Call, _: &Call, _: &Surroundings) -> Launched {
        outer
    }

    fn starts_workers(&self) -> bool {
        true
    }

    fn is_only_named(&self, words: &[Word]) -> bool {
        let next = (self.start)(words).and_then(|start| start.arguments.first());
        !next.is_some_and(|word| {
            self.grammar.has(word) || word.shown().ends_with(".py") || word.may_be_options()
        })
    }

    fn agent(&self, call: &Call, seat: &Seat) -> Result<Option<Agent>, Box<Finding>> {
        (self.start)(call.words).map_or(Ok(None), |start| (self.agent)(start, call, seat))
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        &[]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &[]
    }
}
