//! What is known while one script is examined.

use std::cell::{Cell, RefCell};

use itertools::Itertools;
use rankplan_loader::Loader;
use rankplan_model::finding::Finding;
use rankplan_model::source::Span;
use rankplan_model::system::System;
use rankplan_shell::{Folders, State};

use super::answers::Report;
use crate::pass::Pass;

pub const AFTER_UNKNOWN_SETUP: &str =
    "the programs and libraries that a command such as `conda activate` may bring";
pub const UNKNOWN_PATHS: &str = "files whose paths are known only when the job runs";
pub const MADE_BY_THE_JOB: &str = "files that the script may create or change";
pub const ON_THE_NODES: &str = "files that only the compute nodes may have";
pub const IN_CONTAINERS: &str = "what the container holds";

pub struct Examiner<'a> {
    pub pass: &'a Pass<'a>,
    pub system: &'a dyn System,
    pub loader: &'a Loader<'a>,
    /// The job gets the variables of the shell that submits it.
    pub inherits_variables: bool,
    /// The job's shell reads a profile, whose functions this process cannot see.
    pub reads_profile: bool,
    /// The script has run a command that may be one of those.
    pub has_unknown_function: bool,
    /// The job waits for another, which may write its inputs.
    pub follows_job: bool,
    pub findings: Vec<Finding>,
    /// The commands that are sure to fail, and so write and set nothing.
    pub dead: Vec<Span>,
    /// Each folder that a `cd` does not reach.
    pub detours: Vec<Detour>,
    /// The positions of the findings about modules and sourced files so far.
    pub failed_setups: Vec<usize>,
    /// The script asks for these files and programs, by their last names.
    pub tested: Vec<String>,
    pub launches: usize,
    /// The host lacks what any host would have that the script is meant for.
    pub seems_for_elsewhere: Cell<bool>,
    unexamined: RefCell<Vec<&'static str>>,
}

pub struct Detour {
    pub missing: String,
    /// Where the script stays, and the position of the finding. Nothing if the script is ready for
    /// the failure, or the folder may be there after all.
    pub stay: Option<(Folders, usize)>,
}

impl<'a> Examiner<'a> {
    pub fn new(pass: &'a Pass<'a>) -> Self {
        Self {
            pass,
            system: pass.checker.planner.system,
            loader: &pass.checker.preflight.loader,
            inherits_variables: true,
            reads_profile: false,
            has_unknown_function: false,
            follows_job: false,
            findings: Vec::new(),
            dead: Vec::new(),
            detours: Vec::new(),
            failed_setups: Vec::new(),
            tested: Vec::new(),
            launches: 0,
            seems_for_elsewhere: Cell::new(false),
            unexamined: RefCell::default(),
        }
    }

    pub fn leave_out(&self, what: &'static str) {
        let mut unexamined = self.unexamined.borrow_mut();
        if !unexamined.contains(&what) {
            unexamined.push(what);
        }
    }

    pub fn is_dead(&self, command: Option<&Span>) -> bool {
        command.is_some_and(|command| self.dead.contains(command))
    }

    /// Whether PATH, the functions and the other variables are as `state` has them.
    pub fn knows_setup(&self, state: &State) -> bool {
        !self.has_unknown_function
            && state.unknown_setups.iter().all(|command| self.is_dead(command.as_ref()))
    }

    pub(super) fn into_report(self) -> Report {
        let findings = self.findings.into_iter().unique_by(|it| (it.message.clone(), it.line()));
        Report { findings: findings.collect(), unexamined: self.unexamined.into_inner() }
    }
}
