//! Commands that are neither functions nor built in.

use std::hash::Hash;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::source::{Text, Word};

use crate::builtins::values;
use crate::containers::Entry;
use crate::interpreter::{Shell, Status, has_known_start};
use crate::limit::{Limit, MAX_INVOCATIONS, steps_to_copy};
use crate::state::State;
use crate::trace::{Invocation, Needed, Unread};

const SHELLS: [&str; 5] = ["bash", "sh", "dash", "ksh", "zsh"];
/// Programs that run the rest of their line, each with its options that take a value, and the
/// number of other arguments before the command.
const PREFIXES: [(&str, &[&str], usize); 8] = [
    ("setsid", &[], 0),
    ("unbuffer", &[], 0),
    ("env", &["-u", "-C"], 0),
    ("time", &["-f", "-o"], 0),
    ("nohup", &[], 0),
    ("nice", &["-n"], 0),
    ("stdbuf", &["-i", "-o", "-e"], 0),
    ("timeout", &["-s", "-k", "--signal", "--kill-after"], 1),
];

/// With `run`, these start a command in a Python environment.
const ENVIRONMENT_TOOLS: [&str; 6] = ["conda", "mamba", "micromamba", "pixi", "poetry", "uv"];
const ENVIRONMENT_OPTIONS: [&str; 13] = [
    "-n",
    "--name",
    "-p",
    "--prefix",
    "--python",
    "-e",
    "--environment",
    "--extra",
    "--group",
    "--with",
    "--project",
    "--manifest-path",
    "--env-file",
];

/// Shell text that a command runs.
enum Runs {
    File(Text),
    Argument(Text),
}

impl Shell<'_> {
    pub(crate) fn external(&mut self, words: Vec<Word>) -> Status {
        let first = self.need_count();
        if !words.is_empty() {
            self.need(|| Needed::Program(words.clone()));
        }
        self.note_setup(&words);
        self.resting_on(first, |shell| shell.start(words))
    }

    fn start(&mut self, words: Vec<Word>) -> Status {
        let Some((path, arguments)) = words.split_first() else { return Status::True };
        let name = path.base_name();
        if let [verb, rest @ ..] = arguments
            && *verb == "run"
            && ENVIRONMENT_TOOLS.contains(&name)
        {
            return self.in_subshell(|shell| {
                for name in ["PATH", "LD_LIBRARY_PATH"] {
                    shell.state.export(name, Text::unknown(&format!("${name}_of_the_environment")));
                }
                shell.after_prefix(rest, &ENVIRONMENT_OPTIONS, 0)
            });
        }
        if let Some(&(_, valued, operands)) = PREFIXES.iter().find(|(prefix, ..)| *prefix == name) {
            return self.in_subshell(|shell| {
                let cleans =
                    |word: &&Word| ["-", "-i", "--ignore-environment"].contains(&word.shown());
                if let Some(option) = arguments.first().filter(cleans).filter(|_| name == "env") {
                    shell.state.clear_environment(option);
                }
                shell.after_prefix(arguments, valued, operands)
            });
        }
        if let Some(entry) = Entry::of(&words, &self.state) {
            return self.in_subshell(|shell| shell.in_container(entry));
        }
        if let Some((runs, arguments)) = self.script_of(path, arguments) {
            return self.in_subshell(|shell| {
                shell.state =
                    State { arguments: Some(values(arguments)), ..shell.state.for_child() };
                match runs {
                    Runs::File(text) => shell.run_file(text),
                    Runs::Argument(text) => shell.run_assembled(text),
                };
                Status::Presumed
            });
        }
        let operand = arguments
            .first()
            .filter(|word| SHELLS.contains(&name) && !word.shown().starts_with('-'));
        if let Some(script) = operand.or(name.ends_with(".sh").then_some(path)) {
            self.note_unread(script, false);
        }
        if (self.interest)(&words) {
            self.record(&words);
        } else {
            words
                .iter()
                .map(|word| word.shown())
                .collect_vec()
                .hash(&mut self.trace.other_commands);
        }
        self.note_changes(&words);
        let output = self.tool(name, arguments);
        self.print(
            output.unwrap_or_else(|| Text::unknown(&format!("$({:.57})", words.iter().join(" ")))),
        );
        Status::Presumed
    }

    fn in_container(&mut self, entry: Entry) -> Status {
        let files =
            entry.variable_files.iter().filter_map(|path| self.find_file(path)).collect_vec();
        self.spend(steps_to_copy(entry.command.iter().map(|word| &word.value)));
        entry.enter(&mut self.state, &files);
        self.nested(|shell| shell.external(entry.command)).unwrap_or(Status::Unknown)
    }

    pub(crate) fn note_unread(&mut self, path: &Word, is_sourced: bool) {
        if self.trace.unread.len() < MAX_INVOCATIONS && self.spend(steps_to_copy([&path.value])) {
            let (command, position) = (Rc::clone(&self.command), self.trace.invocations.len());
            self.trace.unread.push(Unread { path: path.clone(), command, is_sourced, position });
        }
    }

    fn record(&mut self, words: &[Word]) {
        // In `$($(a))`, the outer command is unknown only because the inner one is.
        let is_made_of = |inner: &Invocation| {
            let (inner_name, name) = (&inner.words[0], words[0].shown());
            !inner_name.is_known() && name.contains(&format!("$({inner_name}"))
        };
        if self.trace.invocations.last().is_some_and(is_made_of) {
            return;
        }
        if self.trace.invocations.len() == MAX_INVOCATIONS {
            self.give_up(Limit::Invocations);
        }
        if self.spend(8 * self.state.size()) {
            let (command, words) = self.as_given(words);
            self.trace.invocations.push(Invocation {
                words: words.iter().map(|word| self.with_file_named(word)).collect(),
                command,
                state: self.state.clone(),
                input: Rc::clone(&self.input),
                is_conditional: self.is_conditional,
                turn: self.turn,
                jobs: self.jobs.clone(),
                defaults: self.defaults.spans.clone(),
            });
            self.turn += usize::from(!self.has_background_jobs);
        }
    }

    /// A file that the script wrote is found by the way that it is spelt, even in an unknown folder.
    fn with_file_named(&self, word: &Word) -> Word {
        let path = word.shown().split_once('=').map_or(word.shown(), |(_, value)| value);
        if word.is_known() || !self.state.has_written(path) {
            return word.clone();
        }
        let value = Text::from(word.shown()).through(word.place().span.as_ref());
        Word { value, written: word.written.clone() }
    }

    fn after_prefix(&mut self, mut words: &[Word], valued: &[&str], mut operands: usize) -> Status {
        while let Some((word, rest)) = words.split_first() {
            words = match word.split_once('=') {
                _ if valued.contains(&word.shown()) => {
                    if let ("-u", Some(name)) = (word.shown(), rest.first()) {
                        self.state.set_items(name.shown(), Vec::new());
                    }
                    if let ("-o", Some(path)) = (word.shown(), rest.first()) {
                        self.note_output(path);
                    }
                    if let ("-C", Some(folder)) = (word.shown(), rest.first()) {
                        self.state.folders.change("cd", std::slice::from_ref(&folder.value));
                    }
                    rest.get(1..).unwrap_or_default()
                }
                _ if word.shown().starts_with('-') => rest,
                Some((name, value)) if !name.shown().contains('/') => {
                    self.state.export(name.shown(), value);
                    rest
                }
                _ if operands > 0 => {
                    operands -= 1;
                    rest
                }
                _ => break,
            };
        }
        self.spend(steps_to_copy(words.iter().map(|word| &word.value)));
        self.nested(|shell| shell.external(words.to_vec())).unwrap_or(Status::Unknown)
    }

    /// The shell script that a command runs, if it can be read, and its arguments.
    fn script_of<'w>(&mut self, path: &Word, arguments: &'w [Word]) -> Option<(Runs, &'w [Word])> {
        if !SHELLS.contains(&path.base_name()) {
            let text = self.find_file(Some(path).filter(|path| path.shown().contains('/'))?)?;
            let interpreter = text.shown().lines().next()?.strip_prefix("#!")?;
            let is_shell = interpreter.split([' ', '/']).any(|word| SHELLS.contains(&word));
            // pip and conda start a Python file so, where Python's path is too long for the first line.
            let is_python =
                text.shown().lines().nth(1).is_some_and(|it| it.starts_with("'''exec'"));
            return (is_shell && !is_python).then_some((Runs::File(text), arguments));
        }
        let is_option = |word: &Word| word.shown().starts_with(['-', '+']);
        // As in `bash -eo pipefail -c ...`.
        let takes_value = |word: &Word| is_option(word) && word.shown().ends_with(['o', 'O']);
        let is_own =
            |&at: &usize| is_option(&arguments[at]) || at > 0 && takes_value(&arguments[at - 1]);
        let count = (0..arguments.len()).take_while(is_own).count();
        let (options, operands) = arguments.split_at(count);
        let Some((script, rest)) = operands.split_first() else {
            // Its commands do not read that input again.
            let text = has_known_start(&self.input)
                .then(|| Rc::unwrap_or_clone(std::mem::take(&mut self.input)))?;
            return Some((Runs::Argument(text), operands));
        };
        let takes_text = |option: &Word| {
            option
                .shown()
                .strip_prefix('-')
                .is_some_and(|it| !it.starts_with('-') && it.contains('c'))
        };
        if options.iter().any(takes_text) {
            let text = has_known_start(script).then(|| script.value.clone())?;
            return Some((Runs::Argument(text), rest.get(1..).unwrap_or_default()));
        }
        Some((Runs::File(self.find_file(script)?), rest))
    }
}
