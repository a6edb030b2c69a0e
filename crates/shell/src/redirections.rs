//! Where a command's input comes from, and where its output goes.

use std::hash::Hash;
use std::rc::Rc;

use brush_parser::ast::{
    self, IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect,
};
use rankplan_model::source::{Text, Word};

use crate::changes::Change;
use crate::interpreter::{Shell, Status};
use crate::trace::Needed;

impl Shell<'_> {
    pub(crate) fn redirected<'r>(
        &mut self,
        redirects: impl Iterator<Item = &'r IoRedirect>,
        body: impl FnOnce(&mut Self) -> Status,
    ) -> Status {
        let (mut input, mut file) = (None, None);
        let (mut needed, mut others, mut hides_errors) = (Vec::new(), Vec::new(), false);
        for redirect in redirects {
            match redirect {
                IoRedirect::HereDocument(_, here) if here.requires_expansion => {
                    input = Some(self.expand_here(&self.context.script.word(&here.doc)))
                }
                IoRedirect::HereDocument(_, here) => {
                    input = Some(self.context.script.word(&here.doc))
                }
                IoRedirect::HereString(_, word) => {
                    input =
                        Some(Text::joined([&self.expand_whole_word(word), &Text::default()], "\n"))
                }
                IoRedirect::File(None | Some(0), Kind::Read, Target::Filename(word)) => {
                    let path = self.expand_whole_word(word);
                    needed.push(Needed::Input(self.as_word(word, &path)));
                    let resolved = self.state.folders.resolve(path.shown());
                    input = Some(match self.state.changes.since_written(&resolved) {
                        Some(Change::Named) => Text::unknown(path.shown()),
                        _ => self.read_file(&path),
                    });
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
                    let path = self.expand_whole_word(word);
                    needed.push(Needed::Output(self.as_word(word, &path)));
                    file = Some((path, matches!(kind, Kind::Append)));
                }
                IoRedirect::File(None | Some(1), Kind::DuplicateOutput, _) => {
                    file = Some(("/dev/stderr".into(), false))
                }
                IoRedirect::OutputAndError(word, append) => {
                    let path = self.expand_whole_word(word);
                    hides_errors |= path == "/dev/null";
                    needed.push(Needed::Output(self.as_word(word, &path)));
                    file = Some((path, *append))
                }
                IoRedirect::File(
                    Some(2..),
                    Kind::Write | Kind::Append | Kind::Clobber,
                    Target::Filename(word),
                ) if self.records_needs() => {
                    let path = self.expand_whole_word(word);
                    hides_errors |= path == "/dev/null";
                    needed.push(Needed::Output(self.as_word(word, &path)));
                    others.push(path);
                }
                IoRedirect::File(Some(2), Kind::DuplicateOutput, _) => {
                    hides_errors |= file.as_ref().is_some_and(|(path, _)| *path == "/dev/null")
                }
                IoRedirect::File(..) => {}
            }
        }
        let outer = input.map(|input| std::mem::replace(&mut self.input, Rc::new(input)));
        file.iter().for_each(|(path, _)| path.shown().hash(&mut self.trace.other_commands));
        let first = self.need_count();
        needed.into_iter().for_each(|what| self.need(|| what));
        others.iter().for_each(|path| self.note_output(path));
        let body = |shell: &mut Self| {
            let status = shell.resting_on(first, body);
            if hides_errors {
                shell.silence(first);
            }
            status
        };
        let status = match file {
            Some((path, append)) => {
                let (status, output) = self.capture(body);
                self.write_file(path.shown(), &output, append);
                status
            }
            None => body(self),
        };
        if let Some(outer) = outer {
            self.input = outer;
        }
        status
    }

    fn as_word(&self, word: &ast::Word, value: &Text) -> Word {
        let is_written = self.records_needs() && !self.context.is_assembled;
        let written = is_written.then(|| self.context.script.word(word).place().span).flatten();
        Word { value: value.clone(), written }
    }
}
