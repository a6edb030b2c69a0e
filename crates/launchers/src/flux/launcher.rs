//! `flux run` among the launchers.

use rankplan_model::choice::Choice;

use crate::call::Call;
use crate::editing::LineEditor;
use crate::launched::Launched;
use crate::launcher::{Evidence, Launcher, ModelledRelease, RankVariables};
use crate::mpiexec::{self, line::Style};
use crate::plain::{Form, Shape};
use crate::surroundings::Surroundings;

pub const LAUNCHER: &dyn Launcher = &FluxRun;

pub const NAME: Choice = Choice { name: "flux", aliases: &[], help: Some("flux run") };

pub struct FluxRun;

impl Launcher for FluxRun {
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        let starts_ranks = call.words.get(1).is_some_and(|verb| verb == "run" || verb == "submit");
        (call.name() == "flux" && starts_ranks).then_some(Evidence::Name)
    }

    fn name(&self) -> Option<Choice> {
        Some(NAME)
    }

    fn release(&self, _: &Surroundings) -> Option<ModelledRelease> {
        Some(ModelledRelease::Any("Flux"))
    }

    fn plain_forms(&self, shape: &Shape) -> Vec<Form> {
        super::forms::forms(shape)
    }

    fn simulate(&self, call: &Call, surroundings: &Surroundings) -> Launched {
        super::launch(call, surroundings.nodes)
    }

    fn editor<'a>(&self, call: &Call<'a>, _: &Surroundings<'a>) -> Option<LineEditor<'a>> {
        mpiexec::editor(call, 2, super::OPTIONS.into(), Style::Gnu)
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        &[["FLUX_TASK_RANK", "FLUX_TASK_LOCAL_ID"]]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &[]
    }
}
