//! Changes to a source.

use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;
use serde::Serialize;

use super::span::{Source, Span};

/// Puts `text` in the place of `span`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Edit {
    /// An empty span inserts, and an empty text deletes.
    pub fn new(span: Span, text: impl Into<String>) -> Self {
        Self { span, text: text.into() }
    }

    /// The text of `span` after those of `edits` that lie inside it.
    pub fn apply(edits: &[Self], span: &Span) -> String {
        let pieces = pieces(edits, span).into_iter();
        pieces.map(|(kept, added)| kept.text().to_owned() + added).collect()
    }

    /// Where the start of `span` is in the text of its source after `edits`.
    pub fn moved(edits: &[Self], span: &Span) -> usize {
        let (start, mut before) = (span.range().start, 0);
        for (kept, added) in pieces(edits, &span.source().whole()) {
            if start < kept.range().start {
                break;
            }
            if start < kept.range().end {
                return before + start - kept.range().start;
            }
            before += kept.range().len() + added.len();
        }
        // It was in a stretch that is replaced, and the replacement stands for it.
        let replacing = edits.iter().find(|edit| edit.span.range().contains(&start));
        before.saturating_sub(replacing.map_or(0, |edit| edit.text.len()))
    }

    /// The stretch of `source` that `edits` make into `range`, with all of any that they replace in it.
    pub fn range_before(edits: &[Self], source: &Rc<Source>, range: Range<usize>) -> Range<usize> {
        let (mut old, mut before) = (0..source.text().len(), 0);
        for (kept, added) in pieces(edits, &source.whole()) {
            let (Range { start, end }, after) = (kept.range(), before + kept.range().len());
            if range.start >= before {
                old.start = (start + range.start - before).min(end);
            }
            if range.end <= after {
                return old.start..start + range.end.saturating_sub(before);
            }
            before = after + added.len();
        }
        old
    }
}

impl Source {
    /// The file after those of `edits` that lie in it. All its other bytes stay, UTF-8 or not.
    pub fn edited(self: &Rc<Self>, edits: &[Edit]) -> Rc<Self> {
        let pieces = pieces(edits, &self.whole());
        let bytes =
            pieces.iter().flat_map(|(kept, added)| [&self.bytes()[kept.bytes()], added.as_bytes()]);
        Self::build(self.name.clone(), bytes.collect_vec().concat(), self.is_quotable)
    }
}

/// Each stretch of `span` that stays, with the text that follows it. Deletions may overlap; of other
/// edits that do, the first holds.
fn pieces<'a>(edits: &'a [Edit], span: &Span) -> Vec<(Span, &'a str)> {
    let inside = edits.iter().filter(|edit| span.contains(&edit.span));
    let (whole, mut next, mut pieces) = (span.source().whole(), span.range().start, Vec::new());
    for edit in inside.sorted_by_key(|edit| (edit.span.range().start, edit.span.range().end)) {
        let range = edit.span.range();
        if range.start >= next || edit.text.is_empty() {
            pieces.push((whole.slice(next..range.start.max(next)), edit.text.as_str()));
            next = range.end.max(next);
        }
    }
    pieces.push((whole.slice(next..span.range().end), ""));
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_keeps_bytes_that_are_not_utf_8_and_places_move_with_it() {
        let source = Source::new(None, b"# caf\xe9\r\nsrun -c 16 ./app\r\n");
        let at = |source: &Rc<Source>, text: &str| {
            let start = source.text().find(text).unwrap();
            source.whole().slice(start..start + text.len())
        };
        let edits =
            [Edit::new(at(&source, "16"), "8"), Edit::new(at(&source, "srun").start(), "a\n")];
        let copy = source.edited(&edits);
        assert_eq!(copy.bytes(), b"# caf\xe9\r\na\nsrun -c 8 ./app\r\n");
        for (old, new) in [("srun", "srun"), ("16", "8"), ("-c 16", "-c 8"), ("./app", "./app")] {
            let (old, new) = (at(&source, old), at(&copy, new));
            assert_eq!(Edit::moved(&edits, &old), new.range().start);
            assert_eq!(Edit::range_before(&edits, &source, new.range()), old.range());
        }
    }
}
