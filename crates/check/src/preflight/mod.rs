//! Looks on this host for the programs, libraries, modules and files that a script needs.
//!
//! The script is followed once more, with this host's variables. The shell lists what each command
//! needs, and `review` weighs each lack by what becomes of the script.

mod binaries;
mod examiner;
mod fault;
mod files;
mod header;
mod launch;
mod module_command;
mod module_system;
mod mpi;
mod names;
mod operands;
mod programs;
mod review;
mod search_path;
mod setup;
mod sight;
mod standing;
mod weighing;

use std::cell::{OnceCell, RefCell};

use rankplan_loader::Loader;
use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::Text;
use rankplan_model::system::System;
use rankplan_shell::{Dialect, Host, ModuleSystem, Parsed, State};

use crate::checked::Checked;
use crate::checker::Checker;
use crate::input::{Input, Kind, Reader};
use crate::pass::Pass;
use examiner::Examiner;
use module_system::Modules;
use standing::Standing;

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

/// What is asked of this host is asked once, however often the script is checked.
pub struct Preflight<'a> {
    /// `--preflight` or `--no-preflight`.
    wanted: Option<bool>,
    loader: Loader<'a>,
    modules: Option<Modules<'a>>,
    /// What `srun --mpi=list` says.
    plugins: OnceCell<Option<String>>,
    report: RefCell<Option<Report>>,
}

#[derive(Default)]
struct Report {
    findings: Vec<Finding>,
    unexamined: Vec<&'static str>,
}

impl<'a> Preflight<'a> {
    pub fn new(system: &'a dyn System, wanted: Option<bool>) -> Self {
        let modules = Modules::find(system);
        Self {
            wanted,
            loader: Loader::new(system),
            modules,
            plugins: OnceCell::new(),
            report: RefCell::default(),
        }
    }

    /// Adds what the passes over `input` have found, and forgets it.
    pub(crate) fn finish(&self, input: &Input, checked: &mut Checked) {
        let unlooked = || Report {
            findings: Vec::new(),
            unexamined: vec!["the programs and files (--preflight)"],
        };
        if !matches!(input.kind, Kind::Rankfile(_)) {
            let Report { findings, unexamined } = self.report.take().unwrap_or_else(unlooked);
            checked.findings.extend(findings);
            checked.unexamined.extend(unexamined.into_iter().map(str::to_owned));
        }
    }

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
