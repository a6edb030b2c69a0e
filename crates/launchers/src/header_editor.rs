//! Edits of a script's directives, under any scheduler. All other bytes stay as they are.

use std::fmt::Display;
use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::source::{Edit, Place, Source, Span, Text};

pub struct HeaderEditor {
    script: Span,
    /// What starts a directive, where the script has none to go by.
    mark: &'static str,
    /// Each option with its value, in the script or on the submitting command.
    options: Vec<Span>,
    replaced: Vec<Edit>,
    removed: Vec<Span>,
    /// Each with the option that it is to follow.
    added: Vec<(Option<Span>, String)>,
    /// Something was to change that is written nowhere.
    has_failed: bool,
}

impl HeaderEditor {
    pub fn new<'a>(
        script: &Rc<Source>,
        mark: &'static str,
        options: impl Iterator<Item = &'a Place>,
    ) -> Self {
        Self {
            script: script.whole(),
            mark,
            options: options.filter_map(|place| place.span.clone()).collect(),
            replaced: Vec::new(),
            removed: Vec::new(),
            added: Vec::new(),
            has_failed: false,
        }
    }

    /// `value` may be a part of an option's value, or a placeholder.
    pub fn set(&mut self, value: &Text, new: impl Display) {
        let new = new.to_string();
        if *value != *new {
            self.replace(value.place().span, new);
        }
    }

    pub fn append(&mut self, value: &Text, more: impl Display) {
        self.replace(value.place().span.map(|span| span.end()), more.to_string());
    }

    pub fn replace(&mut self, span: Option<Span>, new: String) {
        match (span, self.replaced.last_mut()) {
            (None, _) => self.has_failed = true,
            (Some(span), Some(last)) if span.range().is_empty() && span == last.span.end() => {
                last.text += &new;
            }
            (Some(span), _) => self.replaced.push(Edit::new(span, new)),
        }
    }

    pub fn remove(&mut self, option: &Place) {
        self.has_failed |= option.span.is_none();
        self.removed.extend(option.span.clone());
    }

    /// On a line of its own: after that of `kin`, or else after the last directive.
    pub fn add(&mut self, kin: Option<&Place>, option: impl Into<String>) {
        self.added.push((kin.and_then(|place| place.span.clone()), option.into()));
    }

    /// Nothing if one of the changes cannot be made.
    pub fn finish(self) -> Option<Vec<Edit>> {
        let removals = self.removed.iter().map(|option| Edit::new(self.extent(option), ""));
        let additions = self.added.iter().map(|(kin, option)| self.addition(kin.as_ref(), option));
        let all = self.replaced.iter().cloned().chain(removals).chain(additions);
        let in_order = all.sorted_by_key(|edit| (edit.span.range().start, edit.span.range().end));
        let joined =
            in_order.dedup().coalesce(|first, next| match first.span.touches(&next.span) {
                true => Ok(Edit::new(first.span.join(&next.span), first.text + &next.text)),
                false => Err((first, next)),
            });
        (!self.has_failed).then(|| joined.collect())
    }

    fn empties_its_line(&self, option: &Span) -> bool {
        let line = option.lines();
        let mut neighbours = self.options.iter().filter(|other| line.contains(other));
        self.script.contains(option) && neighbours.all(|other| self.removed.contains(other))
    }

    /// What goes with an option that is removed.
    fn extent(&self, option: &Span) -> Span {
        let whole = option.source().whole();
        let (text, range) = (whole.text(), option.range());
        if self.empties_its_line(option) {
            let line = without_byte_order_mark(&option.lines()).range();
            return whole.slice(line.start..text.len().min(line.end + 1));
        }
        whole.slice(text[..range.start].trim_end_matches([' ', '\t']).len()..range.end)
    }

    fn addition(&self, kin: Option<&Span>, option: &str) -> Edit {
        let is_directive = |it: &&Span| self.script.contains(it);
        let stays = |it: &&Span| is_directive(it) && !self.empties_its_line(it);
        let before_kin = |it: &&Span| kin.is_some_and(|kin| it.range().start <= kin.range().start);
        let staying = self.options.iter().filter(stays);
        let neighbour = staying.clone().rfind(before_kin).or(staying.clone().next_back());
        // `sbatch --wrap` has a script that nobody wrote.
        if let (None, Some(first), None) =
            (neighbour, self.options.first(), &self.script.source().name)
            && !is_directive(&first)
        {
            return Edit::new(first.start(), format!("{option} "));
        }
        let ending = line_ending(&self.script);
        let first_line = without_byte_order_mark(&self.script.start().lines());
        let mark = format!("{} ", self.mark);
        match neighbour.map(|it| without_byte_order_mark(&it.lines())) {
            Some(line) => {
                let own_mark = line.text().split_once('-').map_or(mark.as_str(), |it| it.0);
                Edit::new(end_of(&line), format!("{ending}{own_mark}{option}"))
            }
            None if first_line.text().starts_with("#!") => {
                Edit::new(end_of(&first_line), format!("{ending}{mark}{option}"))
            }
            None => Edit::new(first_line.start(), format!("{mark}{option}{ending}")),
        }
    }
}

/// As the first line of the span's file has it.
pub fn line_ending(span: &Span) -> &'static str {
    let first = span.source().whole().start().lines();
    if first.text().ends_with('\r') { "\r\n" } else { "\n" }
}

/// The place before a line's ending.
pub fn end_of(line: &Span) -> Span {
    line.slice(0..line.text().trim_end_matches('\r').len()).end()
}

fn without_byte_order_mark(line: &Span) -> Span {
    let text = line.text();
    line.slice(text.len() - text.trim_start_matches('\u{feff}').len()..text.len())
}

/// Nothing unless `value` is just a number.
pub fn count_in(value: &Text) -> Option<u32> {
    value.known().ok()?.trim().parse().ok()
}
