//! Finds the parser's words in the text that it was given.

use brush_parser::SourceSpan;
use brush_parser::ast;
use rankplan_model::source::{Span, Text};

use crate::limit::MAX_SCRIPT_BYTES;

/// Shell text: a file, the argument of `eval`, or the inside of `$(...)`.
#[derive(Debug, Default)]
pub struct Script {
    text: Text,
    /// The parser counts characters. This has the byte of each, unless all are one byte long.
    offsets: Option<Vec<usize>>,
}

impl Script {
    pub fn new(text: Text) -> Self {
        let shown = text.shown();
        let is_parsed = shown.len() <= MAX_SCRIPT_BYTES;
        let offsets = (is_parsed && !shown.is_ascii())
            .then(|| shown.char_indices().map(|(at, _)| at).collect());
        Self { text, offsets }
    }

    pub fn text(&self) -> &Text {
        &self.text
    }

    fn offset(&self, character: usize) -> usize {
        let offset =
            self.offsets.as_ref().map_or(Some(character), |all| all.get(character).copied());
        offset.unwrap_or(usize::MAX).min(self.text.len())
    }

    pub fn region(&self, location: &SourceSpan) -> Text {
        let start = self.offset(location.start.index);
        self.text.slice(start..self.offset(location.end.index).max(start))
    }

    /// The word with its quotes.
    pub fn word(&self, word: &ast::Word) -> Text {
        let region = word.loc.as_ref().map(|location| self.region(location));
        locate(&region.unwrap_or_default(), &word.value)
    }

    /// The word that the parser was reading, or had just read, at that character.
    pub fn span_at(&self, character: usize) -> Option<Span> {
        let text = self.text.shown();
        let offset = self.offset(character);
        let rest = text[offset..].find(char::is_whitespace).map_or(text.len(), |end| offset + end);
        let word = text[..rest].split_whitespace().next_back()?;
        self.text.place_of(word).span
    }
}

/// `value`, with the places that its characters have in `region`. The parser leaves out some of
/// those, such as quotes, continued lines and the tabs of `<<-`.
pub fn locate(region: &Text, value: &str) -> Text {
    let written = region.shown();
    if let Some(start) = written.rfind(value) {
        return region.slice(start..start + value.len());
    }
    let (mut found, mut next, mut rest) = (Text::default(), 0, value);
    while let Some(skipped) = rest.chars().next().and_then(|first| written[next..].find(first)) {
        let start = next + skipped;
        let pairs = written[start..].chars().zip(rest.chars());
        let length: usize = pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum();
        found.push(&region.slice(start..start + length));
        (next, rest) = (start + length, &rest[length..]);
    }
    found.push(&rest.into());
    found
}

/// The same for words that follow each other in an array's assignment, of which the parser gives no places.
pub fn locate_each<'a>(
    assignment: &'a Text,
    words: impl Iterator<Item = &'a str>,
) -> impl Iterator<Item = Text> {
    let mut rest = assignment.shown().split_once('(').unwrap_or_default().1;
    words.map(move |word| {
        loop {
            rest = rest.trim_start();
            match rest
                .strip_prefix('#')
                .or(rest.strip_prefix('\\').filter(|it| it.starts_with('\n')))
            {
                Some(ignored) => rest = ignored.trim_start_matches(|c| c != '\n'),
                None => break,
            }
        }
        let (own, after) = rest.split_at(if rest.starts_with(word) { word.len() } else { 0 });
        rest = after;
        if own.is_empty() { word.into() } else { assignment.piece(own) }
    })
}
