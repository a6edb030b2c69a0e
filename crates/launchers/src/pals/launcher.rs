//! PALS among the launchers.

use itertools::Itertools;
use rankplan_model::choice::Choice;
use rankplan_model::job::Site;
use rankplan_model::release::Library;

use crate::batch;
use crate::call::Call;
use crate::editing::LineEditor;
use crate::launched::Launched;
use crate::launcher::{
    Evidence, Launcher, ModelledRelease, RankVariables, is_mpirun, likely_options,
};
use crate::mpiexec::{self, line::Style};
use crate::plain::{Form, Shape};
use crate::rebinding::{Goal, Rebinding};
use crate::surroundings::Surroundings;

pub const LAUNCHER: &dyn Launcher = &Pals;

pub const NAME: Choice =
    Choice { name: "pals", aliases: &[], help: Some("HPE Cray's PALS mpiexec") };

/// Those that no other `mpiexec` has.
const OWN_OPTIONS: &str = "cpu-bind depth gpu-bind mem-bind pmi line-buffer no-line-buffer label \
                           no-vni single-node-vni transfer no-transfer abort-on-failure \
                           no-abort-on-failure rlimits";
const OWN_VARIABLES: [&str; 4] = ["PALS_NRANKS", "PALS_PPN", "PALS_DEPTH", "PALS_CPU_BIND"];

/// Whether the site's launcher is PALS.
pub fn is_at(site: Option<&Site>) -> bool {
    site.is_some_and(|site| site.launcher.as_deref() == Some(NAME.name))
}

pub struct Pals;

impl Launcher for Pals {
    fn recognise(&self, call: &Call) -> Option<Evidence> {
        let is_its_own =
            |option: &str| OWN_OPTIONS.split(' ').any(|own| option.trim_start_matches('-') == own);
        // Open MPI's `-d` takes no value.
        let is_depth = |(option, next): (&str, &str)| option == "-d" && next.parse::<u32>().is_ok();
        let options = likely_options(call);
        let mut flags = options.clone().filter(|word| word.starts_with('-'));
        is_mpirun(call.name()).then(|| {
            if flags.any(is_its_own) || options.tuple_windows().any(is_depth) {
                Evidence::Options
            } else if call.environment.keys().any(|name| OWN_VARIABLES.contains(&name.as_str())) {
                Evidence::Variables
            } else {
                Evidence::SharedName
            }
        })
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

    fn plain_forms(&self, shape: &Shape) -> Vec<Form> {
        super::forms::forms(shape)
    }

    fn simulate(&self, call: &Call, surroundings: &Surroundings) -> Launched {
        // A count may be worked out from a number of nodes that is only a guess.
        let guess = surroundings.grant.and_then(|grant| grant.guess.as_ref());
        let is_size_known = guess.is_none_or(|guess| !guess.is_of_size);
        if let Some(refusal) = super::without_ranks(call).filter(|_| is_size_known) {
            return Launched::stopped(refusal);
        }
        let kind = batch::kind_of(surroundings).filter(|_| is_at(surroundings.cluster.site));
        super::launch(call, surroundings.nodes, kind.and_then(|kind| kind.cpu_bind).as_deref())
    }

    fn editor<'a>(&self, call: &Call<'a>, _: &Surroundings<'a>) -> Option<LineEditor<'a>> {
        mpiexec::editor(call, 1, super::OPTIONS.into(), Style::Mpiexec)
    }

    fn rebindings(&self, goal: Goal, _: &LineEditor) -> Vec<Rebinding> {
        super::rebinding::rebindings(goal)
    }

    fn rank_variables(&self) -> &'static [RankVariables] {
        &[["PALS_RANKID", "PALS_LOCAL_RANKID"], ["PMI_RANK", "PMI_LOCAL_RANK"]]
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        &["PALS_"]
    }
}
