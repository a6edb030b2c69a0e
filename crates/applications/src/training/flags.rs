//! Flags as argparse and its like take them: `--name VALUE...` or `--name=VALUE`. The last one wins.

use rankplan_model::source::{Place, Span, Text, Word};

use super::numbers::Setting;

pub struct Flags<'a>(Vec<Flag<'a>>);

pub struct Flag<'a> {
    pub name: &'a str,
    pub values: Vec<Word>,
    /// The flag, and all up to the next.
    words: &'a [Word],
}

fn is_flag(word: &Word) -> bool {
    let name = word.known_start().strip_prefix('-');
    name.is_some_and(|name| name.starts_with(|c: char| c == '-' || c.is_ascii_alphabetic()))
}

impl<'a> Flags<'a> {
    pub fn of(arguments: &'a [Word]) -> Self {
        let runs = arguments.chunk_by(|_, next| !is_flag(next)).filter(|run| is_flag(&run[0]));
        Self(runs.map(Flag::of).collect())
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Flag<'a>> {
        self.0.iter()
    }

    pub fn get(&self, name: &str) -> Option<&Flag<'a>> {
        self.any_of(&[name])
    }

    pub fn any_of(&self, names: &[&str]) -> Option<&Flag<'a>> {
        self.iter().rfind(|flag| names.contains(&flag.name))
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn setting(&self, name: &str) -> Option<Setting> {
        self.get(name).map(Flag::setting)
    }
}

impl<'a> Flag<'a> {
    fn of(words: &'a [Word]) -> Self {
        let (first, rest) = (&words[0], &words[1..]);
        let attached =
            first.split_once('=').map(|(_, value)| Word { value, written: first.written.clone() });
        let name = first.shown().split('=').next().unwrap_or_default();
        Self { name, values: attached.into_iter().chain(rest.iter().cloned()).collect(), words }
    }

    /// With its first value.
    pub fn place(&self) -> Place {
        let is_attached = self.values.len() == self.words.len();
        self.words[..self.words.len().min(if is_attached { 1 } else { 2 })].into()
    }

    pub fn whole_place(&self) -> Place {
        self.words.into()
    }

    /// Empty if it has no value.
    pub fn setting(&self) -> Setting {
        let value = self.values.first().map_or_else(Text::default, |word| word.value.clone());
        Setting { value, place: self.place() }
    }

    /// Where more words can be written before it: not inside quotes of its own.
    pub fn room_before(&self) -> Option<Span> {
        let name = self.words[0].slice(0..self.name.len()).literal()?;
        let (text, range) = (name.source().text(), name.range());
        let is_among_words = text[..range.start].ends_with(char::is_whitespace)
            || text[range.end..].starts_with(char::is_whitespace);
        is_among_words.then(|| name.start())
    }
}

/// The first unknown word that may stand for more flags, and is not just the value of one.
pub fn unknown_flags(arguments: &[Word]) -> Option<&Word> {
    let is_named_so = |word: &Word| {
        let name = word.shown().to_lowercase();
        ["args", "opts", "options", "flags", "params"].iter().any(|part| name.contains(part))
    };
    let takes_value = |word: &Word| is_flag(word) && !word.known_start().contains('=');
    let previous = [None].into_iter().chain(arguments.iter().map(Some));
    let mut each = arguments.iter().zip(previous).filter(|(word, _)| word.may_be_options());
    each.find(|(word, previous)| is_named_so(word) || !previous.is_some_and(takes_value))
        .map(|it| it.0)
}
