//! The script at one stage of its editing, and the launch that is to get the plan.

use std::rc::Rc;

use rankplan_model::source::{Edit, Span};

use crate::checked::{Checked, CheckedLine};
use crate::input::Input;

#[derive(Clone)]
pub struct Draft {
    pub input: Rc<Input>,
    /// Where the launch's command ends. No edit touches its program, so that is never lost.
    end: usize,
}

impl Draft {
    pub fn new(input: Rc<Input>, command: &Span) -> Self {
        Self { input, end: command.range().end }
    }

    pub fn whole(&self) -> Span {
        self.input.source.whole()
    }

    /// Nothing if an edit is of another file.
    pub fn edited(&self, edits: &[Edit]) -> Option<Self> {
        let whole = self.whole();
        edits.iter().all(|edit| whole.contains(&edit.span)).then(|| Self {
            end: Edit::moved(edits, &whole.slice(self.end..self.end)),
            input: Rc::new(self.input.edited(edits)),
        })
    }

    /// The lines of the launch's command, up to its end.
    pub fn command_lines(&self) -> Span {
        let end = self.whole().slice(self.end..self.end);
        end.continued_lines().start().join(&end)
    }

    pub fn has(&self, launch: &CheckedLine) -> bool {
        launch.whole_span.as_ref().is_some_and(|span| span.range().end == self.end)
    }

    /// The launch, once for each time that it runs.
    pub fn turns<'c>(&self, checked: &'c Checked) -> impl Iterator<Item = &'c CheckedLine> {
        checked.launches.iter().filter(|launch| self.has(launch))
    }

    /// With the script's own line endings.
    pub fn with_endings(&self, text: &str) -> String {
        match self.input.source.text().contains("\r\n") {
            true => text.replace('\n', "\r\n"),
            false => text.to_owned(),
        }
    }
}
