//! Edits of the options that a dialect reads.

use std::fmt::Display;
use std::rc::Rc;

use rankplan_model::quoting::quote;
use rankplan_model::source::{Source, Text, Word};

use super::directives::{Dialect, LongNames};
use super::settings::Settings;
use crate::header_editor::{HeaderEditor, count_in};
use crate::wanted::Wanted;

pub struct OptionEditor {
    dialect: &'static Dialect,
    pub options: Settings,
    pub header: HeaderEditor,
}

impl OptionEditor {
    pub fn read(dialect: &'static Dialect, script: &Rc<Source>, options: &[Word]) -> Self {
        let options = dialect.read(script, options, &mut Vec::new()).options;
        let places = options.0.iter().map(|option| &option.place);
        Self { header: HeaderEditor::new(script, dialect.marks[0], places), dialect, options }
    }

    pub fn count(&self, names: &[&str]) -> Option<u32> {
        count_in(&self.options.last(names)?.value)
    }

    /// `names` are those of one option, the shortest first. A new one follows the last of `kin`.
    pub fn set(&mut self, names: &[&str], kin: &[&str], new: Option<impl Display>) {
        let Some(new) = new.map(|new| new.to_string()) else { return };
        match self.options.last(names) {
            Some(old) if old.value == *new => {}
            Some(old) if !old.value.is_empty() && quote(&new) == new => {
                self.header.set(&old.value, new)
            }
            Some(old) => {
                self.header.replace(old.place.span.clone(), self.spelt(names, &quote(&new)))
            }
            None => self.add(kin, self.spelt(names, &quote(&new))),
        }
    }

    pub fn set_flag(&mut self, names: &[&str], kin: &[&str]) {
        if !self.options.has(names) {
            self.add(kin, self.spelt(names, "").trim_end_matches([' ', '=']).to_owned());
        }
    }

    pub fn add(&mut self, kin: &[&str], option: String) {
        self.header.add(self.options.last(kin).map(|it| &it.place), option);
    }

    /// The names are those of the options for the queue and the account.
    pub fn set_labels(&mut self, wanted: &Wanted, queue: &[&str], account: &[&str]) {
        self.set(queue, &[], wanted.partition.as_ref());
        self.set(account, &[], wanted.account.as_ref());
        for option in &wanted.further {
            let line = Source::new(None, format!("{} {option}", self.dialect.marks[0]));
            let is_given =
                |name: &str, value: &Text| self.options.all(&[name]).any(|old| old.value == *value);
            match &self.dialect.read(&line, &[], &mut Vec::new()).options.0[..] {
                [new] if is_given(&new.name, &new.value) => {}
                [new] if !ADDING_UP.contains(&new.name.as_str()) && !new.value.is_empty() => {
                    self.set(&[&new.name], &[], Some(&new.value))
                }
                _ => self.add(&[], option.clone()),
            }
        }
    }

    fn spelt(&self, names: &[&str], value: &str) -> String {
        let long = self.options.0.iter().filter(|it| it.name.len() > 1).count();
        let name = if 2 * long >= self.options.0.len() { names[names.len() - 1] } else { names[0] };
        match self.dialect.long_names {
            LongNames::TwoDashes if name.len() > 1 => format!("--{name}={value}"),
            _ => format!("-{} {value}", names[0]),
        }
    }
}

/// Options that a job may give many times, each for something else.
const ADDING_UP: [&str; 8] = ["R", "S", "W", "env", "l", "setattr", "setopt", "v"];
