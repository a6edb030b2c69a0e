//! What a command is given: its words and its variables.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;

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
        !self.is_known() && self.known_start().is_empty() && !self.shown().contains('/')
    }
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
