//! The shell's own commands, and `module`.

use std::rc::Rc;

use rankplan_model::source::{Text, Word};

use crate::interpreter::{Jump, Shell, Status};
use crate::limit::BYTES_PER_STEP;
use crate::limit::steps_to_copy;

impl Shell<'_> {
    /// Nothing if there is no such builtin.
    pub(crate) fn builtin(&mut self, words: &[Word]) -> Option<Status> {
        let (name, words) = words.split_first().map(|(name, rest)| (name.shown(), rest))?;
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
            "cd" | "trap" | "ulimit" | "umask" | "shopt" => return Some(Status::Presumed),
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
            "set" => {}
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
            "source" | "." => self.source(operands.first()?),
            "command" if options.contains(['v', 'V']) => return Some(Status::Unknown),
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
                    .map(|lines| lines.map(|line| input.piece(line)).collect());
                let unknown = || vec![Text::unknown("the lines of standard input")];
                self.state.set_items(arguments.last()?.shown(), lines.unwrap_or_else(unknown));
            }
            "read" | "getopts" => {
                operands.iter().for_each(|name| {
                    self.state.set(name.shown(), Text::unknown(&format!("${}", name.shown())))
                });
                return Some(Status::Unknown);
            }
            "module" | "ml" => self.module(name, operands),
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

    fn printf(&mut self, words: &[Text]) -> Text {
        // The format is used again until the values run out.
        let format = words.first().map_or("", |format| format.shown());
        let rounds = words.len().div_ceil(format.matches('%').count().max(1));
        let text = self.spend(rounds * format.len() / BYTES_PER_STEP).then(|| printf(words));
        text.flatten().unwrap_or_else(|| Text::unknown("printf"))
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

    fn source(&mut self, path: &Text) {
        if let Some(script) = path.known().ok().and_then(|path| self.read_known_file(path)) {
            self.run_file(script);
            self.jump.take_if(|jump| *jump == Jump::Return);
        }
    }

    fn module(&mut self, name: &str, operands: &[Text]) {
        let words: Vec<&str> = operands.iter().map(|word| word.shown()).collect();
        if !self.spend(self.state.modules.len() * words.len() / 64) {
            return;
        }
        match words.as_slice() {
            ["purge" | "reset" | "restore", ..] => self.state.modules.clear(),
            ["unload" | "rm", names @ ..] => self
                .state
                .modules
                .retain(|module| !names.iter().any(|name| module.starts_with(name))),
            ["swap" | "switch", .., new] => self.state.modules.push((*new).to_owned()),
            ["load" | "add", names @ ..] => {
                self.state.modules.extend(names.iter().map(|&name| name.to_owned()))
            }
            names if name == "ml" => {
                self.state.modules.extend(names.iter().map(|&name| name.to_owned()))
            }
            _ => {}
        }
    }
}

pub(crate) fn values(words: &[Word]) -> Vec<Text> {
    words.iter().map(|word| word.value.clone()).collect()
}

fn unescape(text: &str) -> String {
    text.replace("\\n", "\n").replace("\\t", "\t")
}

/// Knows `%s`, `%d` and `%x` without widths, which is what host lists and masks are written with.
fn printf(words: &[Text]) -> Option<Text> {
    let (format, values) = words.split_first()?;
    let (format, mut values) = (unescape(format.known().ok()?), values.iter());
    let mut output = Text::default();
    loop {
        let left = values.len();
        let mut pieces = format.split('%');
        output.push(&pieces.next()?.into());
        for piece in pieces {
            let value = values.next().cloned().unwrap_or_default();
            output.push(&match piece.chars().next()? {
                's' | 'd' => value,
                'x' => format!("{:x}", value.known().ok()?.parse::<u64>().ok()?).into(),
                _ => return None,
            });
            output.push(&piece[1..].into());
        }
        if values.len() == 0 || values.len() == left {
            return Some(output);
        }
    }
}
