//! The value of a word, a variable or a file.

use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use super::edit::Edit;
use super::placeholders;
use super::span::{Place, Source, Span};
use super::unknown::Unknown;

/// A value that is made of more forgets where they came from.
const MAX_PARTS: usize = 512;
/// The same for a list that a loop builds.
const MAX_LIST_PARTS: usize = 32;

/// Text, of which parts may be unknown. Those stand as the script wrote them, such as `$NP`.
///
/// Texts are equal if they read alike, wherever they were written.
#[derive(Clone, Debug, Default)]
pub struct Text {
    text: String,
    /// In order, and without gaps.
    parts: Vec<Part>,
}

#[derive(Clone, Debug, Default)]
struct Part {
    /// The position after it in the text.
    end: usize,
    unknown: Option<Rc<str>>,
    is_placeholder: bool,
    /// Where these very characters are written.
    literal: Option<Span>,
    /// The expansion that brought them here.
    expansion: Option<Span>,
    /// No script has that expansion yet.
    is_proposed: bool,
}

impl Text {
    /// `value`, which an edit is to write as `expansion`, such as `$NP`.
    pub fn proposed(expansion: &str, value: impl ToString) -> Self {
        let expansion = Some(Source::new(None, expansion).whole());
        Self::of(value.to_string(), Part { expansion, is_proposed: true, ..Part::default() })
    }

    /// The unknown value of `name`, such as `$NP`. It has no spaces, and so stays one word.
    pub fn unknown(name: &str) -> Self {
        let text = name.replace(char::is_whitespace, "_");
        let name: String = name.chars().take(60).collect();
        Self::of(text, Part { unknown: Some(name.into()), ..Part::default() })
    }

    /// An unknown value that stands as `written`, and is unknown because `cause` is.
    pub fn unknown_for(written: &str, cause: Unknown) -> Self {
        let Unknown { name, is_placeholder, .. } = cause;
        let part = Part { unknown: Some(name), is_placeholder, ..Part::default() };
        Self::of(Self::unknown(written).text, part)
    }

    /// The text of a stretch of a script, in which each placeholder is an unknown part. That is shown
    /// as `‹my_project›`, which has nothing that a shell or a scheduler would part words or values at.
    pub fn with_placeholders(span: &Span) -> Self {
        let (mut text, mut next, start) = (Self::default(), 0, span.range().start);
        for placeholder in span.placeholders() {
            let (range, written) = (placeholder.range(), placeholder.text());
            text.push(&span.slice(next..range.start - start).into());
            next = range.end - start;
            if placeholders::is_footnote(written) {
                continue;
            }
            let inside = written.trim_matches(|c| "<>[]{}@* ".contains(c));
            let plain = inside.replace(|c: char| !c.is_alphanumeric() && !"-./".contains(c), "_");
            let part = Part {
                unknown: Some(written.into()),
                is_placeholder: true,
                expansion: Some(placeholder.clone()),
                ..Part::default()
            };
            text.push(&Self::of(format!("‹{plain}›"), part));
        }
        text.push(&span.slice(next..span.text().len()).into());
        text
    }

    fn of(text: String, part: Part) -> Self {
        let is_worth_keeping = !text.is_empty() || part.unknown.is_some();
        let parts = is_worth_keeping.then_some(Part { end: text.len(), ..part });
        Self { text, parts: parts.into_iter().collect() }
    }

    /// The value, or the first thing in it that is unknown.
    pub fn known(&self) -> Result<&str, Unknown> {
        let mut parts = self.parts.iter();
        let unknown = parts.find_map(|part| {
            let (name, is_placeholder) = (part.unknown.clone()?, part.is_placeholder);
            Some(Unknown { name, span: part.expansion.clone(), is_placeholder })
        });
        unknown.map_or(Ok(&self.text), Err)
    }

    pub fn is_known(&self) -> bool {
        self.parts.iter().all(|part| part.unknown.is_none())
    }

    /// All before the first unknown part: `--output=` of `--output=$HOME/log`.
    pub fn known_start(&self) -> &str {
        let known = self.parts.iter().take_while(|part| part.unknown.is_none());
        &self.text[..known.last().map_or(0, |part| part.end)]
    }

    /// With each unknown part as it was written. This is for messages, and no basis for a verdict.
    pub fn shown(&self) -> &str {
        &self.text
    }

    /// For a path, what follows its last folder.
    pub fn base_name(&self) -> &str {
        self.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// The number of stretches that came from different places, which a copy pays for.
    pub fn part_count(&self) -> usize {
        self.parts.len()
    }

    pub fn push(&mut self, other: &Self) {
        let offset = self.text.len();
        self.text.push_str(&other.text);
        for part in &other.parts {
            let end = offset + part.end;
            match self.parts.last_mut() {
                Some(last) if last.is_computed() && part.is_computed() => last.end = end,
                _ => self.parts.push(Part { end, ..part.clone() }),
            }
        }
    }

    pub fn joined<'a>(texts: impl IntoIterator<Item = &'a Self>, separator: &str) -> Self {
        let (mut whole, separator) = (Self::default(), separator.into());
        for (position, text) in texts.into_iter().enumerate() {
            if position > 0 {
                whole.push(&separator);
            }
            whole.push(text);
        }
        whole
    }

    /// `range` is of [`Self::shown`]. One that is not inside it gives the whole text.
    pub fn slice(&self, range: Range<usize>) -> Self {
        let Some(text) = self.text.get(range.clone()) else { return self.clone() };
        Self { text: text.to_owned(), parts: self.parts_in(range).collect() }
    }

    /// The text of `piece`, which is borrowed from [`Self::known`] or [`Self::shown`].
    pub fn piece(&self, piece: &str) -> Self {
        self.range_of(piece).map_or_else(|| piece.into(), |range| self.slice(range))
    }

    /// Splits at the first `separator` of the known start.
    pub fn split_once(&self, separator: char) -> Option<(Self, Self)> {
        let position = self.known_start().find(separator)?;
        Some((self.slice(0..position), self.slice(position + separator.len_utf8()..self.len())))
    }

    pub fn strip_prefix(&self, prefix: &str) -> Option<Self> {
        self.known_start().starts_with(prefix).then(|| self.slice(prefix.len()..self.len()))
    }

    /// The text with others in place of its pieces, which come in order, and the edits that bring
    /// that about. There are none if a piece is written nowhere.
    pub fn replacing<'a>(
        &'a self,
        replacements: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> (Self, Vec<Edit>) {
        let (mut changed, mut edits, mut next) = (Self::default(), Vec::new(), 0);
        for (piece, new) in replacements {
            let Some(range) = self.range_of(piece).filter(|it| next <= it.start) else { continue };
            changed.push(&self.slice(next..range.start));
            changed.push(&new.into());
            next = range.end;
            edits.push(self.slice(range).literal().map(|span| Edit::new(span, new)));
        }
        changed.push(&self.slice(next..self.len()));
        // A loop writes the same stretch many times.
        edits.dedup();
        (changed, edits.into_iter().collect::<Option<_>>().unwrap_or_default())
    }

    /// The same value, as the expansion at `span` gives it.
    pub fn through(mut self, span: Option<&Span>) -> Self {
        // Otherwise a list that a loop builds would cost a part for each turn, at each turn.
        if self.parts.len() > MAX_PARTS || self.parts.len() > MAX_LIST_PARTS && self.is_repetitive()
        {
            let known = Part { end: self.known_start().len(), ..Part::default() };
            let unknown = self.parts.iter().find(|part| part.unknown.is_some());
            let rest = unknown.map(|first| Part { end: self.len(), ..first.clone() });
            self.parts = (known.end > 0).then_some(known).into_iter().chain(rest).collect();
        }
        for part in self.parts.iter_mut().filter(|_| span.is_some()) {
            part.expansion = span.cloned();
        }
        self
    }

    /// Whether one of its last stretches of the script makes up a good share of its parts.
    fn is_repetitive(&self) -> bool {
        let literals = || self.parts.iter().filter_map(|part| part.literal.as_ref());
        let recurs = |span| literals().filter(|&it| it == span).count() > self.parts.len() / 6;
        literals().next().is_none() || literals().rev().take(4).any(recurs)
    }

    pub fn place(&self) -> Place {
        self.parts.iter().map(Part::place).fold(Place::default(), Place::join)
    }

    /// The place of `piece`, which is borrowed from this text; else that of the whole.
    pub fn place_of(&self, piece: &str) -> Place {
        let parts = self.range_of(piece).into_iter().flat_map(|range| self.parts_in(range));
        let place = parts.map(|part| part.place()).fold(Place::default(), Place::join);
        if place.span.is_some() { place } else { self.place() }
    }

    /// Where all of it is written out in one stretch, perhaps in a variable's assignment.
    pub fn literal(&self) -> Option<Span> {
        let [first, .., last] = [self.parts.first()?, self.parts.last()?];
        let span = first.literal.as_ref()?.join(last.literal.as_ref()?);
        (span.text() == self.text).then_some(span)
    }

    /// Each stretch that came from one place.
    pub fn stretches(&self) -> impl Iterator<Item = Stretch<'_>> {
        let starts = [0].into_iter().chain(self.parts.iter().map(|part| part.end));
        self.parts.iter().zip(starts).map(|(part, start)| Stretch {
            text: &self.text[start..part.end],
            is_known: part.unknown.is_none(),
            literal: part.literal.as_ref(),
            expansion: part.expansion.as_ref(),
            is_proposed: part.is_proposed,
        })
    }

    fn range_of(&self, piece: &str) -> Option<Range<usize>> {
        let start = piece.as_ptr().addr().checked_sub(self.text.as_ptr().addr())?;
        Some(start..start + piece.len()).filter(|range| range.end <= self.text.len())
    }

    fn parts_in(&self, range: Range<usize>) -> impl Iterator<Item = Part> {
        let first = self.parts.partition_point(|part| part.end <= range.start);
        let mut next = first.checked_sub(1).map_or(0, |before| self.parts[before].end);
        self.parts[first..].iter().map_while(move |part| {
            let start = std::mem::replace(&mut next, part.end);
            let kept = range.start.max(start)..range.end.min(part.end);
            let narrowed = |span: &Span| span.slice(kept.start - start..kept.end - start);
            (!kept.is_empty()).then(|| Part {
                end: kept.end - range.start,
                literal: part.literal.as_ref().map(narrowed),
                ..part.clone()
            })
        })
    }
}

/// A part of a [`Text`].
pub struct Stretch<'a> {
    pub text: &'a str,
    pub is_known: bool,
    pub literal: Option<&'a Span>,
    pub expansion: Option<&'a Span>,
    /// It comes from [`Text::proposed`].
    pub is_proposed: bool,
}

impl Part {
    fn is_computed(&self) -> bool {
        self.unknown.is_none() && self.literal.is_none() && self.expansion.is_none()
    }

    fn place(&self) -> Place {
        match (self.expansion.clone(), self.literal.clone()) {
            (None, literal) => literal.into(),
            (span, origin) => Place { span, origin },
        }
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.is_known() == other.is_known()
    }
}

impl Eq for Text {}

/// Unknown text equals nothing.
impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        self.text == other && self.is_known()
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self == *other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::of(text, Part::default())
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Span> for Text {
    fn from(span: Span) -> Self {
        Self::of(span.text().to_owned(), Part { literal: Some(span), ..Part::default() })
    }
}

impl From<&Text> for Place {
    fn from(text: &Text) -> Self {
        text.place()
    }
}
