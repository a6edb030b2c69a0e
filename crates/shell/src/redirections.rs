//! Where a command's input comes from, and where its output goes.

use std::rc::Rc;

use brush_parser::ast::{IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect};
use rankplan_model::source::Text;

use crate::changes::Change;
use crate::interpreter::{Shell, Status};

impl Shell<'_> {
    pub(crate) fn redirected<'r>(
        &mut self,
        redirects: impl Iterator<Item = &'r IoRedirect>,
        body: impl FnOnce(&mut Self) -> Status,
    ) -> Status {
        let (mut input, mut file) = (None, None);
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
                    file = Some((self.expand_whole_word(word), matches!(kind, Kind::Append)));
                }
                IoRedirect::File(None | Some(1), Kind::DuplicateOutput, _) => {
                    file = Some(("/dev/stderr".into(), false))
                }
                IoRedirect::OutputAndError(word, append) => {
                    file = Some((self.expand_whole_word(word), *append))
                }
                IoRedirect::File(..) => {}
            }
        }
        let outer = input.map(|input| std::mem::replace(&mut self.input, Rc::new(input)));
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
}
