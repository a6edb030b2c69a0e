//! They are recognised, so that a script which uses one gets no all-clear.

use rankplan_model::choice::Choice;
use rankplan_model::finding::Code;

use crate::call::Call;
use crate::launched::Launched;
use crate::launcher::{Evidence, Launcher, RankVariables};
use crate::surroundings::Surroundings;

pub const LAUNCHER: &dyn Launcher = &Unmodelled;

const NAMES: [&str; 5] = ["horovodrun", "prun", "mpiexec_mpt", "salloc", "sbatch"];

struct Unmodelled;

impl Launcher for Unmodelled {
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        NAMES.contains(&call.name()).then_some(Evidence::Name)
    }

    fn name(&self) -> Option<Choice> {
        None
    }

    fn simulate(&self, call: &Call, _: &Surroundings) -> Launched {
        let doubt = Code::NotModelled.note(format!("{} is not modelled", call.words[0]));
        Launched::stopped(doubt.at(call.words.first()))
    }

    /// The outer launcher's binding holds for it as for any program.
    fn simulate_under(&self, outer: Launched, _: &Call, _: &Call, _: &Surroundings) -> Launched {
        outer
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        &[]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &[]
    }
}
