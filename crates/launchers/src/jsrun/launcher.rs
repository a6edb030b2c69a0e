//! jsrun among the launchers.

use rankplan_model::choice::Choice;

use crate::call::Call;
use crate::editing::LineEditor;
use crate::launched::Launched;
use crate::launcher::{Evidence, Launcher, ModelledRelease, RankVariables};
use crate::mpiexec::{self, line::Style};
use crate::plain::{Form, Setting, Shape};
use crate::rebinding::{Goal, Rebinding, with_forms};
use crate::surroundings::Surroundings;

pub const LAUNCHER: &dyn Launcher = &Jsrun;

pub const NAME: Choice =
    Choice { name: "jsrun", aliases: &[], help: Some("IBM's jsrun, under LSF") };

pub struct Jsrun;

impl Launcher for Jsrun {
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        (call.name() == "jsrun").then_some(Evidence::Name)
    }

    fn name(&self) -> Option<Choice> {
        Some(NAME)
    }

    fn release(&self, _: &Surroundings) -> Option<ModelledRelease> {
        Some(ModelledRelease::Any("jsrun"))
    }

    fn plain_forms(&self, shape: &Shape) -> Vec<Form> {
        super::forms::forms(shape)
    }

    fn simulate(&self, call: &Call, surroundings: &Surroundings) -> Launched {
        super::launch(call, surroundings.nodes)
    }

    fn editor<'a>(&self, call: &Call<'a>, _: &Surroundings<'a>) -> Option<LineEditor<'a>> {
        mpiexec::editor(call, 1, super::OPTIONS.into(), Style::Gnu)
    }

    fn rebindings(&self, goal: Goal, _: &LineEditor) -> Vec<Rebinding> {
        let Goal::Shape(shape) = goal else { return Vec::new() };
        let packed = Rebinding::of([Setting::spaced("--bind", "packed:").and(shape.cores)]);
        with_forms([packed], self.plain_forms(shape))
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        super::RANK_VARIABLES
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &[]
    }
}
