//! A configuration in Hjson or YAML, and where its values stand.

use std::ops::Range;

use rankplan_model::job::deepspeed;
use rankplan_model::source::{Stretch, Text, Word};
use serde_json::Value;

use super::numbers::{Numbers, Setting, not_understood};
use crate::files::Files;

/// A key's name may also stand in comments and other sections. Each is tried with one parse.
const MAX_TRIES: usize = 16;

#[derive(Clone, Copy)]
pub enum Syntax {
    Hjson,
    Yaml,
}

impl Syntax {
    fn parse(self, text: &str) -> Option<Value> {
        match self {
            Self::Hjson => deepspeed::parse(text).ok(),
            Self::Yaml => serde_saphyr::from_str(text).ok().filter(Value::is_object),
        }
    }
}

pub struct Document {
    pub root: Value,
    pub text: Text,
    /// The text, with a number for each unknown part, so that the rest can be parsed.
    pub filled: String,
    syntax: Syntax,
}

/// The text of an input that the program needs, if it is at hand.
pub fn open(path: &Word, files: &dyn Files, numbers: &mut Numbers) -> Option<Text> {
    numbers.reading.inputs.push(path.clone());
    let text =
        files.read(path.shown()).filter(|text| text.is_known() || !text.known_start().is_empty());
    numbers.reading.unread.extend(text.is_none().then_some("configuration"));
    text
}

impl Document {
    /// `source` is the word that led to `text`.
    pub fn parse(text: Text, syntax: Syntax, source: &Word, numbers: &mut Numbers) -> Option<Self> {
        let fill = |it: Stretch| match it.is_known || it.text.is_empty() {
            true => it.text.to_owned(),
            false => format!("{:<width$}", 1, width = it.text.len()),
        };
        let filled: String = text.stretches().map(fill).collect();
        let Some(root) = syntax.parse(&filled) else {
            numbers.report(
                not_understood(&format!("{}'s configuration", numbers.reading.name)).at(source),
            );
            return None;
        };
        Some(Self { root, text, filled, syntax })
    }

    pub fn value(&self, path: &[&str]) -> &Value {
        at(&self.root, path)
    }

    /// The number or word at `path`. Nothing if the key is missing.
    pub fn setting(&self, path: &[&str]) -> Option<Setting> {
        let value = Some(self.value(path)).filter(|value| !value.is_null())?;
        let plain = || value.as_str().map_or_else(|| value.to_string(), String::from);
        Some(match self.find(path).map(|range| self.text.slice(range)) {
            Some(written) if !written.is_known() || written.shown() == plain() => written.into(),
            Some(written) => Setting { value: plain().into(), place: written.place() },
            None if self.text.is_known() => {
                Setting { value: plain().into(), place: self.text.place() }
            }
            None => Setting { value: Text::unknown("a value"), place: self.text.place() },
        })
    }

    /// The parsers tell no positions. A value stands where a change to the text changes it.
    fn find(&self, path: &[&str]) -> Option<Range<usize>> {
        let (name, text) = (path.last()?, self.filled.as_str());
        let after_name = |(start, _): (usize, &str)| {
            let rest = text[start + name.len()..].trim_start_matches(['"', '\'', ' ', '\t']);
            let value = rest.strip_prefix(':')?.trim_start().trim_start_matches(['"', '\'']);
            let rest =
                value.trim_start_matches(|c: char| c.is_alphanumeric() || "+-._".contains(c));
            Some(text.len() - value.len()..text.len() - rest.len()).filter(|it| !it.is_empty())
        };
        text.match_indices(name).filter_map(after_name).take(MAX_TRIES).find(|range| {
            let changed = format!("{}987654321{}", &text[..range.start], &text[range.end..]);
            self.syntax.parse(&changed).is_some_and(|root| at(&root, path) != self.value(path))
        })
    }
}

fn at<'a>(root: &'a Value, path: &[&str]) -> &'a Value {
    path.iter().fold(root, |value, name| &value[name])
}
