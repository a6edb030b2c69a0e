//! Where a script has a default for a variable that it never sets, the default is taken. This keeps
//! track of what rests on that.

use std::collections::BTreeSet;

use itertools::Itertools;
use rankplan_model::source::{Span, Text};

use crate::interpreter::{Jump, Shell, Status};
use crate::state::{State, Variable};

/// What the command or the condition under way has read.
#[derive(Default)]
pub struct Defaults {
    names: BTreeSet<String>,
    /// How often one was read, so that an expansion can tell whether it read any.
    pub reads: usize,
    pub spans: Vec<Span>,
    /// A variable from outside, of which the last test asked whether it is empty.
    pub tested: Option<String>,
}

impl Defaults {
    pub fn note(&mut self, name: String) {
        self.names.insert(name);
        self.reads += 1;
    }

    pub fn clear(&mut self) {
        self.names.clear();
        self.spans.clear();
        self.tested = None;
    }
}

/// After `if [ -z "$N" ]; then N=4; fi`, the way that leaves `N` alone gets that default too.
pub fn share(name: &str, ways: [&mut State; 2]) {
    let values = ways.iter().filter_map(|state| state.variables.get(name));
    let Ok(own) = values.exactly_one().map_err(drop) else { return };
    let default = Variable { has_default: true, ..own.clone() };
    for state in ways {
        state.variables.insert(name.to_owned(), default.clone());
    }
}

impl Shell<'_> {
    /// Follows an arm whose condition holds. If it holds only by a default and the arm just exits, it is
    /// a guard, which a user who runs the script gets past. The arm then counts as not taken, and the
    /// result is nothing.
    pub(crate) fn unless_guard(&mut self, arm: impl FnOnce(&mut Self) -> Status) -> Option<Status> {
        if self.defaults.names.is_empty() {
            return Some(arm(self));
        }
        self.spend(self.state.size());
        let (names, state) = (self.defaults.names.clone(), self.state.clone());
        let launches = self.trace.invocations.len();
        let (status, printed) = self.capture(arm);
        let is_guard = self.trace.invocations.len() == launches && self.jump == Some(Jump::Exit);
        if !is_guard {
            self.output.push(&printed);
            return Some(status);
        }
        (self.state, self.jump) = (state, None);
        for name in names {
            match name.parse::<usize>() {
                Ok(_) => self.state.arguments = None,
                Err(_) => self.state.set(&name, Text::unknown(&format!("${name}"))),
            }
        }
        None
    }
}
