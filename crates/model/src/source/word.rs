//! What a command is given: its words and its variables.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;

use super::placeholders;
use super::span::{Place, Span};
use super::text::Text;

/// Exported variables.
pub type Environment = BTreeMap<String, Text>;

/// One argument of a command, after the shell has expanded it.
#[derive(Clone, Debug, Default)]
pub struct Word {
    pub value: Text,
    /// The word of the script that became this one, with its quotes. `$OPTIONS` may become several.
    pub written: Option<Span>,
}

impl Word {
    /// Whether it is an unknown that may stand for any options, as `$FLAGS` may and `$HOME/app` may not.
    pub fn may_be_options(&self) -> bool {
        let Err(unknown) = self.known() else { return false };
        let is_named_so = match unknown.is_placeholder {
            true => placeholders::stands_for_options(&unknown.name),
            false => !names_program(self.shown()),
        };
        is_named_so && self.known_start().is_empty() && !self.shown().contains('/')
    }
}

/// `$APP` or `${LMP_EXE}`, and not `$APP_FLAGS`.
fn names_program(variable: &str) -> bool {
    const ENDINGS: &str =
        "app application bin binary cmd command exe exec executable prog program python";
    let name =
        variable.strip_prefix('$').unwrap_or_default().trim_matches(['{', '}']).to_lowercase();
    let stem = ["path", "name", "file"].iter().find_map(|end| name.strip_suffix(end));
    let stem = stem.unwrap_or(&name).trim_end_matches(|c: char| c == '_' || c.is_ascii_digit());
    ENDINGS.split(' ').any(|ending| stem.ends_with(ending))
}

impl Deref for Word {
    type Target = Text;

    fn deref(&self) -> &Text {
        &self.value
    }
}

impl<T: Into<Text>> From<T> for Word {
    fn from(value: T) -> Self {
        Self { value: value.into(), written: None }
    }
}

impl PartialEq for Word {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Eq for Word {}

impl PartialEq<str> for Word {
    fn eq(&self, other: &str) -> bool {
        self.value == *other
    }
}

impl PartialEq<&str> for Word {
    fn eq(&self, other: &&str) -> bool {
        self.value == *other
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl From<&Word> for Place {
    fn from(word: &Word) -> Self {
        let Self { span, origin } = word.value.place();
        Self { span: word.written.clone().or(span), origin }
    }
}

impl From<&[Word]> for Place {
    fn from(words: &[Word]) -> Self {
        words.iter().map(Self::from).fold(Self::default(), Self::join)
    }
}
