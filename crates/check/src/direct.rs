//! A known application that a script starts with no launcher. It is one process, on the script's node.

use rankplan_launchers::{
    Call, Evidence, Launched, Launcher, ModelledRelease, RankVariables, Surroundings, registry,
};
use rankplan_model::choice::Choice;
use rankplan_model::source::Word;

pub struct Direct;

pub fn is_direct(words: &[Word]) -> bool {
    registry::recognise_words(words).is_none() && rankplan_applications::is_known(words)
}

impl Launcher for Direct {
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        is_direct(call.words).then_some(Evidence::Name)
    }

    fn name(&self) -> Option<Choice> {
        None
    }

    fn release(&self, _: &Surroundings) -> Option<ModelledRelease> {
        Some(ModelledRelease::Any("the script's node"))
    }

    fn simulate(&self, call: &Call, surroundings: &Surroundings) -> Launched {
        Launched::alone(surroundings.nodes, call.words)
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        &[]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &[]
    }
}
