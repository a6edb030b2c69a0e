//! Simple commands: assignments, redirections, functions and programs.

use std::path::Path;
use std::rc::Rc;

use brush_parser::ast::{
    Assignment, AssignmentName, AssignmentValue, CommandPrefixOrSuffixItem as Item,
    IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect, SimpleCommand,
    SourceLocation,
};

use super::limit::{Limit, MAX_INVOCATIONS};
use super::state::Function;
use super::{Invocation, Jump, Shell, Status, Text, Written};

/// Commands whose arguments can be assignments.
const DECLARATIONS: [&str; 5] = ["export", "local", "declare", "typeset", "readonly"];
const SHELLS: [&str; 5] = ["bash", "sh", "dash", "ksh", "zsh"];
/// Programs that run the rest of their line, each with its options that take a value, and the
/// number of other arguments before the command.
const PREFIXES: [(&str, &[&str], usize); 6] = [
    ("env", &["-u", "-C"], 0),
    ("time", &["-f", "-o"], 0),
    ("nohup", &[], 0),
    ("nice", &["-n"], 0),
    ("stdbuf", &["-i", "-o", "-e"], 0),
    ("timeout", &["-s", "-k", "--signal", "--kill-after"], 1),
];

impl Shell<'_> {
    pub(super) fn simple(&mut self, command: &SimpleCommand) -> Status {
        let place = command
            .word_or_name
            .as_ref()
            .and_then(SourceLocation::location)
            .or_else(|| command.location());
        if let Some(place) = place.filter(|_| !self.is_line_fixed) {
            self.line = place.start.line;
        }
        let prefix = command.prefix.iter().flat_map(|prefix| &prefix.0);
        let suffix = command.suffix.iter().flat_map(|suffix| &suffix.0);
        let assignments = prefix.clone().filter_map(|item| match item {
            Item::AssignmentWord(_, word) => Some((word.value.clone(), 0)),
            _ => None,
        });
        let mut written = Written { words: assignments.collect() };
        let mut words = Vec::new();
        if let Some(name) = &command.word_or_name {
            words = self.expand(&name.value);
            written.words.push((name.value.clone(), words.len()));
        }
        let declares = words.first().is_some_and(|name| DECLARATIONS.contains(&name.text.as_str()));
        for item in suffix.clone() {
            let (source, expanded) = match item {
                Item::AssignmentWord(assignment, word) if declares => {
                    (&word.value[..], vec![self.assign(assignment).into()])
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    (&word.value[..], self.expand(&word.value))
                }
                Item::ProcessSubstitution(..) => ("<(...)", vec![Text::unknown("<(...)")]),
                Item::IoRedirect(_) => continue,
            };
            written.words.push((source.to_owned(), expanded.len()));
            words.extend(expanded);
        }

        // Assignments before a command last only as long as it does.
        let mut shadowed = Vec::new();
        for item in prefix.clone() {
            let Item::AssignmentWord(assignment, _) = item else { continue };
            let before = self.state.variables.get(name_of(assignment));
            let before = before.filter(|_| !words.is_empty()).cloned();
            let name = self.assign(assignment);
            if !words.is_empty() {
                self.state.variables.entry(name.to_owned()).or_default().is_exported = true;
                shadowed.push((name, before));
            }
        }
        let redirects = prefix.chain(suffix).filter_map(|item| match item {
            Item::IoRedirect(redirect) => Some(redirect),
            _ => None,
        });
        let status = self.redirected(redirects, |shell| {
            if !shell.is_foreign {
                shell.written = Rc::new(written);
            }
            shell.dispatch(words)
        });
        for (name, before) in shadowed.into_iter().rev() {
            self.state.variables.remove(name);
            self.state.variables.extend(before.map(|variable| (name.to_owned(), variable)));
        }
        status
    }

    fn assign<'n>(&mut self, assignment: &'n Assignment) -> &'n str {
        let name = name_of(assignment);
        let (mut items, is_scalar) = match (&assignment.name, &assignment.value) {
            (AssignmentName::VariableName(_), AssignmentValue::Scalar(word)) => {
                (vec![self.expand_whole(&word.value)], true)
            }
            (AssignmentName::VariableName(_), AssignmentValue::Array(words))
                if words.iter().all(|(key, _)| key.is_none()) =>
            {
                (words.iter().flat_map(|(_, word)| self.expand(&word.value)).collect(), false)
            }
            _ => {
                self.state.set(name, Text::unknown(&format!("${{{name}[...]}}")));
                return name;
            }
        };
        self.spend(1);
        let Some(held) = self.state.variables.get_mut(name).filter(|_| assignment.append) else {
            self.state.set_items(name, items);
            return name;
        };
        // Appending in place keeps a loop that builds a list linear.
        let copied = if Rc::strong_count(&held.items) > 1 { Text::size_of(&held.items) } else { 0 };
        match Rc::make_mut(&mut held.items) {
            held if is_scalar && !held.is_empty() => held[0].push(&items[0]),
            held => held.append(&mut items),
        }
        self.spend(copied);
        name
    }

    pub(super) fn redirected<'r>(
        &mut self,
        redirects: impl Iterator<Item = &'r IoRedirect>,
        body: impl FnOnce(&mut Self) -> Status,
    ) -> Status {
        let (mut input, mut file) = (None, None);
        for redirect in redirects {
            match redirect {
                IoRedirect::HereDocument(_, here) if here.requires_expansion => {
                    input = Some(self.expand_here(&here.doc.value))
                }
                IoRedirect::HereDocument(_, here) => input = Some(here.doc.value.as_str().into()),
                IoRedirect::HereString(_, word) => {
                    input = Some(self.expand_whole(&word.value).map(|text| format!("{text}\n")))
                }
                IoRedirect::File(None | Some(0), Kind::Read, Target::Filename(word)) => {
                    let path = self.expand_whole(&word.value);
                    input = Some(self.read_file(&path));
                }
                IoRedirect::File(
                    None | Some(0),
                    Kind::Read,
                    Target::ProcessSubstitution(_, command),
                ) => {
                    input = Some(
                        self.capture(|shell| shell.in_subshell(|shell| shell.list(&command.list)))
                            .1,
                    );
                }
                IoRedirect::File(None | Some(1), kind, Target::Filename(word)) => {
                    file = Some((self.expand_whole(&word.value), matches!(kind, Kind::Append)));
                }
                IoRedirect::File(None | Some(1), Kind::DuplicateOutput, _) => {
                    file = Some(("/dev/stderr".into(), false))
                }
                IoRedirect::OutputAndError(word, append) => {
                    file = Some((self.expand_whole(&word.value), *append))
                }
                IoRedirect::File(..) => {}
            }
        }
        let outer = input.map(|input| std::mem::replace(&mut self.input, Rc::new(input)));
        let status = match file {
            Some((path, append)) => {
                let (status, output) = self.capture(body);
                self.write_file(&path.text, &output, append);
                status
            }
            None => body(self),
        };
        if let Some(outer) = outer {
            self.input = outer;
        }
        status
    }

    pub(super) fn dispatch(&mut self, words: Vec<Text>) -> Status {
        let Some((name, arguments)) = words.split_first() else { return Status::True };
        if let Some(function) = self.state.functions.get(&name.text).cloned() {
            return self.call(&function, arguments);
        }
        self.builtin(&name.text, arguments).unwrap_or_else(|| self.external(words))
    }

    fn call(&mut self, function: &Function, arguments: &[Text]) -> Status {
        let outer = self.state.arguments.replace(arguments.to_vec());
        let status =
            self.within(function.is_foreign, |shell| shell.compound(&function.definition.body.0));
        self.state.arguments = outer;
        if self.jump.take_if(|jump| *jump == Jump::Return).is_some() {
            Status::Unknown
        } else {
            status
        }
    }

    /// A command that is neither a function nor built in.
    pub(super) fn external(&mut self, words: Vec<Text>) -> Status {
        let Some((path, arguments)) = words.split_first() else { return Status::True };
        let name = base_name(&path.text);
        if let Some(&(_, valued, operands)) = PREFIXES.iter().find(|(prefix, ..)| *prefix == name) {
            return self.in_subshell(|shell| shell.after_prefix(arguments, valued, operands));
        }
        if let Some((script, arguments)) = self.script_of(path, arguments) {
            return self.in_subshell(|shell| {
                shell.state =
                    super::State { arguments: Some(arguments.to_vec()), ..shell.state.for_child() };
                shell.evaluate(&script);
                Status::Presumed
            });
        }
        if (self.interest)(&words) {
            self.record(&words);
        }
        let output = self.tool(name, arguments);
        self.print(
            output.unwrap_or_else(|| Text::unknown(&format!("$({})", Text::joined(&words).text))),
        );
        Status::Presumed
    }

    fn record(&mut self, words: &[Text]) {
        // In `$($(a))`, the outer command is unknown only because the inner one is.
        let is_made_of = |inner: &Invocation| {
            let (inner_name, name) = (&inner.words[0], &words[0].text);
            inner.line == self.line
                && inner_name.unknown.is_some()
                && name.contains(&format!("$({}", inner_name.text))
        };
        if self.trace.invocations.last().is_some_and(is_made_of) {
            return;
        }
        if self.trace.invocations.len() == MAX_INVOCATIONS {
            self.give_up(Limit::Invocations);
        }
        if self.spend(8 * self.state.size()) {
            self.trace.invocations.push(Invocation {
                line: self.line,
                words: words.to_vec(),
                written: Rc::clone(&self.written),
                is_foreign: self.is_foreign,
                state: self.state.clone(),
                is_conditional: self.is_conditional,
                turn: self.turn,
            });
            self.turn += usize::from(!self.has_background_jobs);
        }
    }

    fn after_prefix(&mut self, mut words: &[Text], valued: &[&str], mut operands: usize) -> Status {
        while let Some((word, rest)) = words.split_first() {
            words = match word.text.split_once('=') {
                _ if valued.contains(&word.text.as_str()) => {
                    if let ("-u", Some(name)) = (word.text.as_str(), rest.first()) {
                        self.state.set_items(&name.text, Vec::new());
                    }
                    rest.get(1..).unwrap_or_default()
                }
                _ if word.text.starts_with('-') => rest,
                Some((name, value)) if !name.contains('/') => {
                    self.state.export(
                        name,
                        Text { text: value.to_owned(), unknown: word.unknown.clone() },
                    );
                    rest
                }
                _ if operands > 0 => {
                    operands -= 1;
                    rest
                }
                _ => break,
            };
        }
        self.spend(Text::size_of(words));
        self.nested(|shell| shell.external(words.to_vec())).unwrap_or(Status::Unknown)
    }

    /// The text and the arguments of the shell script that a command runs, if it can be read.
    fn script_of<'w>(
        &mut self,
        path: &Text,
        arguments: &'w [Text],
    ) -> Option<(String, &'w [Text])> {
        if !SHELLS.contains(&base_name(&path.text)) {
            let text = self.read_known_file(Some(&path.text).filter(|path| path.contains('/'))?)?;
            let is_shell = text
                .lines()
                .next()?
                .strip_prefix("#!")?
                .split([' ', '/'])
                .any(|word| SHELLS.contains(&word));
            return is_shell.then_some((text, arguments));
        }
        let options = arguments.iter().take_while(|word| word.text.starts_with('-')).count();
        let (script, rest) = arguments[options..].split_first()?;
        if arguments[..options]
            .iter()
            .any(|option| !option.text.starts_with("--") && option.text.contains('c'))
        {
            return Some((script.known()?.to_owned(), rest.get(1..).unwrap_or_default()));
        }
        Some((self.read_known_file(&script.text)?, rest))
    }
}

fn name_of(assignment: &Assignment) -> &str {
    let (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _)) =
        &assignment.name;
    name
}

pub fn base_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}
