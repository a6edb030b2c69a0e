//! A command line, cut into programs and their options.

use std::ops::Range;

use rankplan_model::release::{Mpi, Version};

use super::options::{self, Spelling};
use super::{Runtime, Stop};

pub struct Line<'a> {
    /// At least one.
    pub programs: Vec<Program<'a>>,
}

#[derive(Default)]
pub struct Program<'a> {
    pub options: Vec<Given<'a>>,
    pub words: &'a [String],
}

/// One option on the line.
pub struct Given<'a> {
    pub name: &'static str,
    pub values: Vec<&'a str>,
    /// Its words in the call.
    pub words: Range<usize>,
}

impl<'a> Given<'a> {
    pub fn value(&self) -> &'a str {
        self.values.last().copied().unwrap_or_default()
    }
}

impl<'a> Program<'a> {
    pub fn values(&self, name: &str) -> impl DoubleEndedIterator<Item = &'a str> {
        self.options.iter().filter(move |option| option.name == name).map(Given::value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.values(name).next().is_some()
    }
}

impl<'a> Line<'a> {
    pub fn parse(words: &'a [String], mpi: Mpi) -> Result<Self, Stop> {
        let parser = Parser { words, mpi, spellings: options::spellings(Runtime::of(mpi)) };
        let mut programs = Vec::new();
        let mut start = 1;
        for part in words.get(1..).unwrap_or_default().split(|word| word == ":") {
            if !part.is_empty() {
                programs.push(parser.program(start..start + part.len())?);
            }
            start += part.len() + 1;
        }
        if programs.is_empty() {
            programs.push(Program::default());
        }
        Ok(Self { programs })
    }

    pub fn first(&self) -> &Program<'a> {
        &self.programs[0]
    }

    /// The options of all programs.
    pub fn options(&self) -> impl DoubleEndedIterator<Item = &Given<'a>> {
        self.programs.iter().flat_map(|program| &program.options)
    }

    pub fn last(&self, name: &str) -> Option<&'a str> {
        self.options().rfind(|option| option.name == name).map(Given::value)
    }
}

struct Parser<'a> {
    words: &'a [String],
    mpi: Mpi,
    spellings: Vec<Spelling>,
}

impl<'a> Parser<'a> {
    fn program(&self, part: Range<usize>) -> Result<Program<'a>, Stop> {
        let words = &self.words[..part.end];
        let mut options = Vec::new();
        let mut next = part.start;
        while let Some(word) = words.get(next).filter(|word| word.starts_with('-')) {
            let position = next;
            next += 1;
            if word == "--" {
                break;
            }
            let unknown = || Stop::UnknownOption { word: word.clone(), position };
            for (spelling, attached) in self.options_in(word).ok_or_else(unknown)? {
                let wanted = spelling.values.saturating_sub(attached.iter().count());
                let following = words.get(next..next + wanted);
                let following = following.ok_or_else(|| Stop::MissingValue(word.clone()))?;
                next += wanted;
                let values = attached.into_iter().chain(following.iter().map(String::as_str));
                let values: Vec<&str> = values.collect();
                if values == [""] && spelling.needs_text(Runtime::of(self.mpi)) {
                    return Err(Stop::MissingValue(word.clone()));
                }
                options.push(Given { name: spelling.name, values, words: position..next });
            }
        }
        Ok(Program { options, words: &words[next..] })
    }

    /// The options in one word, each with the value after its `=`.
    fn options_in(&self, word: &'a str) -> Option<Vec<(Spelling, Option<&'a str>)>> {
        let runtime = Runtime::of(self.mpi);
        let find = |written| options::find(&self.spellings, written, runtime);
        let bare = word.strip_prefix("--").unwrap_or(&word[1..]);
        if runtime == Runtime::Orte {
            let letters = || {
                let letter = |at| Some((find(bare.get(at..=at)?)?, None));
                let clustered = !word.starts_with("--") && !bare.is_empty();
                clustered.then(|| (0..bare.len()).map(letter).collect())?
            };
            return find(bare).map(|spelling| vec![(spelling, None)]).or_else(letters);
        }

        let (written, attached) = bare.split_once('=').map_or((bare, None), |(w, v)| (w, Some(v)));
        // These releases renamed four options, and know the old names only as whole words.
        let renamed = matches!(written, "map-by" | "rank-by" | "bind-to" | "runtime-options");
        let whole = word.starts_with("--") && attached.is_none();
        if renamed && !whole && self.mpi.version >= Version(5, 0, 10) {
            return None;
        }
        Some(vec![(find(written)?, attached)])
    }
}
