//! Open MPI's mpirun among the launchers.

use rankplan_model::choice::Choice;
use rankplan_model::release::Library;

use crate::call::Call;
use crate::editing::LineEditor;
use crate::launched::Launched;
use crate::launcher::{Evidence, Launcher, MPIRUN, RankVariables, is_mpirun};
use crate::plain::{Form, Shape};
use crate::rebinding::{Goal, Rebinding};
use crate::surroundings::Surroundings;

pub const LAUNCHER: &dyn Launcher = &OpenMpi;

pub struct OpenMpi;

impl Launcher for OpenMpi {
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        let name = call.name();
        let stem = name.split(['.', '-']).next().unwrap_or(name);
        if ["orterun", "prterun"].contains(&stem) || is_mpirun(name) && name.contains("openmpi") {
            return Some(Evidence::Name);
        }
        is_mpirun(name).then_some(Evidence::SharedName)
    }

    fn name(&self) -> Option<Choice> {
        Some(MPIRUN)
    }

    fn library(&self) -> Option<Library> {
        Some(Library::OpenMpi)
    }

    fn plain_forms(&self, shape: &Shape) -> Vec<Form> {
        super::forms::forms(shape)
    }

    fn simulate(&self, call: &Call, surroundings: &Surroundings) -> Launched {
        super::launch(call, surroundings.nodes, surroundings.mpi)
    }

    fn editor<'a>(
        &self,
        call: &Call<'a>,
        surroundings: &Surroundings<'a>,
    ) -> Option<LineEditor<'a>> {
        super::editing::editor(call, surroundings.mpi)
    }

    fn rebindings(&self, goal: Goal, line: &LineEditor) -> Vec<Rebinding> {
        super::rebinding::rebindings(goal, line)
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        &[["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"]]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &["OMPI_", "PRTE_"]
    }
}
