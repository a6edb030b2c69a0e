//! Command lines on which each option starts with a dash, and has its values after it.

use rankplan_model::source::{Place, Text, Unknown, Word};

/// A count, and where it is written.
#[derive(Clone, Debug)]
pub struct Number {
    pub value: u32,
    pub place: Place,
}

impl Number {
    /// Nothing unless it is known, and above 0.
    pub fn positive(text: &Text) -> Option<Self> {
        let value = text.known().ok()?.trim().parse().ok().filter(|&value| value > 0)?;
        Some(Self { value, place: text.place() })
    }
}

/// An option with all words up to the next.
#[derive(Clone, Copy)]
pub struct Flag<'a> {
    /// Without its first dash.
    pub name: &'a str,
    pub values: &'a [Word],
    words: &'a [Word],
}

impl Flag<'_> {
    pub fn place(&self) -> Place {
        self.words.into()
    }

    /// Its first value, if that is known and above 0.
    pub fn positive(&self) -> Option<Number> {
        let value = Number::positive(self.values.first()?)?.value;
        Some(Number { value, place: self.words[..2].into() })
    }

    pub fn is(&self, value: &str) -> bool {
        self.values.first().is_some_and(|first| first == value)
    }

    pub fn is_among(&self, names: &str) -> bool {
        names.split(' ').any(|name| name == self.name)
    }
}

pub struct Flags<'a> {
    /// What comes before the first option.
    pub leading: &'a [Word],
    pub all: Vec<Flag<'a>>,
}

impl<'a> Flags<'a> {
    pub fn of(words: &'a [Word]) -> Self {
        let (leading, rest) = words.split_at(words.iter().position(is_flag).unwrap_or(words.len()));
        let flag =
            |words: &'a [Word]| Flag { name: &words[0].shown()[1..], values: &words[1..], words };
        Self { leading, all: rest.chunk_by(|_, next| !is_flag(next)).map(flag).collect() }
    }

    /// The last with one of `names`, which are parted by spaces.
    pub fn get(&self, names: &str) -> Option<Flag<'a>> {
        self.all.iter().rfind(|flag| flag.is_among(names)).copied()
    }

    pub fn value(&self, names: &str) -> Option<&'a Word> {
        self.get(names)?.values.first()
    }

    pub fn positive(&self, names: &str) -> Option<Number> {
        self.get(names)?.positive()
    }

    /// An unknown word that may hold more options. `arity` is the number of values that an option takes.
    pub fn hidden(&self, arity: impl Fn(&Flag) -> usize) -> Option<Unknown> {
        let spare = self.all.iter().flat_map(|flag| flag.values.iter().skip(arity(flag)));
        self.leading.iter().chain(spare).find(|word| word.may_be_options())?.known().err()
    }

    /// The first unknown value of the options with one of `names`.
    pub fn unknown(&self, names: &str) -> Option<Unknown> {
        let flags = self.all.iter().filter(|flag| flag.is_among(names));
        flags.flat_map(|flag| flag.values).find_map(|word| word.known().err())
    }
}

/// `-1` is a value.
fn is_flag(word: &Word) -> bool {
    let name = word.known_start().strip_prefix('-');
    name.is_some_and(|name| name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '-'))
}

/// A file that the program looks for by itself. It stands where `word` does.
pub fn implied(path: impl Into<Text>, word: &Word) -> Word {
    Word { value: path.into(), written: word.written.clone() }
}

/// `path`, as it is found from `folder`.
pub fn inside(folder: &Text, path: &Text) -> Text {
    match path.known_start().starts_with('/') {
        true => path.clone(),
        false => {
            Text::joined([&folder.slice(0..folder.shown().trim_end_matches('/').len()), path], "/")
        }
    }
}
