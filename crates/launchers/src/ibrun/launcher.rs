//! ibrun among the launchers.

use rankplan_model::choice::Choice;

use crate::call::Call;
use crate::launched::Launched;
use crate::launcher::{Evidence, Launcher, ModelledRelease, RankVariables};
use crate::surroundings::Surroundings;

pub const LAUNCHER: &dyn Launcher = &Ibrun;

struct Ibrun;

impl Launcher for Ibrun {
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        (call.name() == "ibrun").then_some(Evidence::Name)
    }

    fn name(&self) -> Option<Choice> {
        None
    }

    fn release(&self, _: &Surroundings) -> Option<ModelledRelease> {
        Some(ModelledRelease::Any("ibrun"))
    }

    fn simulate(&self, call: &Call, surroundings: &Surroundings) -> Launched {
        super::launch(call, surroundings.nodes)
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        &[["PMI_RANK", "MPI_LOCALRANKID"]]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &["IBRUN_", "TACC_"]
    }
}
