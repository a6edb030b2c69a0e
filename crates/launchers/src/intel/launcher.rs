//! Intel MPI's mpirun among the launchers.

use rankplan_model::choice::Choice;
use rankplan_model::release::Library;

use crate::call::Call;
use crate::editing::LineEditor;
use crate::launched::Launched;
use crate::launcher::{Evidence, Launcher, RankVariables, is_mpirun};
use crate::mpiexec::{self, line::Style};
use crate::plain::{Form, Shape};
use crate::rebinding::{Goal, Rebinding};
use crate::surroundings::Surroundings;

pub const LAUNCHER: &dyn Launcher = &Intel;

pub const NAME: Choice = Choice { name: "intel", aliases: &[], help: Some("Intel MPI's mpirun") };

pub struct Intel;

impl Launcher for Intel {
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        let pins = || call.environment.keys().any(|name| name.starts_with("I_MPI_PIN"));
        is_mpirun(call.name())
            .then(|| if pins() { Evidence::Variables } else { Evidence::SharedName })
    }

    fn name(&self) -> Option<Choice> {
        Some(NAME)
    }

    fn library(&self) -> Option<Library> {
        Some(Library::Intel)
    }

    fn plain_forms(&self, shape: &Shape) -> Vec<Form> {
        super::forms::forms(shape)
    }

    fn simulate(&self, call: &Call, surroundings: &Surroundings) -> Launched {
        super::launch(call, surroundings.nodes, surroundings.mpi)
    }

    fn editor<'a>(&self, call: &Call<'a>, _: &Surroundings<'a>) -> Option<LineEditor<'a>> {
        mpiexec::editor(call, 1, super::OPTIONS.into(), Style::Mpiexec)
    }

    fn rebindings(&self, goal: Goal, _: &LineEditor) -> Vec<Rebinding> {
        super::rebinding::rebindings(goal)
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        &[["PMI_RANK", "MPI_LOCALRANKID"]]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &["I_MPI_"]
    }
}
