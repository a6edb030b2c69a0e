//! Where a script has a default for a variable that it never sets, the default is taken. This keeps
//! track of what rests on that.

use std::collections::BTreeSet;

use itertools::Itertools;
use rankplan_model::source::Span;

use crate::state::{State, Variable};

/// What the command or the condition under way has read.
#[derive(Default)]
pub struct Defaults {
    pub names: BTreeSet<String>,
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
/// Returns whether there is one.
pub fn share(name: &str, ways: [&mut State; 2]) -> bool {
    let values = ways.iter().filter_map(|state| state.variables.get(name));
    let Ok(own) = values.exactly_one().map_err(drop) else { return false };
    let default = Variable { has_default: true, ..own.clone() };
    for state in ways {
        state.variables.insert(name.to_owned(), default.clone());
    }
    true
}
