//! Changes to a source.

use itertools::Itertools;
use serde::Serialize;

use super::span::Span;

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

    /// The text of `span` after those of `edits` that lie inside it. Deletions may overlap; of other
    /// edits that do, the first holds.
    pub fn apply(edits: &[Self], span: &Span) -> String {
        let inside = edits.iter().filter(|edit| span.contains(&edit.span));
        let (source, mut next, mut edited) =
            (span.source().text(), span.range().start, String::new());
        for edit in inside.sorted_by_key(|edit| (edit.span.range().start, edit.span.range().end)) {
            let range = edit.span.range();
            if range.start >= next || edit.text.is_empty() {
                edited.extend([&source[next..range.start.max(next)], &edit.text]);
                next = range.end.max(next);
            }
        }
        edited + &source[next..span.range().end]
    }
}
