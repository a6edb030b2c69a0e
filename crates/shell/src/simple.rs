//! Simple commands: assignments and functions.

use std::rc::Rc;

use brush_parser::ast::{
    self, Assignment, AssignmentName, AssignmentValue, CommandPrefixOrSuffixItem as Item,
    SimpleCommand,
};
use itertools::Itertools;
use rankplan_model::source::{Place, Span, Text, Word};

use crate::builtins::values;
use crate::interpreter::{Jump, Shell, Status};
use crate::limit::steps_to_copy;
use crate::script::{locate, locate_each};
use crate::state::Function;
use crate::trace::Command;

/// Commands whose arguments can be assignments.
const DECLARATIONS: [&str; 5] = ["export", "local", "declare", "typeset", "readonly"];

impl Shell<'_> {
    pub(crate) fn simple(&mut self, command: &SimpleCommand) -> Status {
        let prefix = command.prefix.iter().flat_map(|prefix| &prefix.0);
        let suffix = command.suffix.as_ref().map_or(&[][..], |suffix| &suffix.0);
        let suffix = without_named_descriptors(suffix).into_iter();
        if !self.context.is_foreign {
            self.command = Rc::new(self.as_written(command));
        }
        let mut words: Vec<Word> =
            command.word_or_name.iter().flat_map(|name| self.expand_word(name)).collect();
        let declares = words.first().is_some_and(|name| DECLARATIONS.contains(&name.shown()));
        let is_local = declares && ["local", "declare", "typeset"].contains(&words[0].shown());
        for item in suffix.clone() {
            if is_local && !words.iter().any(|word| *word == "-g") {
                self.make_local(item);
            }
            let has_keys =
                |word: &Word| word.shown().starts_with('-') && word.shown().contains('A');
            if let Some(name) = declared(item).filter(|_| is_local && words.iter().any(has_keys)) {
                self.reset_associative(name);
            }
            match item {
                Item::AssignmentWord(assignment, word) if declares => {
                    words.push(self.assign(assignment, word).into())
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    words.extend(self.expand_word(word))
                }
                Item::ProcessSubstitution(..) => words.push(Text::unknown("<(...)").into()),
                Item::IoRedirect(_) => {}
            }
        }

        // Assignments before a command last only as long as it does.
        let mut shadowed = Vec::new();
        for item in prefix.clone() {
            let Item::AssignmentWord(assignment, word) = item else { continue };
            shadowed.extend((!words.is_empty()).then(|| self.state.save(name_of(assignment))));
            let name = self.assign(assignment, word);
            if !words.is_empty() {
                self.state.variables.entry(name.to_owned()).or_default().is_exported = true;
            }
        }
        let redirects = prefix.chain(suffix).filter_map(|item| match item {
            Item::IoRedirect(redirect) => Some(redirect),
            _ => None,
        });
        let status = self.redirected(redirects, |shell| shell.dispatch(words));
        self.state.restore(shadowed);
        status
    }

    fn as_written(&self, command: &SimpleCommand) -> Command {
        fn word_of(item: &Item) -> Option<&ast::Word> {
            match item {
                Item::Word(word) | Item::AssignmentWord(_, word) => Some(word),
                Item::ProcessSubstitution(..) | Item::IoRedirect(_) => None,
            }
        }
        let assignments = command.prefix.iter().flat_map(|prefix| &prefix.0).filter_map(word_of);
        let arguments = command.suffix.iter().flat_map(|suffix| &suffix.0).filter_map(word_of);
        let words = assignments.chain(&command.word_or_name).chain(arguments).collect_vec();
        let ends = command.word_or_name.iter().chain(words.last().copied());
        Command {
            text: words.iter().map(|word| self.spelling(word)).join(" "),
            span: ends
                .map(|word| self.context.script.word(word).place())
                .fold(Place::default(), Place::join)
                .span,
        }
    }

    /// The parser is given a stand-in for a placeholder.
    fn spelling(&self, word: &ast::Word) -> String {
        let text = self.context.script.word(word);
        let written = text.place().span.filter(|_| !text.is_known());
        written.map_or_else(|| word.value.clone(), |span| span.text().to_owned())
    }

    fn make_local(&mut self, item: &Item) {
        if let Some((name, hidden)) = declared(item).zip(self.locals.last_mut()) {
            hidden.push(self.state.save(name));
        }
    }

    fn assign<'n>(&mut self, assignment: &'n Assignment, whole: &ast::Word) -> &'n str {
        let (name, reads) = (name_of(assignment), self.defaults.reads);
        match self.is_associative(name) {
            true => self.store_by_key(name, assignment, whole),
            false => self.store_items(name, assignment, whole),
        }
        let has_default = self.defaults.reads > reads;
        self.state.variables.entry(name.to_owned()).or_default().has_default |= has_default;
        name
    }

    /// `name[index]=value`, where that leaves no gap.
    fn store_item(&mut self, name: &str, index: &str, value: Text) -> Option<()> {
        let index = usize::try_from(self.arithmetic(index)?).ok()?;
        let held = self.state.variables.get(name).map(|variable| variable.items.to_vec());
        let mut items = held.unwrap_or_default();
        self.spend(steps_to_copy(&items) / 4);
        (index <= items.len() && items.iter().all(Text::is_known)).then_some(())?;
        items.splice(index..items.len().min(index + 1), [value]);
        self.state.set_items(name, items);
        Some(())
    }

    fn store_items(&mut self, name: &str, assignment: &Assignment, whole: &ast::Word) {
        let (mut items, is_scalar) = match (&assignment.name, &assignment.value) {
            (AssignmentName::VariableName(_), AssignmentValue::Scalar(word)) => (
                vec![self.expand_whole(&locate(&self.context.script.word(whole), &word.value))],
                true,
            ),
            (AssignmentName::VariableName(_), AssignmentValue::Array(words))
                if words.iter().all(|(key, _)| key.is_none()) =>
            {
                let region = self.context.script.region(&assignment.loc);
                let items = locate_each(&region, words.iter().map(|(_, word)| word.value.as_str()));
                (items.flat_map(|item| self.expand_item(&item)).collect(), false)
            }
            other => {
                if let (AssignmentName::ArrayElementName(_, index), AssignmentValue::Scalar(word)) =
                    other
                    && let value =
                        self.expand_whole(&locate(&self.context.script.word(whole), &word.value))
                    && !assignment.append
                    && self.store_item(name, index, value).is_some()
                {
                    return;
                }
                return self.state.set(name, Text::unknown(&format!("${{{name}[...]}}")));
            }
        };
        self.spend(1);
        let Some(held) = self.state.variables.get_mut(name).filter(|_| assignment.append) else {
            return self.state.set_items(name, items);
        };
        // Appending in place keeps a loop that builds a list linear.
        let copied =
            if Rc::strong_count(&held.items) > 1 { steps_to_copy(held.items.iter()) } else { 0 };
        match Rc::make_mut(&mut held.items) {
            held if is_scalar && !held.is_empty() => held[0].push(&items[0]),
            held => held.append(&mut items),
        }
        self.spend(copied);
    }

    pub(crate) fn dispatch(&mut self, words: Vec<Word>) -> Status {
        let Some((name, arguments)) = words.split_first() else { return Status::True };
        if let Some(function) = self.state.functions.get(name.shown()).cloned() {
            return self.call(&function, arguments);
        }
        self.builtin(&words).unwrap_or_else(|| self.external(words))
    }

    /// A command that starts with a function's `"$@"` is written where the function is called.
    pub(crate) fn as_given(&self, words: &[Word]) -> (Rc<Command>, Vec<Word>) {
        let is_all =
            |span: &&Span| ["$@", "$*", "${@}", "${*}"].contains(&span.text().trim_matches('"'));
        let all = words.first().and_then(|word| word.written.as_ref()).filter(is_all);
        let count =
            words.iter().take_while(|word| all.is_some() && word.written.as_ref() == all).count();
        match self
            .caller
            .as_ref()
            .filter(|(_, given)| count > 0 && given.ends_with(&words[..count]))
        {
            Some((command, given)) => {
                (command.clone(), [&given[given.len() - count..], &words[count..]].concat())
            }
            None => (self.command.clone(), words.to_vec()),
        }
    }

    fn call(&mut self, function: &Function, arguments: &[Word]) -> Status {
        let outer = self.state.arguments.replace(values(arguments));
        let caller = self.caller.replace(self.as_given(arguments));
        self.locals.push(Vec::new());
        let status = self
            .within(function.context.clone(), |shell| shell.compound(&function.definition.body.0));
        (self.state.arguments, self.caller) = (outer, caller);
        self.state.restore(self.locals.pop().unwrap_or_default());
        if self.jump.take_if(|jump| *jump == Jump::Return).is_some() {
            Status::Unknown
        } else {
            status
        }
    }
}

/// The parser takes the `{log}` of `{log}>file` for an argument, and the rest for standard output's.
fn without_named_descriptors(mut items: &[Item]) -> Vec<&Item> {
    let is_named = |word: &ast::Word| {
        let name = word.value.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        name.is_some_and(|it| !it.is_empty() && it.chars().all(|c| c.is_alphanumeric() || c == '_'))
    };
    let mut kept = Vec::new();
    loop {
        items = match items {
            [Item::Word(word), Item::IoRedirect(_), rest @ ..] if is_named(word) => rest,
            [item, rest @ ..] => {
                kept.push(item);
                rest
            }
            [] => return kept,
        };
    }
}

/// The variable that an argument of `declare` names.
fn declared(item: &Item) -> Option<&str> {
    match item {
        Item::AssignmentWord(assignment, _) => Some(name_of(assignment)),
        Item::Word(word) => Some(&word.value),
        _ => None,
    }
}

fn name_of(assignment: &Assignment) -> &str {
    let (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _)) =
        &assignment.name;
    name
}
