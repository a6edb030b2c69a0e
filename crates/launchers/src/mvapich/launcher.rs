//! MVAPICH among the launchers.

use rankplan_model::choice::Choice;
use rankplan_model::release::Library;

use crate::call::Call;
use crate::editing::LineEditor;
use crate::hydra;
use crate::launched::Launched;
use crate::launcher::{Evidence, Launcher, MPIRUN, RankVariables};
use crate::plain::{Form, Setting, Shape};
use crate::rebinding::{Goal, Rebinding};
use crate::surroundings::Surroundings;

pub const LAUNCHER: &dyn Launcher = &Mvapich;

pub struct Mvapich;

impl Launcher for Mvapich {
    /// Its `mpiexec` looks like MPICH's, and only the job's MPI tells them apart.
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        (call.name() == super::RSH).then_some(Evidence::Name)
    }

    fn name(&self) -> Option<Choice> {
        Some(MPIRUN)
    }

    fn library(&self) -> Option<Library> {
        Some(Library::Mvapich)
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
        super::editor(call, surroundings.mpi)
    }

    fn rebindings(&self, goal: Goal, _: &LineEditor) -> Vec<Rebinding> {
        let switches = super::forms::AFFINITY_SWITCHES.map(|name| Setting::joined(name, "0"));
        let mut all = hydra::rebinding::rebindings(goal);
        all.iter_mut().for_each(|it| it.form.variables.extend(switches.clone()));
        all
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        &[["PMI_RANK", "MPI_LOCALRANKID"], ["MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK"]]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &["HYDRA_", "MPI", "MV2_", "MVP_"]
    }
}
