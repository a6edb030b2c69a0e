//! A job's options, once they are read.

use rankplan_model::finding::{Code, Finding};
use rankplan_model::source::{Place, Text};

#[derive(Clone)]
pub struct Setting {
    /// Without dashes.
    pub name: String,
    pub value: Text,
    pub place: Place,
}

/// In the order in which later ones win.
#[derive(Default)]
pub struct Settings(pub Vec<Setting>);

impl Settings {
    pub fn all(&self, names: &[&str]) -> impl DoubleEndedIterator<Item = &Setting> {
        self.0.iter().filter(move |setting| names.contains(&setting.name.as_str()))
    }

    pub fn last(&self, names: &[&str]) -> Option<&Setting> {
        self.all(names).next_back()
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.last(names).is_some()
    }
}

impl Setting {
    /// Each `NAME=VALUE` of a list. An item without `=` has an empty value.
    pub fn items(list: &Text, separator: char) -> impl Iterator<Item = Self> {
        list.shown().split(separator).filter(|item| !item.is_empty()).map(|item| {
            let (name, value) = item.split_once('=').unwrap_or((item, ""));
            Self {
                name: name.trim().into(),
                value: list.piece(value.trim()),
                place: list.place_of(item),
            }
        })
    }

    /// Nothing if it is no number, for the reason that is added to `findings`.
    pub fn number(&self, findings: &mut Vec<Finding>) -> Option<u32> {
        let number = self.value.known().ok().and_then(|text| text.trim().parse().ok());
        if number.is_none() {
            let doubt = match self.value.known() {
                Ok("") => format!("`{}` has no value, so it is not followed", self.name),
                Ok(text) => format!("`{text}` is no number, so `{}` is not followed", self.name),
                Err(unknown) => format!("{unknown}, so `{}` is not followed", self.name),
            };
            findings.push(Code::NotModelled.note(doubt).at(self.place.clone()));
        }
        number
    }
}
