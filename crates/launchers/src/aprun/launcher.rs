//! aprun among the launchers.

use rankplan_model::choice::Choice;

use crate::call::Call;
use crate::launched::Launched;
use crate::launcher::{Evidence, Launcher, ModelledRelease, RankVariables};
use crate::surroundings::Surroundings;

pub const LAUNCHER: &dyn Launcher = &Aprun;

struct Aprun;

impl Launcher for Aprun {
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        (call.name() == "aprun").then_some(Evidence::Name)
    }

    fn name(&self) -> Option<Choice> {
        None
    }

    fn release(&self, _: &Surroundings) -> Option<ModelledRelease> {
        Some(ModelledRelease::Any("aprun"))
    }

    fn simulate(&self, call: &Call, surroundings: &Surroundings) -> Launched {
        super::launch(call, surroundings)
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        &[["ALPS_APP_PE", "PALS_LOCAL_RANKID"]]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &[]
    }
}
