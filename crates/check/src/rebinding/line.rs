//! One launch line, with what becomes of it under other options, on each release that it may meet.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_launchers::{Call, Launcher, LineEditor, slurm};
use rankplan_model::finding::{Code, Finding, Severity};
use rankplan_model::release::{Library, Mpi};
use rankplan_shell::Invocation;

use super::bench::Bench;
use super::candidate::Candidate;
use crate::checked::{CheckedLine, Known};
use crate::scenario::{Alternative, Scenario};

type Trials = HashMap<(String, usize), Option<Rc<CheckedLine>>>;

pub struct Line<'a> {
    pub bench: &'a Bench<'a>,
    pub position: usize,
    pub invocation: &'a Invocation,
    pub launcher: &'static dyn Launcher,
    pub editor: LineEditor<'a>,
    /// The assumed scenario, and then one for each other release of its launcher.
    pub releases: Vec<Scenario>,
    /// Its MPI is a guess, and it may be for one of these.
    other_mpis: Vec<Scenario>,
    trials: RefCell<Trials>,
}

impl Line<'_> {
    /// Nothing if its options cannot be edited.
    pub fn with<T>(bench: &Bench, position: usize, body: impl FnOnce(&Line) -> T) -> Option<T> {
        let (pass, invocation) = (bench.pass, bench.invocations.get(position)?);
        let environment = &invocation.state.environment();
        let call = Call { words: &invocation.words, environment, read_file: &|_| None };
        let (line_mpi, surroundings) = pass.launcher_of(&call, invocation, bench.nodes)?;
        let (launcher, mpi) = (line_mpi.launcher, line_mpi.mpi);
        let guessed = |library: Library| {
            let releases = Mpi::typical(library).filter(move |&other| other != mpi);
            releases.map(|other| pass.scenario.with(&[Alternative::Mpi(other)]))
        };
        let mut releases = vec![pass.scenario.clone()];
        let mut other_mpis = Vec::new();
        match launcher.library().map(|_| line_mpi.known) {
            None => releases.extend(other_slurms(bench).filter(|_| call.name() == "srun")),
            Some(Known::Release) => releases.extend(
                pass.checker
                    .mpis
                    .iter()
                    .skip(1)
                    .map(|&mpi| Scenario { mpi: Some(mpi), ..pass.scenario.clone() }),
            ),
            Some(Known::Library) => releases.extend(guessed(mpi.library)),
            Some(Known::Installed | Known::Nothing) => {
                releases.extend(guessed(mpi.library));
                let libraries = [Library::OpenMpi, Library::Mpich, Library::Intel].into_iter();
                other_mpis.extend(libraries.filter(|&it| it != mpi.library).flat_map(guessed));
            }
        }
        let (editor, trials) = (launcher.editor(&call, &surroundings)?, RefCell::default());
        Some(body(&Line {
            bench,
            position,
            invocation,
            launcher,
            editor,
            releases,
            other_mpis,
            trials,
        }))
    }

    /// `release` is a position in [`Self::releases`].
    pub fn attempt(&self, candidate: &Candidate, release: usize) -> Option<Rc<CheckedLine>> {
        let scenario = self.releases.iter().chain(&self.other_mpis).nth(release)?;
        let mut trials = self.trials.borrow_mut();
        let trial = trials.entry((candidate.to_string(), release)).or_insert_with(|| {
            let invocation = candidate.applied_to(self.invocation);
            self.bench.launch(self.position, &invocation, scenario).map(Rc::new)
        });
        trial.clone()
    }

    pub fn unchanged(&self) -> Candidate<'_> {
        Candidate::new(self.editor.clone())
    }

    /// Whether `candidate` would do harm under another MPI that runs the line today.
    pub fn ties_to_mpi(&self, candidate: &Candidate) -> bool {
        let first = self.releases.len();
        (first..first + self.other_mpis.len()).any(|release| {
            let before = self.attempt(&self.unchanged(), release).filter(|it| it.plan().is_some());
            let after = || self.attempt(candidate, release);
            before.is_some_and(|before| after().is_none_or(|after| !is_no_worse(&before, &after)))
        })
    }
}

fn other_slurms(bench: &Bench) -> impl Iterator<Item = Scenario> {
    let (checker, scenario) = (bench.pass.checker, bench.pass.scenario);
    let is_open = checker.slurms.is_empty() && !checker.site_knows_slurm();
    let versions = if is_open { &slurm::TURNING_POINTS[..] } else { checker.slurms };
    let others = versions.iter().filter(|&&version| version != scenario.slurm).unique();
    others.map(|&version| scenario.with(&[Alternative::Slurm(version)]))
}

/// Whether `after` has no error, warning or gap that `before` lacks.
pub fn is_no_worse(before: &CheckedLine, after: &CheckedLine) -> bool {
    let matters = |it: &&Finding| it.severity > Severity::Note || it.code == Code::NotModelled;
    let was_there = |new: &Finding| {
        before.findings.iter().any(|old| old.code == new.code && old.severity >= new.severity)
    };
    after.plan().is_some()
        && after.is_binding_unknown <= before.is_binding_unknown
        && after.findings.iter().filter(matters).all(was_there)
}
