//! Turns a word as written into the words that a command gets. File name patterns stay as they are.

use brush_parser::ast;
use brush_parser::word::{WordPiece, WordPieceWithSource};
use rankplan_model::source::{Text, Word};

use crate::interpreter::Shell;
use crate::limit::steps_to_copy;
use crate::script::locate;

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
        for (position, part) in text.shown().split(SEPARATORS).enumerate() {
            if position > 0 {
                self.close();
            }
            if !part.is_empty() {
                self.push(&text.piece(part));
            }
        }
    }
}

impl Shell<'_> {
    pub(crate) fn expand_word(&mut self, word: &ast::Word) -> Vec<Word> {
        let source = self.context.script.word(word);
        // Text that was put together for `eval` is inside quotes that are not known here.
        let written = source.place().span.filter(|_| !self.context.is_assembled);
        self.expand(&source)
            .into_iter()
            .map(|value| Word { value, written: written.clone() })
            .collect()
    }

    pub(crate) fn expand(&mut self, word: &Text) -> Vec<Text> {
        let Some(alternatives) = self.braces(word) else { return vec![unexpanded(word)] };
        let mut fields = Fields::default();
        for word in alternatives {
            let pieces = self.parse_word(word.shown());
            self.pieces(&word, pieces, false, &mut fields);
            fields.close();
            if !self.spend(1) {
                break;
            }
        }
        fields.done
    }

    /// As in an assignment: one word, whatever it holds.
    pub(crate) fn expand_whole(&mut self, word: &Text) -> Text {
        let pieces = self.parse_word(word.shown());
        self.whole(word, pieces)
    }

    pub(crate) fn expand_whole_word(&mut self, word: &ast::Word) -> Text {
        self.expand_whole(&self.context.script.word(word))
    }

    /// As in a here-document, where quotes are plain characters.
    pub(crate) fn expand_here(&mut self, body: &Text) -> Text {
        let pieces = self.parse_here_document(body.shown());
        self.whole(body, pieces)
    }

    fn whole(&mut self, source: &Text, pieces: Option<Vec<WordPieceWithSource>>) -> Text {
        let mut fields = Fields::default();
        self.pieces(source, pieces, true, &mut fields);
        fields.close();
        Text::joined(&fields.done, " ")
    }

    fn pieces(
        &mut self,
        source: &Text,
        pieces: Option<Vec<WordPieceWithSource>>,
        is_quoted: bool,
        fields: &mut Fields,
    ) {
        let Some(pieces) = pieces else { return fields.push(&unexpanded(source)) };
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let written = source.slice(start_index..end_index);
            let values = match piece {
                WordPiece::Text(text)
                | WordPiece::SingleQuotedText(text)
                | WordPiece::AnsiCQuotedText(text) => {
                    fields.push(&locate(&written, &text));
                    continue;
                }
                WordPiece::EscapeSequence(escaped) => {
                    let character = escaped.get(1..).filter(|&rest| rest != "\n");
                    fields.push(&locate(&written, character.unwrap_or_default()));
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
                    self.nested(|shell| shell.parameter(&expression, &written)).flatten()
                }
                WordPiece::ArithmeticExpression(expression) => {
                    let value = self.nested(|shell| shell.arithmetic(&expression.value)).flatten();
                    value.map(|value| vec![value.to_string().into()])
                }
                WordPiece::CommandSubstitution(script)
                | WordPiece::BackquotedCommandSubstitution(script) => {
                    let script = locate(&written, &script);
                    let (_, output) =
                        self.capture(|shell| shell.in_subshell(|shell| shell.substitute(script)));
                    output.known().ok().map(|text| vec![output.piece(text.trim_end_matches('\n'))])
                }
            };
            let span = written.place().span;
            let values = values.unwrap_or_else(|| vec![Text::unknown(written.shown())]);
            for (position, value) in values.into_iter().enumerate() {
                if position > 0 {
                    fields.close();
                }
                let value = value.through(span.as_ref());
                let words = if is_quoted { 0 } else { value.shown().matches(SEPARATORS).count() };
                match self.spend(2 * words + steps_to_copy([&value])) {
                    true if is_quoted => fields.push(&value),
                    true => fields.push_split(&value),
                    false => return fields.push(&unexpanded(&written)),
                }
            }
        }
    }
}

fn unexpanded(written: &Text) -> Text {
    Text::unknown(written.shown()).through(written.place().span.as_ref())
}
