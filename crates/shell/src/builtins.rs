//! The shell's own commands.

use std::rc::Rc;

use rankplan_model::source::{Text, Word};

use crate::interpreter::{Jump, Shell, Status};
use crate::limit::steps_to_copy;
use crate::modules::starts_modules;
use crate::printf::unescape;
use crate::tools::{has_gaps, on_path};
use crate::trace::Needed;

/// A loop over a longer list is followed once, with an unknown line.
const MAX_READ_BYTES: usize = 16 << 10;

impl Shell<'_> {
    /// Nothing if there is no such builtin.
    pub(crate) fn builtin(&mut self, line: &[Word]) -> Option<Status> {
        let (name, words) = line.split_first().map(|(name, rest)| (name.shown(), rest))?;
        let arguments = &values(words)[..];
        let is_option = |word: &&Text| word.shown().starts_with('-');
        let options: String =
            arguments.iter().take_while(is_option).map(|word| word.shown()).collect();
        let operands = &arguments[arguments.iter().take_while(is_option).count()..];
        let command = &words[words.len() - operands.len()..];
        match name {
            ":" | "true" => {}
            "false" => return Some(Status::False),
            "[" | "test" => {
                return Some(
                    self.test(
                        &arguments[..arguments.len().saturating_sub(usize::from(name == "["))],
                    )
                    .into(),
                );
            }
            "cd" | "pushd" | "popd" => {
                if let Some(folder) = command.first().filter(|it| !it.shown().starts_with('+')) {
                    self.need(|| Needed::Folder(folder.clone()));
                }
                self.state.set("OLDPWD", self.state.folders.working());
                self.state.folders.change(name, arguments);
                self.state.set("PWD", self.state.folders.working());
                return Some(Status::Presumed);
            }
            "trap" | "ulimit" | "umask" | "shopt" => return Some(Status::Presumed),
            "continue" => self.jump = Some(Jump::Continue),
            "break" => self.jump = Some(Jump::Break),
            "return" => self.jump = Some(Jump::Return),
            "exit" => self.jump = Some(Jump::Exit),
            "wait" => (self.has_background_jobs, self.turn) = (false, self.turn + 1),
            "declare" | "typeset" if options.contains('f') => self.print_functions(operands),
            "export" => self.declare(operands, !options.contains('n')),
            "declare" | "typeset" | "local" | "readonly" => {
                self.declare(operands, options.contains('x'))
            }
            "unset" => operands.iter().for_each(|name| {
                _ = self.state.variables.insert(name.to_string(), Default::default())
            }),
            "set" if options.ends_with("--") => self.state.arguments = Some(operands.to_vec()),
            "set" | "setenv" | "unsetenv" | "@" if self.context.is_csh => {
                self.csh_variable(name, operands)
            }
            "set"
                if options.is_empty()
                    && operands.first().is_some_and(|it| !it.shown().starts_with('+')) =>
            {
                self.state.arguments = Some(operands.to_vec())
            }
            "set" => self.set_options(arguments),
            "shift" => {
                self.spend(self.state.arguments.as_deref().map_or(0, steps_to_copy) / 8);
                let count =
                    operands.first().map_or(Some(1), |count| count.known().ok()?.parse().ok());
                self.state.arguments = count.and_then(|count: usize| {
                    Some(self.state.arguments.as_ref()?.get(count..)?.to_vec())
                });
            }
            "let" => {
                return Some(
                    arguments
                        .iter()
                        .fold(None, |_, word| self.arithmetic(word.shown()))
                        .map(|value| value != 0)
                        .into(),
                );
            }
            "eval" => return Some(self.evaluate_words(arguments)),
            "source" | "." => self.source(command.first()?, &operands[1..]),
            "command" | "type" if options.contains(['v', 'V', 'p', 'P']) && operands.len() == 1 => {
                self.need(|| Needed::Tested(operands[0].clone()));
                self.print(on_path(&operands[0]));
                return Some(Status::Unknown);
            }
            "command" | "builtin" => {
                let run = |shell: &mut Self| {
                    shell.builtin(command).unwrap_or_else(|| shell.external(command.to_vec()))
                };
                return Some(self.nested(run).unwrap_or(Status::Unknown));
            }
            "exec" if !operands.is_empty() => {
                self.external(command.to_vec());
                self.jump = Some(Jump::Exit);
            }
            "exec" => {}
            "echo" => {
                let (words, options) = if options.chars().all(|c| "-neE".contains(c)) {
                    (operands, options.as_str())
                } else {
                    (arguments, "")
                };
                let text = Text::joined(words, " ");
                let escaped =
                    text.known().ok().filter(|text| options.contains('e') && text.contains('\\'));
                self.print(escaped.map(|text| unescape(text).into()).unwrap_or(text));
                self.print(if options.contains('n') { "" } else { "\n" }.into());
            }
            "printf" if options == "-v" => {
                let (name, rest) = operands.split_first()?;
                let text = self.printf(rest);
                self.state.set(name.shown(), text);
            }
            "printf" => {
                let text = self.printf(operands);
                self.print(text);
            }
            "mapfile" | "readarray" => {
                let input = Rc::clone(&self.input);
                let lines = self
                    .lines_of(&input)
                    .filter(|_| !has_gaps(input.shown()))
                    .map(|lines| lines.map(|line| input.piece(line)).collect());
                let unknown = || vec![Text::unknown("the lines of standard input")];
                self.state.set_items(arguments.last()?.shown(), lines.unwrap_or_else(unknown));
            }
            "read" | "getopts" => {
                if let Some(status) = (name == "read").then(|| self.read(arguments)).flatten() {
                    return Some(status);
                }
                operands.iter().for_each(|name| {
                    self.state.set(name.shown(), Text::unknown(&format!("${}", name.shown())))
                });
                return Some(Status::Unknown);
            }
            "module" | "ml" => {
                self.module(name, operands);
                return Some(self.ask_modules(line));
            }
            _ => return None,
        }
        Some(Status::True)
    }

    /// Plain assignments have been made already, and stand here as their names.
    fn declare(&mut self, operands: &[Text], exports: bool) {
        for word in operands {
            let name = word.shown().split('=').next().unwrap_or_default();
            if let Some((_, value)) = word.split_once('=') {
                self.state.set(name, value);
            }
            if let Some(variable) = self.state.variables.get_mut(name) {
                variable.is_exported |= exports;
            }
        }
    }

    fn print_functions(&mut self, names: &[Text]) {
        for name in names {
            if !self.spend(1) {
                return;
            }
            let text = self
                .state
                .functions
                .get(name.shown())
                .map(|function| format!("{}\n", function.definition));
            self.print(text.map_or_else(|| Text::unknown(name.shown()), Text::from));
        }
    }

    fn evaluate_words(&mut self, words: &[Text]) -> Status {
        // What is unknown stands as it was written, and is found unknown again.
        self.run_assembled(Text::joined(words, " "))
    }

    fn source(&mut self, path: &Word, arguments: &[Text]) {
        if self.host.modules.is_some() && starts_modules(path.shown()) {
            return;
        }
        self.need(|| Needed::Sourced(path.clone()));
        let Some(script) = self.find_file(path) else {
            self.lose_setup();
            self.note_unread_changes(path);
            return self.note_unread(path, true);
        };
        let outer =
            (!arguments.is_empty()).then(|| self.state.arguments.replace(arguments.to_vec()));
        self.run_file(script);
        self.jump.take_if(|jump| *jump == Jump::Return);
        if let Some(outer) = outer {
            self.state.arguments = outer;
        }
    }

    /// `setenv NAME VALUE`, `set name = value` and `@ name = 2 * $n`.
    fn csh_variable(&mut self, command: &str, words: &[Text]) {
        let line = Text::joined(words, " ");
        let split = line.split_once(if command.ends_with("env") { ' ' } else { '=' });
        let (name, value) = split.unwrap_or((line, Text::default()));
        let (name, value) = (
            name.shown().trim_end_matches([' ', '+', '-', '*', '/']),
            value.piece(value.shown().trim()),
        );
        match command {
            "setenv" => self.state.export(name, value),
            "unsetenv" => self.state.set_items(name, Vec::new()),
            "set" => self.state.set(name, value),
            _ => _ = self.arithmetic(Text::joined(words, " ").shown()),
        }
    }

    /// Takes a line from a known input. Nothing if that cannot be followed.
    fn read(&mut self, arguments: &[Text]) -> Option<Status> {
        let input = Rc::clone(&self.input);
        let text =
            input.known().ok().filter(|text| text.len() <= MAX_READ_BYTES && !has_gaps(text))?;
        let (options, names): (Vec<_>, Vec<_>) =
            arguments.iter().map(Text::shown).partition(|word| word.starts_with('-'));
        let options = options.concat();
        let is_plain = options.chars().all(|c| "-ra".contains(c))
            && (options.contains('r') || !text.contains('\\'));
        (is_plain && self.spend(steps_to_copy([&*input]))).then_some(())?;
        let (line, rest) = text.split_once('\n').unwrap_or((text, ""));
        self.input = Rc::new(input.piece(rest));

        let separators = self.state.separators().to_owned();
        let is_blank = |c: char| c.is_whitespace() && separators.contains(c);
        let mut left = line.trim_matches(is_blank);
        let mut next_field = |is_last: bool| {
            let split = left.split_once(|c| separators.contains(c)).filter(|_| !is_last);
            let (field, rest) = split.unwrap_or((left, ""));
            let is_spent = left.is_empty();
            left = rest.trim_start_matches(is_blank);
            (!is_spent).then(|| input.piece(field))
        };
        match names[..] {
            [] => self.state.set("REPLY", input.piece(line)),
            [name] if options.contains('a') => {
                self.state.set_items(name, std::iter::from_fn(|| next_field(false)).collect())
            }
            _ => names.iter().enumerate().for_each(|(position, name)| {
                self.state.set(name, next_field(position + 1 == names.len()).unwrap_or_default())
            }),
        }
        Some(Some(text.contains('\n')).into())
    }
}

pub(crate) fn values(words: &[Word]) -> Vec<Text> {
    words.iter().map(|word| word.value.clone()).collect()
}
