//! A command as the script has it, before anything is expanded.

use std::fmt;

use itertools::Itertools;

use super::{Invocation, Text};

#[derive(Debug, Default)]
pub struct Written {
    /// Each word, assignments too, with the number of words that it became.
    pub(super) words: Vec<(String, usize)>,
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.words.iter().map(|(word, _)| word).format(" ").fmt(f)
    }
}

impl Invocation {
    /// Each written word with what it became, in order. Empty if the command is in another text.
    pub fn spellings(&self) -> Vec<(&str, &[Text])> {
        // What precedes the command, such as `time`, is written and is not among its words.
        let mut rest = &self.words[..];
        let written = self.written.words.iter().rev().filter(|_| !self.is_foreign);
        let pairs = written.map_while(|(word, count)| {
            let own;
            (rest, own) = rest.split_at(rest.len().checked_sub(*count)?);
            Some((word.as_str(), own))
        });
        let mut pairs = pairs.filter(|(_, own)| !own.is_empty()).collect_vec();
        pairs.reverse();
        pairs
    }
}
