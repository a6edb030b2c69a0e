//! The interpreter's own state, and the bounds on its work.

use std::rc::Rc;

use rankplan_model::source::{Text, Unknown, Word};

use crate::changes::Change;
use crate::defaults::Defaults;
use crate::dialect::Dialect;
use crate::host::Host;
use crate::limit::{
    BYTES_PER_STEP, BYTES_SCANNED_PER_STEP, GaveUp, Limit, MAX_DEPTH, MAX_STEPS, steps_to_copy,
};
use crate::state::{Context, Disk, Saved, State};
use crate::syntax::{self, Parsed};
use crate::trace::{Command, Need, Trace};

/// Says which commands to record. The others are passed over.
pub type Interest<'a> = &'a dyn Fn(&[Word]) -> bool;

pub fn follow(parsed: &Parsed, state: State, disk: Disk, interest: Interest) -> Trace {
    follow_on(Host::default(), parsed, state, disk, interest)
}

pub fn follow_on(
    host: Host,
    parsed: &Parsed,
    state: State,
    disk: Disk,
    interest: Interest,
) -> Trace {
    let mut shell = Shell { host, ..Shell::new(state, disk, interest) };
    shell.context.script = parsed.script.clone();
    shell.take_first_line();
    shell.context.is_csh = matches!(parsed.dialect, Dialect::Csh(_));
    shell.program(&parsed.program);
    if shell.jump == Some(Jump::Exit) {
        shell.trace.exit = Some(shell.command);
    }
    Trace { last_state: shell.state, ..shell.trace }
}

/// For one command that has been expanded already.
pub fn needs_of_command(host: Host, words: Vec<Word>, state: State, disk: Disk) -> Vec<Need> {
    let mut shell = Shell { host, ..Shell::new(state, disk, &|_| false) };
    shell.external(words);
    shell.trace.needs
}

/// Follows one command that has been expanded already, such as the program of a launch line.
pub fn follow_command(
    words: Vec<Word>,
    state: State,
    input: &Rc<Text>,
    disk: Disk,
    interest: Interest,
) -> Trace {
    let mut shell = Shell { input: Rc::clone(input), ..Shell::new(state, disk, interest) };
    shell.external(words);
    shell.trace
}

/// An exit status, as far as it can be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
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
pub(crate) enum Jump {
    Continue,
    Break,
    Return,
    Exit,
}

pub(crate) struct Shell<'a> {
    pub state: State,
    disk: Disk<'a>,
    pub interest: Interest<'a>,
    pub host: Host<'a>,
    pub trace: Trace,
    pub jump: Option<Jump>,
    /// Standard input, and standard output so far.
    pub input: Rc<Text>,
    pub output: Text,
    pub context: Context,
    /// The last of the script's own commands that has begun.
    pub command: Rc<Command>,
    pub is_conditional: bool,
    pub turn: usize,
    pub has_background_jobs: bool,
    /// The background jobs that are being followed, each by its number, and how many have begun.
    pub jobs: Vec<usize>,
    pub job_count: usize,
    /// The furthest that a branch has jumped which may not have been taken.
    pub possible_jump: Option<Jump>,
    pub defaults: Defaults,
    /// The first unknown that the expansion under way has met.
    pub culprit: Option<Unknown>,
    /// For each function under way, what its local variables hide.
    pub locals: Vec<Saved>,
    /// The command that called the function which is running, and its arguments.
    pub caller: Option<(Rc<Command>, Vec<Word>)>,
    depth: usize,
}

impl<'a> Shell<'a> {
    fn new(state: State, disk: Disk<'a>, interest: Interest<'a>) -> Self {
        Self {
            state,
            disk,
            interest,
            host: Host::default(),
            trace: Trace::default(),
            jump: None,
            input: Rc::new(Text::unknown("standard input")),
            output: Text::default(),
            context: Context::default(),
            command: Rc::default(),
            is_conditional: false,
            turn: 0,
            has_background_jobs: false,
            jobs: Vec::new(),
            job_count: 0,
            possible_jump: None,
            defaults: Defaults::default(),
            culprit: None,
            locals: Vec::new(),
            caller: None,
            depth: 0,
        }
    }

    /// Counts work, and says whether to go on.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.trace.steps = self.trace.steps.saturating_add(steps);
        if self.trace.steps > MAX_STEPS {
            self.give_up(Limit::Steps);
        }
        self.trace.gave_up.is_none() && self.jump.is_none()
    }

    pub fn give_up(&mut self, limit: Limit) {
        self.trace.gave_up.get_or_insert(GaveUp { span: self.command.span.clone(), limit });
    }

    /// Every recursion of the interpreter passes through here, which bounds its stack.
    pub fn nested<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_DEPTH {
            self.give_up(Limit::Depth);
        }
        self.depth += 1;
        let result = self.spend(0).then(|| body(self));
        self.depth -= 1;
        result
    }

    /// For the options in `#!/bin/bash -e`.
    fn take_first_line(&mut self) {
        let line =
            self.context.script.text().shown().lines().next().filter(|it| it.starts_with("#!"));
        let words: Vec<Text> =
            line.iter().flat_map(|it| it.split_whitespace()).map(Text::from).collect();
        self.set_options(&words);
    }

    /// Follows another file as a script.
    pub fn run_file(&mut self, text: Text) -> Status {
        self.run(text, Context { is_foreign: true, ..Context::default() })
    }

    /// Follows text that was put together for `eval` or `bash -c`.
    pub fn run_assembled(&mut self, text: Text) -> Status {
        self.run(text, Context { is_foreign: true, is_assembled: true, ..Context::default() })
    }

    /// Follows the inside of `$(...)`.
    pub fn substitute(&mut self, text: Text) -> Status {
        self.run(text, self.context.clone())
    }

    fn run(&mut self, text: Text, context: Context) -> Status {
        match self.spend(text.part_count() + text.len() / 8).then(|| syntax::parse(text)) {
            Some(Ok(Parsed { script, program, effort, fault, .. })) => {
                self.spend(effort / 8);
                let status =
                    self.within(Context { script, ..context }, |shell| shell.program(&program));
                if fault.is_none() {
                    return status;
                }
                self.lose_setup();
                self.trace.unparsed.get_or_insert_with(|| Rc::clone(&self.command));
            }
            Some(Err(past)) => self.give_up(past.limit),
            None => {}
        }
        self.print(Text::unknown("what a script prints"));
        Status::Unknown
    }

    pub fn within(&mut self, context: Context, body: impl FnOnce(&mut Self) -> Status) -> Status {
        let outer = (std::mem::replace(&mut self.context, context), Rc::clone(&self.command));
        let status = body(self);
        (self.context, self.command) = outer;
        status
    }

    /// Runs `body` in another process: only its files and its output last.
    pub fn in_subshell(&mut self, body: impl FnOnce(&mut Self) -> Status) -> Status {
        self.spend(self.state.size());
        // A second holder of the files would make each append copy them.
        let before = State { files: Rc::default(), ..self.state.clone() };
        let outer = (std::mem::take(&mut self.locals), self.possible_jump);
        let first = self.need_count();
        let status = body(self);
        if !before.exits_on_error {
            self.survive(first);
        }
        (self.locals, self.possible_jump) = outer;
        let State { files, changes, .. } = std::mem::take(&mut self.state);
        self.state = State { files, changes, ..before };
        self.jump = None;
        status
    }

    pub fn capture(&mut self, body: impl FnOnce(&mut Self) -> Status) -> (Status, Text) {
        let outer = std::mem::take(&mut self.output);
        let status = body(self);
        (status, std::mem::replace(&mut self.output, outer))
    }

    pub fn print(&mut self, text: Text) {
        if self.spend(steps_to_copy([&text]) - 1) {
            self.output.push(&text);
        }
    }

    pub fn read_file(&mut self, path: &Text) -> Text {
        self.find_file(path).filter(Text::is_known).unwrap_or_else(|| match path.known() {
            Ok(path) => Text::unknown(path),
            Err(cause) => Text::unknown_for(path.shown(), cause),
        })
    }

    /// Parts of a file that the script wrote may be unknown. Nothing if all of it is.
    pub fn find_file(&mut self, path: &Text) -> Option<Text> {
        // What it needs may not be what the file on disk does.
        let resolved = self.host.records_needs.then(|| self.state.folders.resolve(path.shown()));
        if resolved.is_some_and(|it| self.state.changes.since_written(&it) == Some(Change::Named)) {
            return None;
        }
        let content = self.spend(4).then(|| self.state.read_file(path.shown(), self.disk))??;
        let steps = content.len() / BYTES_SCANNED_PER_STEP + content.part_count() / 8;
        Some(content).filter(|content| self.spend(steps) && has_known_start(content))
    }

    /// Notes why a value is unknown, unless an earlier cause is noted.
    pub fn blame(&mut self, value: &Text) {
        self.culprit = self.culprit.take().or_else(|| value.known().err());
    }

    pub fn write_file(&mut self, path: &str, text: &Text, append: bool) {
        let is_whole = !append || self.state.has_written(path);
        if !(path.starts_with("/dev/") || append && is_whole) {
            let resolved = self.state.folders.resolve(path);
            self.state.changes.note_written(resolved, is_whole, self.command.span.clone());
        }
        let copied = self.state.write_file(path, text, append);
        self.spend(copied / BYTES_PER_STEP + self.state.changes.len() / 32);
    }
}

pub fn has_known_start(text: &Text) -> bool {
    text.is_known() || !text.known_start().is_empty()
}
