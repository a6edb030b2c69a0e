//! PALS among the launchers.

use rankplan_model::choice::Choice;
use rankplan_model::release::Library;

use crate::call::Call;
use crate::launched::Launched;
use crate::launcher::{
    Evidence, Launcher, ModelledRelease, RankVariables, is_mpirun, likely_options,
};
use crate::surroundings::Surroundings;

pub const LAUNCHER: &dyn Launcher = &Pals;

pub const NAME: Choice =
    Choice { name: "pals", aliases: &[], help: Some("HPE Cray's PALS mpiexec") };

pub struct Pals;

impl Launcher for Pals {
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        let binds =
            || likely_options(call).any(|option| ["--cpu-bind", "--depth"].contains(&option));
        is_mpirun(call.name())
            .then(|| if binds() { Evidence::Options } else { Evidence::SharedName })
    }

    fn name(&self) -> Option<Choice> {
        Some(NAME)
    }

    fn library(&self) -> Option<Library> {
        Some(Library::Cray)
    }

    fn release(&self, _: &Surroundings) -> Option<ModelledRelease> {
        Some(ModelledRelease::Any("PALS"))
    }

    fn simulate(&self, call: &Call, surroundings: &Surroundings) -> Launched {
        super::launch(call, surroundings.nodes)
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        &[["PALS_RANKID", "PALS_LOCAL_RANKID"], ["PMI_RANK", "PMI_LOCAL_RANK"]]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &["PALS_"]
    }
}
