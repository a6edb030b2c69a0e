//! One thing that a script may need for its plan.

use rankplan_launchers::Purpose;
use rankplan_model::source::{Assignment, Word};

#[derive(Clone)]
pub enum Change {
    Directive(Directive),
    /// An option of the plan's line, with its value. It takes the place of the same option.
    Option(Vec<Word>),
    /// The script's own count of this name gets the plan's number.
    Recount(String, Purpose),
    /// The script's own option of this name goes.
    Drop(String),
    Variable(Assignment),
    /// The launcher must not see the job's counts of CPUs.
    Unset,
    /// Each rank starts through a function of rankplan's. The changes keep the launcher off the GPUs
    /// that this picks, which under device cgroups it would hide or renumber.
    Wrapper(Vec<Change>),
}

/// What a header may lack and still give the plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Directive {
    Tasks,
    TasksPerNode,
    CpusPerTask,
    WholeNodes,
    AllThreads,
}

/// A change, and whether the models can tell if it is needed.
#[derive(Clone)]
pub struct Step {
    pub change: Change,
    pub is_optional: bool,
}

impl Change {
    /// With those that go with it.
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &Self> {
        let others = if let Self::Wrapper(others) = self { others.as_slice() } else { &[] };
        [self].into_iter().chain(others)
    }

    pub fn optional(self) -> Step {
        self.optional_if(true)
    }

    pub fn optional_if(self, is_optional: bool) -> Step {
        Step { change: self, is_optional }
    }
}
