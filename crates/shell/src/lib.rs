//! Follows a shell script to find its launch lines, without running anything.
//!
//! This is an interpreter in which a value can be unknown. Where a condition is unknown it takes
//! both ways, and forgets what they disagree on.

mod arithmetic;
mod braces;
mod branches;
mod builtins;
mod conditions;
mod control;
mod effort;
mod expand;
mod limit;
mod parameters;
mod simple;
mod state;
mod syntax;
#[cfg(test)]
mod tests;
mod tools;
mod written;

use std::rc::Rc;

use brush_parser::ast::Program;
use limit::{BYTES_PER_STEP, BYTES_SCANNED_PER_STEP, MAX_DEPTH};

pub use limit::{GaveUp, Limit, MAX_STEPS};
pub use simple::base_name;
pub use state::{State, Text};
pub use syntax::{ScriptError, parse};
pub use written::Written;

/// A command that the script would start, and that is none of the shell's own.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub line: usize,
    pub words: Vec<Text>,
    /// The script's own command that is this one, or that leads to it.
    pub written: Rc<Written>,
    /// It stands in `eval` or in another file.
    is_foreign: bool,
    /// The variables and files at that moment.
    pub state: State,
    /// It runs only if something holds that cannot be known.
    pub is_conditional: bool,
    /// Commands with the same number run at the same time.
    pub turn: usize,
}

/// What following a script found.
#[derive(Debug, Default)]
pub struct Trace {
    pub invocations: Vec<Invocation>,
    pub gave_up: Option<GaveUp>,
    /// The work that it took.
    pub steps: usize,
}

/// Reads a file from disk, if it is there and is text.
pub type Disk<'a> = &'a dyn Fn(&str) -> Option<String>;
/// Says which commands to record. The others are passed over.
pub type Interest<'a> = &'a dyn Fn(&[Text]) -> bool;

pub fn follow(script: &Program, state: State, disk: Disk, interest: Interest) -> Trace {
    let mut shell = Shell::new(state, disk, interest);
    shell.program(script);
    shell.trace
}

/// Follows one command that has been expanded already, such as the program of a launch line.
pub fn follow_command(words: Vec<Text>, state: State, disk: Disk, interest: Interest) -> Trace {
    let mut shell = Shell::new(state, disk, interest);
    shell.external(words);
    shell.trace
}

/// An exit status, as far as it can be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    True,
    False,
    /// A program's: taken to succeed in `a && b` and `a || exit`, and unknown in an `if`.
    Presumed,
    Unknown,
}

impl From<Option<bool>> for Status {
    fn from(truth: Option<bool>) -> Self {
        truth.map_or(Self::Unknown, |truth| if truth { Self::True } else { Self::False })
    }
}

/// Why commands are being skipped, the nearest reaching first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Jump {
    Continue,
    Break,
    Return,
    Exit,
}

struct Shell<'a> {
    state: State,
    disk: Disk<'a>,
    interest: Interest<'a>,
    trace: Trace,
    jump: Option<Jump>,
    /// Standard input, and standard output so far.
    input: Rc<Text>,
    output: Text,
    line: usize,
    /// Inside `$(...)`, `eval` or another file, whose line numbers are not the script's.
    is_line_fixed: bool,
    written: Rc<Written>,
    /// Inside `eval` or another file, whose text is not the script's.
    is_foreign: bool,
    is_conditional: bool,
    turn: usize,
    has_background_jobs: bool,
    depth: usize,
}

impl<'a> Shell<'a> {
    fn new(state: State, disk: Disk<'a>, interest: Interest<'a>) -> Self {
        Self {
            state,
            disk,
            interest,
            trace: Trace::default(),
            jump: None,
            input: Rc::new(Text::unknown("standard input")),
            output: Text::default(),
            line: 1,
            is_line_fixed: false,
            written: Rc::default(),
            is_foreign: false,
            is_conditional: false,
            turn: 0,
            has_background_jobs: false,
            depth: 0,
        }
    }

    /// Counts work, and says whether to go on.
    fn spend(&mut self, steps: usize) -> bool {
        self.trace.steps = self.trace.steps.saturating_add(steps);
        if self.trace.steps > MAX_STEPS {
            self.give_up(Limit::Steps);
        }
        self.trace.gave_up.is_none() && self.jump.is_none()
    }

    fn give_up(&mut self, limit: Limit) {
        self.trace.gave_up.get_or_insert(GaveUp { line: self.line, limit });
    }

    /// Every recursion of the interpreter passes through here, which bounds its stack.
    fn nested<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_DEPTH {
            self.give_up(Limit::Depth);
        }
        self.depth += 1;
        let result = self.spend(0).then(|| body(self));
        self.depth -= 1;
        result
    }

    /// Follows text that is a script of its own, from another file or put together for `eval`.
    fn evaluate(&mut self, script: &str) -> Status {
        self.within(true, |shell| shell.substitute(script))
    }

    /// Runs commands that are the script's own, or are foreign to it.
    fn within(&mut self, is_foreign: bool, body: impl FnOnce(&mut Self) -> Status) -> Status {
        let outer = (self.is_foreign, self.is_line_fixed, Rc::clone(&self.written));
        self.is_foreign = is_foreign;
        self.is_line_fixed |= is_foreign;
        let status = body(self);
        (self.is_foreign, self.is_line_fixed, self.written) = outer;
        status
    }

    /// Follows the inside of `$(...)`.
    fn substitute(&mut self, script: &str) -> Status {
        match self.spend(1 + script.len() / 8).then(|| syntax::parse_with_effort(script)) {
            Some(Ok((program, effort))) => {
                self.spend(effort / 8);
                let was_fixed = std::mem::replace(&mut self.is_line_fixed, true);
                let status = self.program(&program);
                self.is_line_fixed = was_fixed;
                return status;
            }
            Some(Err(ScriptError::Limit(past))) => self.give_up(past.limit),
            Some(Err(ScriptError::Syntax { .. })) | None => self.print(Text::unknown(script)),
        }
        Status::Unknown
    }

    /// Runs `body` in another process: only its files and its output last.
    fn in_subshell(&mut self, body: impl FnOnce(&mut Self) -> Status) -> Status {
        self.spend(self.state.size());
        // A second holder of the files would make each append copy them.
        let before = State { files: Rc::default(), ..self.state.clone() };
        let status = body(self);
        self.state = State { files: Rc::clone(&self.state.files), ..before };
        self.jump = None;
        status
    }

    fn capture(&mut self, body: impl FnOnce(&mut Self) -> Status) -> (Status, Text) {
        let outer = std::mem::take(&mut self.output);
        let status = body(self);
        (status, std::mem::replace(&mut self.output, outer))
    }

    fn print(&mut self, text: Text) {
        if self.spend(text.text.len() / BYTES_PER_STEP) {
            self.output.push(&text);
        }
    }

    fn read_file(&mut self, path: &Text) -> Text {
        let content = path.known().and_then(|path| self.read_known_file(path));
        content.map_or_else(|| Text::unknown(&path.text), Text::from)
    }

    fn read_known_file(&mut self, path: &str) -> Option<String> {
        let content = self.spend(4).then(|| self.state.read_file(path, self.disk))??;
        self.spend(content.len() / BYTES_SCANNED_PER_STEP).then_some(content)
    }

    fn write_file(&mut self, path: &str, text: &Text, append: bool) {
        let copied = self.state.write_file(path, text, append);
        self.spend(copied / BYTES_PER_STEP);
    }
}
