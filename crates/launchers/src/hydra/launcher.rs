//! Hydra among the launchers.

use rankplan_model::choice::Choice;
use rankplan_model::release::Library;

use crate::call::Call;
use crate::editing::LineEditor;
use crate::launched::Launched;
use crate::launcher::{Evidence, Launcher, MPIRUN, RankVariables, is_mpirun, likely_options};
use crate::plain::{Form, Shape};
use crate::rebinding::{Goal, Rebinding};
use crate::surroundings::Surroundings;

pub const LAUNCHER: &dyn Launcher = &Hydra;

/// Those that Open MPI lacks. Hydra takes any number of dashes.
const OWN_OPTIONS: &str = "ppn env envall genv genvall genvlist hosts f gpus-per-proc prepend-rank \
                           print-all-exitcodes bootstrap launcher rmk membind";

pub struct Hydra;

impl Launcher for Hydra {
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        let is_its_own = |option: &str| {
            let name = option.trim_start_matches('-');
            name != option && OWN_OPTIONS.split(' ').any(|own| own == name)
                || option.starts_with("user:")
        };
        is_mpirun(call.name()).then(|| match call.name() {
            name if name.contains("mpich") => Evidence::Name,
            name if name.contains("hydra") || likely_options(call).any(is_its_own) => {
                Evidence::SharedOptions
            }
            _ => Evidence::SharedName,
        })
    }

    fn name(&self) -> Option<Choice> {
        Some(MPIRUN)
    }

    fn library(&self) -> Option<Library> {
        Some(Library::Mpich)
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
        super::editor(call, surroundings.mpi.version)
    }

    fn rebindings(&self, goal: Goal, _: &LineEditor) -> Vec<Rebinding> {
        super::rebinding::rebindings(goal)
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        &[["PMI_RANK", "MPI_LOCALRANKID"]]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &["HYDRA_", "MPI"]
    }
}
