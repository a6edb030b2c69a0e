//! Follows the script with this host's variables and modules.

use rankplan_model::finding::Code;
use rankplan_model::source::Text;
use rankplan_shell::{Dialect, Host, ModuleSystem, Parsed, State};

use super::answers::Preflight;
use super::examiner::Examiner;
use super::module_system::Modules;
use super::standing::Standing;
use crate::checker::Checker;
use crate::input::{Input, Kind, Reader};
use crate::pass::Pass;

/// A job has its own variables with these starts, or none.
const OF_THE_JOB: [&str; 14] = [
    "BASH",
    "CUDA_VISIBLE",
    "FLUX_",
    "HOSTNAME",
    "LOCAL",
    "LSB_",
    "OLDPWD",
    "PBS_",
    "PWD",
    "SLURM",
    "TMP",
    "XDG_RUNTIME",
    "_",
    "IFS",
];
/// One that this host lacks is known to be empty.
const SEARCH_PATHS: [&str; 3] = ["LD_LIBRARY_PATH", "LD_PRELOAD", "MODULEPATH"];

impl Preflight<'_> {
    fn standing(&self, checker: &Checker, input: &Input) -> Standing {
        match self.wanted {
            _ if matches!(input.kind, Kind::Rankfile(_)) => Standing::Elsewhere,
            Some(true) => Standing::Here,
            Some(false) => Standing::Elsewhere,
            None => Standing::of(checker, input),
        }
    }
}

impl Pass<'_> {
    /// With this host's module system, if the job is to be submitted here.
    pub(crate) fn host(&self) -> Host<'_> {
        let preflight = self.checker.preflight;
        let is_here = |_: &_| preflight.standing(self.checker, self.input) != Standing::Elsewhere;
        let modules = preflight.modules.as_ref().filter(is_here);
        Host { modules: modules.map(|it| it as &dyn ModuleSystem), records_needs: false }
    }

    /// Only the first pass does it, which has the likeliest assumptions.
    pub(crate) fn preflight(&self, parsed: &Parsed, state: &State) {
        let preflight = self.checker.preflight;
        if preflight.report.borrow().is_some() {
            return;
        }
        let standing = preflight.standing(self.checker, self.input);
        if standing == Standing::Elsewhere {
            return;
        }
        let mut examiner = Examiner::new(self);
        let mut state = self.with_host_variables(state.clone());
        examiner.review_header(&mut state);
        if matches!(parsed.dialect, Dialect::Bash | Dialect::LikeBash(_)) {
            let host = Host { records_needs: true, ..self.host() };
            let system = self.checker.planner.system;
            let disk = |path: &str| self.input.read_beside(system, path, Reader::Shell);
            let trace = rankplan_shell::follow_on(host, parsed, state, &disk, &|_| false);
            examiner.review_script(&trace);
        } else {
            examiner.leave_out("the programs and files of a script that is not for bash");
        }
        if standing == Standing::Likely && examiner.seems_for_elsewhere.get() {
            return;
        }
        let mut report = examiner.into_report();
        if preflight.modules.as_ref().is_some_and(Modules::has_failed) {
            let doubt = "the module system did not answer, so what the modules set is not known";
            report.findings.push(Code::NotModelled.note(doubt));
        }
        preflight.report.replace(Some(report));
    }

    fn with_host_variables(&self, mut state: State) -> State {
        for (name, value) in self.checker.planner.system.variables() {
            let is_of_job = OF_THE_JOB.iter().any(|start| name.starts_with(start));
            if !is_of_job && !state.variables.contains_key(&name) {
                state.export(&name, Text::from(value));
            }
        }
        for name in SEARCH_PATHS {
            state.variables.entry(name.to_owned()).or_default();
        }
        state
    }
}
