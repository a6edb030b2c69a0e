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

pub trait Tool: Sync {
    /// What `--launcher` calls it.
    const NAME: Option<Choice> = None;
    const GRAMMAR: &Grammar;

    /// Nothing for another's line.
    fn start(words: &[Word]) -> Option<Start<'_>>;

    /// Nothing if it only prints its help.
    fn read(start: Start, call: &Call, seat: &Seat) -> Outcome<Option<Agent>>;
}

impl<T: Tool> Launcher for T {
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        T::start(call.words).map(|_| Evidence::Name)
    }

    fn name(&self) -> Option<Choice> {
        T::NAME
    }

    fn release(&self, _: &Surroundings) -> Option<ModelledRelease> {
        Some(ModelledRelease::Any(T::GRAMMAR.launcher))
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
        let next = T::start(words).and_then(|start| start.arguments.first());
        !next.is_some_and(|word| {
            T::GRAMMAR.has(word) || word.shown().ends_with(".py") || word.may_be_options()
        })
    }

    fn agent(&self, call: &Call, seat: &Seat) -> Result<Option<Agent>, Box<Finding>> {
        T::start(call.words).map_or(Ok(None), |start| T::read(start, call, seat))
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        WORKER_VARIABLES
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &[]
    }
}
