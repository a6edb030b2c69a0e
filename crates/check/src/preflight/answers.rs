//! What this host has answered, and what was found with that.

use std::cell::{OnceCell, RefCell};

use rankplan_loader::Loader;
use rankplan_model::finding::Finding;
use rankplan_model::system::System;

use super::module_system::Modules;
use crate::checked::Checked;
use crate::input::{Input, Kind};

/// What is asked of this host is asked once, however often the script is checked.
pub struct Preflight<'a> {
    /// `--preflight` or `--no-preflight`.
    pub(super) wanted: Option<bool>,
    pub(super) loader: Loader<'a>,
    pub(super) modules: Option<Modules<'a>>,
    /// What `srun --mpi=list` says.
    pub(super) plugins: OnceCell<Option<String>>,
    pub(super) report: RefCell<Option<Report>>,
}

#[derive(Default)]
pub(super) struct Report {
    pub findings: Vec<Finding>,
    pub unexamined: Vec<&'static str>,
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

    /// Keeps this host's answers, but nothing of a script whose check was cut short.
    pub(crate) fn begin_script(&self) {
        self.report.take();
        self.modules.iter().for_each(Modules::begin_script);
    }

    /// Adds what the passes over `input` have found, and forgets it.
    pub(crate) fn finish(&self, input: &Input, checked: &mut Checked) {
        let unlooked = || Report {
            findings: Vec::new(),
            unexamined: vec!["whether the programs, modules and files exist (--preflight looks)"],
        };
        if !matches!(input.kind, Kind::Rankfile(_)) {
            let Report { findings, unexamined } = self.report.take().unwrap_or_else(unlooked);
            checked.findings.extend(findings);
            checked.unexamined.extend(unexamined.into_iter().map(str::to_owned));
        }
    }
}
