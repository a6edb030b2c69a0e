//! lrun among the launchers.

use rankplan_model::choice::Choice;

use crate::call::Call;
use crate::launched::Launched;
use crate::launcher::{Evidence, Launcher, ModelledRelease, RankVariables};
use crate::surroundings::Surroundings;

pub const LAUNCHER: &dyn Launcher = &Lrun;

struct Lrun;

impl Launcher for Lrun {
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        (call.name() == "lrun").then_some(Evidence::Name)
    }

    fn name(&self) -> Option<Choice> {
        None
    }

    fn release(&self, _: &Surroundings) -> Option<ModelledRelease> {
        Some(ModelledRelease::Any("lrun"))
    }

    fn simulate(&self, call: &Call, surroundings: &Surroundings) -> Launched {
        super::launch(call, surroundings.nodes)
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        &[
            ["JSM_NAMESPACE_RANK", "JSM_NAMESPACE_LOCAL_RANK"],
            ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"],
        ]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &[]
    }
}
