//! What following a script finds.

use std::collections::BTreeSet;
use std::hash::DefaultHasher;
use std::rc::Rc;

use rankplan_model::source::{Span, Text, Word};

use crate::limit::GaveUp;
use crate::state::State;

#[derive(Debug, Default)]
pub struct Trace {
    /// Has the words of all other programs and the files that output goes to, to tell whether an edit changes any.
    pub other_commands: DefaultHasher,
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
    /// In order. None unless the host asks for them.
    pub needs: Vec<Need>,
    /// How the script stands at its end.
    pub last_state: State,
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
    /// Commands with the same number run at the same time, unless one job has them in a row.
    pub turn: usize,
    /// The background jobs that it is part of, the outermost first.
    pub jobs: Vec<usize>,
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

/// Something without which a command fails.
#[derive(Clone, Debug)]
pub struct Need {
    pub what: Needed,
    pub command: Rc<Command>,
    pub state: State,
    pub is_conditional: bool,
    /// It stands in another file.
    pub is_foreign: bool,
    /// The script throws its complaint away.
    pub is_silenced: bool,
    /// As [`Invocation::defaults`].
    pub defaults: Vec<Span>,
    pub on_failure: OnFailure,
    /// The needs before this position belong to what does not run if this one fails.
    pub reach: usize,
}

#[derive(Clone, Debug)]
pub enum Needed {
    /// With its arguments.
    Program(Vec<Word>),
    Sourced(Word),
    Input(Word),
    Output(Word),
    Folder(Word),
    Module(Vec<Word>, ModuleRefusal),
    /// The script asks whether this file or program is there, and so is ready for its lack.
    Tested(Text),
}

#[derive(Clone, Debug)]
pub enum ModuleRefusal {
    /// The positions of the words that name no module which can be loaded.
    Unknown(Vec<usize>),
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnFailure {
    GoesOn,
    /// Through `set -e` or `|| exit`.
    Ends,
    /// It is a condition, or the script has something else to try.
    Handled,
}

/// A simple command as the script has it.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// Its assignments and words, with nothing expanded.
    pub text: String,
    /// From its name to its last word.
    pub span: Option<Span>,
}
