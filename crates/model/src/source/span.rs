//! Files as they were saved, and stretches of them.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use serde::Serialize;

use super::placeholders;

/// A file or a command line, with any byte-order mark and CRLF.
pub struct Source {
    /// Nothing for a command line.
    pub name: Option<String>,
    /// Whether a report may show its lines. A file that a script only reads may hold secrets.
    pub is_quotable: bool,
    text: String,
    /// The file's bytes, if they are not those of `text`.
    invalid_bytes: Option<Vec<u8>>,
    line_starts: OnceCell<Vec<usize>>,
    placeholders: OnceCell<Vec<Range<usize>>>,
}

impl Source {
    pub fn new(name: Option<String>, bytes: impl Into<Vec<u8>>) -> Rc<Self> {
        Self::build(name, bytes, true)
    }

    /// A file that a report may point into, but not show.
    pub fn private(name: String, bytes: impl Into<Vec<u8>>) -> Rc<Self> {
        Self::build(Some(name), bytes, false)
    }

    pub(super) fn build(
        name: Option<String>,
        bytes: impl Into<Vec<u8>>,
        is_quotable: bool,
    ) -> Rc<Self> {
        let (text, invalid_bytes) = match String::from_utf8(bytes.into()) {
            Ok(text) => (text, None),
            Err(error) => (
                Cow::into_owned(String::from_utf8_lossy(error.as_bytes())),
                Some(error.into_bytes()),
            ),
        };
        let (line_starts, placeholders) = Default::default();
        Rc::new(Self { name, is_quotable, text, invalid_bytes, line_starts, placeholders })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// As they were saved.
    pub fn bytes(&self) -> &[u8] {
        self.invalid_bytes.as_deref().unwrap_or(self.text.as_bytes())
    }

    pub fn whole(self: &Rc<Self>) -> Span {
        Span { source: self.clone(), range: 0..self.text.len() }
    }

    /// Each line, without its line feed.
    pub fn lines(self: &Rc<Self>) -> impl Iterator<Item = Span> + use<> {
        let (whole, mut start) = (self.whole(), 0);
        std::iter::from_fn(move || {
            let rest = whole.text().get(start..).filter(|rest| !rest.is_empty())?;
            let line = start..start + rest.find('\n').unwrap_or(rest.len());
            start = line.end + 1;
            Some(whole.slice(line))
        })
    }

    fn line_at(&self, offset: usize) -> usize {
        let starts = self.line_starts.get_or_init(|| {
            self.text.match_indices('\n').map(|(position, _)| position + 1).collect()
        });
        1 + starts.partition_point(|&start| start <= offset)
    }

    /// In `text`, each stretch that is not UTF-8 has become one character of three bytes.
    fn offset_in_file(&self, offset: usize) -> usize {
        let (mut in_text, mut in_file) = (0, 0);
        for chunk in self.invalid_bytes.iter().flat_map(|bytes| bytes.utf8_chunks()) {
            let valid = chunk.valid().len();
            if offset <= in_text + valid {
                break;
            }
            in_text += valid + char::REPLACEMENT_CHARACTER.len_utf8();
            in_file += valid + chunk.invalid().len();
        }
        in_file + offset.saturating_sub(in_text)
    }
}

/// A stretch of a file or a command line.
#[derive(Clone, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "SpanFields"))]
#[serde(into = "SpanFields")]
pub struct Span {
    source: Rc<Source>,
    range: Range<usize>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Span"))]
struct SpanFields {
    /// Absent for a command line.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    /// Of its start, from 1.
    line: usize,
    /// Of its start, in characters from 1.
    column: usize,
    /// Its first byte in the file, from 0.
    start: usize,
    /// The byte after its last.
    end: usize,
}

impl From<Span> for SpanFields {
    fn from(span: Span) -> Self {
        let Range { start, end } = span.bytes();
        Self {
            file: span.source.name.clone(),
            line: span.line(),
            column: span.column(),
            start,
            end,
        }
    }
}

impl Span {
    pub fn source(&self) -> &Rc<Source> {
        &self.source
    }

    /// Positions in the source's text.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// Positions in the file's own bytes.
    pub fn bytes(&self) -> Range<usize> {
        self.source.offset_in_file(self.range.start)..self.source.offset_in_file(self.range.end)
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range()]
    }

    /// The line of its start, from 1.
    pub fn line(&self) -> usize {
        self.source.line_at(self.range.start)
    }

    /// The column of its start, in characters from 1.
    pub fn column(&self) -> usize {
        let before = &self.source.text[self.lines().range.start..self.range.start];
        1 + before.trim_start_matches('\u{feff}').chars().count()
    }

    /// `range` counts from this span's start. One that is not inside it gives the whole span.
    pub fn slice(&self, range: Range<usize>) -> Self {
        match self.text().get(range.clone()) {
            Some(_) => self.with(self.range.start + range.start..self.range.start + range.end),
            None => self.clone(),
        }
    }

    /// The empty span before it.
    pub fn start(&self) -> Self {
        self.with(self.range.start..self.range.start)
    }

    /// The empty span after it.
    pub fn end(&self) -> Self {
        self.with(self.range.end..self.range.end)
    }

    /// Both spans and what is between them, or this one if the other is in another source.
    pub fn join(&self, other: &Self) -> Self {
        match self.shares_source(other) {
            true => self
                .with(self.range.start.min(other.range.start)..self.range.end.max(other.range.end)),
            false => self.clone(),
        }
    }

    /// The whole lines that it touches, without the last line feed.
    pub fn lines(&self) -> Self {
        let (text, Range { start, end }) = (&self.source.text, self.range());
        let start = text[..start].rfind('\n').map_or(0, |feed| feed + 1);
        self.with(start..text[end..].find('\n').map_or(text.len(), |feed| end + feed))
    }

    /// The same, with the lines that a backslash joins to them.
    pub fn continued_lines(&self) -> Self {
        let is_continued = |line: &str| line.trim_end_matches('\r').ends_with('\\');
        let (text, mut lines) = (&self.source.text, self.lines());
        while let Some(end) =
            lines.range.start.checked_sub(1).filter(|&end| is_continued(&text[..end]))
        {
            lines = lines.join(&self.with(end..end).lines());
        }
        while is_continued(lines.text()) && lines.range.end < text.len() {
            let start = lines.range.end + 1;
            lines = lines.join(&self.with(start..start).lines());
        }
        lines
    }

    /// The text in it that the user has yet to fill in, if its source is a script.
    pub fn placeholders(&self) -> impl Iterator<Item = Self> {
        let all = self.source.placeholders.get_or_init(|| placeholders::find(&self.source.text));
        let first = all.partition_point(|it| it.start < self.range.start);
        let inside = all[first..].iter().take_while(|it| it.end <= self.range.end);
        inside.map(|range| self.with(range.clone()))
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.join(other) == *self && self.shares_source(other)
    }

    /// Whether they overlap, or one ends where the other starts.
    pub fn touches(&self, other: &Self) -> bool {
        let (a, b) = (&self.range, &other.range);
        a.start <= b.end && b.start <= a.end && self.shares_source(other)
    }

    /// A file that is read twice is one source.
    pub fn shares_source(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.source, &other.source);
        Rc::ptr_eq(ours, theirs) || ours.name == theirs.name && ours.text == theirs.text
    }

    fn with(&self, range: Range<usize>) -> Self {
        Self { source: self.source.clone(), range }
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.range == other.range && self.shares_source(other)
    }
}

impl Eq for Span {}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.source.name.as_deref().unwrap_or_default();
        write!(f, "{name}[{:?}] {:.60?}", self.range, self.text())
    }
}

/// Where something stands. It is empty for what no file or command line has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// Where it is used, such as `$BIND` on a launch line.
    pub span: Option<Span>,
    /// Where its value is written out, if that is elsewhere: in `BIND=cores`.
    pub origin: Option<Span>,
}

impl Place {
    pub fn or(self, other: Self) -> Self {
        if self.span.is_some() { self } else { other }
    }

    /// From this place to the end of `other`, with the first origin that either has.
    pub fn join(self, other: Self) -> Self {
        let span = match (self.span, other.span) {
            (Some(first), Some(second)) => Some(first.join(&second)),
            (first, second) => first.or(second),
        };
        Self { span, origin: self.origin.or(other.origin) }
    }
}

impl From<Span> for Place {
    fn from(span: Span) -> Self {
        Self { span: Some(span), origin: None }
    }
}

impl<T: Into<Self>> From<Option<T>> for Place {
    fn from(place: Option<T>) -> Self {
        place.map(Into::into).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_counts_the_files_own_bytes() {
        let saved = b"\xef\xbb\xbf# caf\xe9 \xff\xfe\r\nsrun -n 4\r\n";
        let source = Source::new(None, saved);
        let start = source.text().find("-n").unwrap();
        let span = source.whole().slice(start..start + 4);
        assert_eq!((span.line(), span.column(), &saved[span.bytes()]), (2, 6, &b"-n 4"[..]));
        assert_eq!(source.whole().bytes(), 0..saved.len());
    }
}
