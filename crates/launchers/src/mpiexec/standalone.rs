//! A launcher that has a command of its own, is part of no MPI, and has no writer.

use rankplan_model::choice::Choice;

use crate::call::Call;
use crate::launched::Launched;
use crate::launcher::{Evidence, Launcher, ModelledRelease, RankVariables};
use crate::surroundings::Surroundings;

pub struct Standalone {
    pub command: &'static str,
    pub model: fn(&Call, &Surroundings) -> Launched,
    pub rank_variables: &'static [RankVariables],
    pub variable_prefixes: &'static [&'static str],
}

impl Launcher for Standalone {
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        (call.name() == self.command).then_some(Evidence::Name)
    }

    fn name(&self) -> Option<Choice> {
        None
    }

    fn release(&self, _: &Surroundings) -> Option<ModelledRelease> {
        Some(ModelledRelease::Any(self.command))
    }

    fn simulate(&self, call: &Call, surroundings: &Surroundings) -> Launched {
        (self.model)(call, surroundings)
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        self.rank_variables
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        self.variable_prefixes
    }
}
