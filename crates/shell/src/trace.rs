//! What following a script finds.

use std::collections::BTreeSet;
use std::rc::Rc;

use rankplan_model::source::{Span, Text, Word};

use crate::limit::GaveUp;
use crate::state::State;

#[derive(Debug, Default)]
pub struct Trace {
    pub invocations: Vec<Invocation>,
    pub gave_up: Option<GaveUp>,
    /// The scripts that it runs or sources, and that cannot be read.
    pub unread: Vec<Unread>,
    /// The first command that leads to other shell text which cannot be parsed.
    pub unparsed: Option<Rc<Command>>,
    /// The last command, if the script leaves before its end whichever way it goes.
    pub exit: Option<Rc<Command>>,
    /// The variables, and the numbers of the arguments, that were taken to have their defaults.
    pub defaults: BTreeSet<String>,
    /// The work that it took.
    pub steps: usize,
}

/// A command that the script would start, and that is none of the shell's own.
#[derive(Clone, Debug)]
pub struct Invocation {
    /// At least one.
    pub words: Vec<Word>,
    /// The script's own command that is this one, or that leads to it through `eval` or another file.
    pub command: Rc<Command>,
    /// The variables and files at that moment.
    pub state: State,
    /// Its standard input.
    pub input: Rc<Text>,
    /// It runs only if something holds that cannot be known.
    pub is_conditional: bool,
    /// Commands with the same number run at the same time.
    pub turn: usize,
    /// The expansions that have the default of a variable which the script never sets.
    pub defaults: Vec<Span>,
}

#[derive(Clone, Debug)]
pub struct Unread {
    pub path: Word,
    pub command: Rc<Command>,
    /// It can set the script's variables.
    pub is_sourced: bool,
    /// How many invocations come before it.
    pub position: usize,
}

/// A simple command as the script has it.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// Its assignments and words, with nothing expanded.
    pub text: String,
    /// From its name to its last word.
    pub span: Option<Span>,
}
