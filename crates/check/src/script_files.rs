//! The files that an application finds, after all that the script has done to them.

use std::cell::RefCell;

use itertools::Itertools;
use rankplan_applications::{Files, Ranks, Reading};
use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::{Place, Span, Text};
use rankplan_model::system::System;
use rankplan_shell::{Change, State};

use crate::input::{Input, Reader};

pub struct ScriptFiles<'a> {
    system: &'a dyn System,
    input: &'a Input,
    state: &'a State,
    /// Where the text stands that was read, and that an earlier program may have rewritten.
    doubtful: RefCell<Vec<Span>>,
}

impl<'a> ScriptFiles<'a> {
    pub fn new(system: &'a dyn System, input: &'a Input, state: &'a State) -> Self {
        Self { system, input, state, doubtful: RefCell::default() }
    }

    /// For a file that the shell has opened for the program.
    pub fn note_standard_input(&self, text: &Text) {
        let file = text.literal().filter(|span| !span.shares_source(&self.input.source.whole()));
        if let Some(path) = file.as_ref().and_then(|span| span.source().name.as_deref()) {
            self.note(path, text);
        }
    }

    fn note(&self, resolved: &str, text: &Text) {
        if self.state.changes.since_written(resolved) > Some(Change::Output) {
            let spans = text.stretches().flat_map(|it| [it.literal, it.expansion]).flatten();
            self.doubtful.borrow_mut().extend(spans.cloned());
        }
    }

    /// `reading`, with warnings for its errors that point into a file which may have changed.
    pub fn with_doubts(self, mut reading: Reading) -> Reading {
        let doubtful = self.doubtful.into_inner();
        reading.findings = soften(reading.findings, &doubtful);
        if let Some(training) = &mut reading.training
            && training.places().any(|place| lies_in(place, &doubtful))
        {
            training.doubt = Some("an earlier command rewrites the input");
        }
        if let Some(rules) = reading.rules.take() {
            reading.rules = Some(Box::new(move |ranks: &Ranks| soften(rules(ranks), &doubtful)));
        }
        reading
    }
}

impl Files for ScriptFiles<'_> {
    fn read(&self, path: &str) -> Option<Text> {
        let resolved = self.state.folders.resolve(path);
        if self.state.changes.since_written(&resolved) == Some(Change::Named) {
            return None;
        }
        let disk = |path: &str| self.input.read_beside(self.system, path, Reader::Program);
        self.state.read_file(path, &disk).inspect(|text| self.note(&resolved, text))
    }

    fn list(&self, folder: &str) -> Option<Vec<String>> {
        let resolved = self.state.folders.resolve(folder);
        let new = self.state.changes.new_names(&resolved)?;
        let path = if resolved.is_empty() { "." } else { &resolved };
        let mut places = self.input.places_of(self.system, path);
        let names = places.find_map(|place| self.system.list_folder(&place))?;
        Some(names.into_iter().chain(new).unique().collect())
    }

    fn last_change(&self, path: &str) -> Option<Span> {
        let resolved = self.state.folders.resolve(path);
        let mut changes = self.state.changes.to(&resolved);
        let (change, command) = changes.find(|&(change, _)| change != Change::Output)?;
        command.filter(|_| change == Change::Named).cloned()
    }
}

fn lies_in(place: &Place, doubtful: &[Span]) -> bool {
    let mut spans = place.span.iter().chain(&place.origin);
    spans.any(|span| doubtful.iter().any(|it| it.touches(span)))
}

fn soften(mut findings: Vec<Finding>, doubtful: &[Span]) -> Vec<Finding> {
    let is_doubtful = |it: &&mut Finding| it.is_error() && lies_in(&it.place, doubtful);
    let mut doubt = None;
    for error in findings.iter_mut().filter(is_doubtful) {
        error.soften("this is an error unless an earlier command rewrites the input");
        doubt = Some("whether an earlier command rewrites the program's input is not known");
    }
    findings.extend(doubt.map(|doubt| Code::NotModelled.note(doubt)));
    findings
}
