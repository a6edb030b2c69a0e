//! A command line, cut into programs and their options.

use std::ops::Range;

use rankplan_model::release::{Mpi, Version};
use rankplan_model::source::{Place, Text, Unknown, Word};

use super::options::{self, Spelling};
use super::runtime::Runtime;
use super::stop::{Reason, Stop};

/// The first release that renamed four options, and knows the old names only as whole words.
const RENAMES_OPTIONS: Version = Version(5, 0, 10);

pub struct Line<'a> {
    /// At least one.
    pub programs: Vec<Program<'a>>,
    /// The first word that may be more options, in place of a program.
    pub open_end: Option<Unknown>,
}

#[derive(Default)]
pub struct Program<'a> {
    pub options: Vec<Given<'a>>,
    /// The position in the call where another option could go.
    pub options_end: usize,
    pub words: &'a [Word],
}

/// One option on the line.
pub struct Given<'a> {
    pub name: &'static str,
    /// The first of two values, such as the name after `--mca`.
    pub key: Text,
    /// A flag has `1`, as its MCA parameter would.
    pub value: Text,
    pub words: &'a [Word],
    /// Those of its words in the call.
    pub positions: Range<usize>,
}

impl From<&Given<'_>> for Place {
    fn from(option: &Given) -> Self {
        option.words.into()
    }
}

impl<'a> Program<'a> {
    pub fn all(&self, name: &str) -> impl DoubleEndedIterator<Item = &Given<'a>> {
        self.options.iter().filter(move |option| option.name == name)
    }

    /// The first, if there are several.
    pub fn value(&self, name: &str) -> Option<&Text> {
        self.all(name).next().map(|option| &option.value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.value(name).is_some()
    }
}

impl Default for Line<'_> {
    fn default() -> Self {
        Self { programs: vec![Program::default()], open_end: None }
    }
}

impl<'a> Line<'a> {
    pub fn parse(words: &'a [Word], mpi: Mpi) -> Result<Self, Stop> {
        let spellings = options::spellings(Runtime::of(mpi));
        let mut parser = Parser { words, mpi, spellings, open_end: None };
        let mut programs = Vec::new();
        let mut start = 1;
        for part in words.get(1..).unwrap_or_default().split(|word| word == ":") {
            if !part.is_empty() {
                programs.push(parser.program(start..start + part.len())?);
            }
            start += part.len() + 1;
        }
        Ok(if programs.is_empty() {
            Self::default()
        } else {
            Self { programs, open_end: parser.open_end }
        })
    }

    pub fn first(&self) -> &Program<'a> {
        &self.programs[0]
    }

    /// The options of all programs.
    pub fn options(&self) -> impl DoubleEndedIterator<Item = &Given<'a>> {
        self.programs.iter().flat_map(|program| &program.options)
    }

    pub fn all(&self, name: &str) -> impl DoubleEndedIterator<Item = &Given<'a>> {
        self.options().filter(move |option| option.name == name)
    }

    pub fn last(&self, name: &str) -> Option<&Text> {
        self.all(name).next_back().map(|option| &option.value)
    }
}

struct Parser<'a> {
    words: &'a [Word],
    mpi: Mpi,
    spellings: Vec<Spelling>,
    open_end: Option<Unknown>,
}

impl<'a> Parser<'a> {
    fn program(&mut self, part: Range<usize>) -> Result<Program<'a>, Stop> {
        let words = &self.words[..part.end];
        let is_option = |word: &&Word| word.known_start().starts_with('-') || word.may_be_options();
        let mut options = Vec::new();
        let mut next = part.start;
        while let Some(word) = words.get(next).filter(is_option) {
            // Only what follows `=` may be unknown.
            if let (Err(unknown), false) = (word.known(), word.known_start().contains('=')) {
                self.open_end.get_or_insert(unknown);
                break;
            }
            let position = next;
            next += 1;
            if word == "--" {
                return Ok(Program { options, options_end: position, words: &words[next..] });
            }
            let unknown = || Reason::UnknownOption { word: word.to_string(), position }.at(word);
            let missing = || Reason::MissingValue(word.to_string());
            for (spelling, attached) in self.options_in(word).ok_or_else(unknown)? {
                let wanted = spelling.values.saturating_sub(attached.iter().count());
                let following = words.get(next..next + wanted).ok_or_else(|| missing().at(word))?;
                next += wanted;
                let mut values =
                    attached.into_iter().chain(following.iter().map(|it| it.value.clone()));
                let value = values.next_back().unwrap_or("1".into());
                let (key, words) = (values.next().unwrap_or_default(), &words[position..next]);
                if value.is_empty() && spelling.needs_text(Runtime::of(self.mpi)) {
                    return Err(missing().at(words));
                }
                options.push(Given {
                    name: spelling.name,
                    key,
                    value,
                    words,
                    positions: position..next,
                });
            }
        }
        Ok(Program { options, options_end: next, words: &words[next..] })
    }

    /// The options in one word, each with the value after its `=`.
    fn options_in(&self, word: &Word) -> Option<Vec<(Spelling, Option<Text>)>> {
        let runtime = Runtime::of(self.mpi);
        let find = |written| options::find(&self.spellings, written, runtime);
        let start = word.known_start();
        let is_long = start.starts_with("--");
        let bare = &start[if is_long { 2 } else { 1 }..];
        if runtime == Runtime::Orte {
            let letters = || {
                let letter = |at| Some((find(bare.get(at..=at)?)?, None));
                (!is_long && !bare.is_empty()).then(|| (0..bare.len()).map(letter).collect())?
            };
            return find(bare).map(|spelling| vec![(spelling, None)]).or_else(letters);
        }

        let written = bare.split_once('=').map_or(bare, |(written, _)| written);
        let attached = word.split_once('=').map(|(_, value)| value);
        let is_renamed = matches!(written, "map-by" | "rank-by" | "bind-to" | "runtime-options");
        let is_whole = is_long && attached.is_none();
        if is_renamed && !is_whole && self.mpi.version >= RENAMES_OPTIONS {
            return None;
        }
        Some(vec![(find(written)?, attached)])
    }
}
