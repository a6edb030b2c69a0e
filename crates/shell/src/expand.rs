//! Turns a word as written into the words that a command gets. File name patterns stay as they are.

use brush_parser::word::{WordPiece, WordPieceWithSource};

use super::limit::BYTES_PER_STEP;
use super::{Shell, Text};

const SEPARATORS: [char; 3] = [' ', '\t', '\n'];

/// The words that one word is becoming.
#[derive(Default)]
struct Fields {
    done: Vec<Text>,
    open: Option<Text>,
}

impl Fields {
    fn push(&mut self, text: &Text) {
        self.open.get_or_insert_default().push(text);
    }

    fn close(&mut self) {
        self.done.extend(self.open.take());
    }

    fn push_split(&mut self, text: &Text) {
        for (position, part) in text.text.split(SEPARATORS).enumerate() {
            if position > 0 {
                self.close();
            }
            // The unknown parts of `-np 4 $MORE` are those that still have their `$`.
            let unknown =
                text.unknown.clone().filter(|source| part.contains('$') || source.contains(part));
            if !part.is_empty() {
                self.push(&Text { text: part.to_owned(), unknown });
            }
        }
    }
}

impl Shell<'_> {
    pub(super) fn expand(&mut self, word: &str) -> Vec<Text> {
        let Some(alternatives) = self.braces(word) else { return vec![Text::unknown(word)] };
        let mut fields = Fields::default();
        for word in alternatives {
            let pieces = self.parse_word(&word);
            self.pieces(&word, pieces, false, &mut fields);
            fields.close();
            if !self.spend(1) {
                break;
            }
        }
        fields.done
    }

    /// As in an assignment: one word, whatever it holds.
    pub(super) fn expand_whole(&mut self, word: &str) -> Text {
        let pieces = self.parse_word(word);
        self.whole(word, pieces)
    }

    /// As in a here-document, where quotes are plain characters.
    pub(super) fn expand_here(&mut self, body: &str) -> Text {
        let pieces = self.parse_here_document(body);
        self.whole(body, pieces)
    }

    fn whole(&mut self, source: &str, pieces: Option<Vec<WordPieceWithSource>>) -> Text {
        let mut fields = Fields::default();
        self.pieces(source, pieces, true, &mut fields);
        fields.close();
        Text::joined(&fields.done)
    }

    fn pieces(
        &mut self,
        source: &str,
        pieces: Option<Vec<WordPieceWithSource>>,
        is_quoted: bool,
        fields: &mut Fields,
    ) {
        let Some(pieces) = pieces else { return fields.push(&Text::unknown(source)) };
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let written = source.get(start_index..end_index).unwrap_or(source);
            let values = match piece {
                WordPiece::Text(text)
                | WordPiece::SingleQuotedText(text)
                | WordPiece::AnsiCQuotedText(text) => {
                    fields.push(&text.into());
                    continue;
                }
                WordPiece::EscapeSequence(escaped) => {
                    fields.push(
                        &escaped.get(1..).filter(|&rest| rest != "\n").unwrap_or_default().into(),
                    );
                    continue;
                }
                WordPiece::DoubleQuotedSequence(inner)
                | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    // `""` is a word, though `"$@"` may be none.
                    if inner.is_empty() {
                        fields.push(&Text::default());
                    }
                    self.pieces(source, Some(inner), true, fields);
                    continue;
                }
                WordPiece::TildeExpansion(_) => None,
                WordPiece::ParameterExpansion(expression) => {
                    self.nested(|shell| shell.parameter(&expression)).flatten()
                }
                WordPiece::ArithmeticExpression(expression) => {
                    let value = self.nested(|shell| shell.arithmetic(&expression.value)).flatten();
                    value.map(|value| vec![value.to_string().into()])
                }
                WordPiece::CommandSubstitution(script)
                | WordPiece::BackquotedCommandSubstitution(script) => {
                    let (_, output) =
                        self.capture(|shell| shell.in_subshell(|shell| shell.substitute(&script)));
                    output.known().map(|text| vec![text.trim_end_matches('\n').into()])
                }
            };
            // Without spaces, what is unknown stays one word.
            let unknown = || {
                vec![Text {
                    text: written.replace(char::is_whitespace, "_"),
                    ..Text::unknown(written)
                }]
            };
            for (position, value) in values.unwrap_or_else(unknown).iter().enumerate() {
                if position > 0 {
                    fields.close();
                }
                let words = if is_quoted { 0 } else { value.text.matches(SEPARATORS).count() };
                match self.spend(1 + 2 * words + value.text.len() / BYTES_PER_STEP) {
                    true if is_quoted => fields.push(value),
                    true => fields.push_split(value),
                    false => return fields.push(&Text::unknown(written)),
                }
            }
        }
    }
}
