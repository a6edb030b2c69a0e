//! Turns a word as written into the words that a command gets.

use brush_parser::ast;
use brush_parser::word::{TildeExpr, WordPiece, WordPieceWithSource};
use rankplan_model::source::{Text, Word};

use crate::interpreter::{Shell, has_known_start};
use crate::limit::steps_to_copy;
use crate::script::locate;
use crate::tools::has_gaps;

/// The words that one word is becoming.
#[derive(Default)]
struct Fields {
    done: Vec<Text>,
    open: Option<Text>,
    /// A `*` or `?` stands outside quotes.
    has_wildcard: bool,
}

impl Fields {
    fn push(&mut self, text: &Text) {
        self.open.get_or_insert_default().push(text);
    }

    fn close(&mut self) {
        self.done.extend(self.open.take());
    }

    fn push_split(&mut self, text: &Text, separators: &[char]) {
        for (position, part) in text.shown().split(separators).enumerate() {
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

    /// A pattern that matches none of the script's own files stays as it is.
    pub(crate) fn expand(&mut self, word: &Text) -> Vec<Text> {
        self.fields(word, |pattern| pattern)
    }

    /// In a list, such a pattern stands for files whose names and number are unknown.
    pub(crate) fn expand_item(&mut self, word: &Text) -> Vec<Text> {
        self.fields(word, |pattern| unexpanded(&pattern))
    }

    fn fields(&mut self, word: &Text, unmatched: fn(Text) -> Text) -> Vec<Text> {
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
        if !fields.has_wildcard {
            return fields.done;
        }
        let matches = |field: Text| match field.shown().contains(['*', '?']) {
            true => self.written_files(&field).unwrap_or_else(|| vec![unmatched(field)]),
            false => vec![field],
        };
        fields.done.into_iter().flat_map(matches).collect()
    }

    /// A pattern that starts with a wildcard is hardly meant for those alone.
    fn written_files(&mut self, pattern: &Text) -> Option<Vec<Text>> {
        let name = &self.state.folders.resolve(pattern.shown());
        let bytes = self.state.files.keys().map(String::len).sum();
        let is_own = !self.state.folders.spell(name).starts_with(['*', '?'])
            && self.spend_on_matching(name, bytes);
        let matcher = glob::Pattern::new(name).ok().filter(|_| is_own)?;
        let paths = self.state.files.keys().filter(|path| matcher.matches(path));
        let paths: Vec<Text> = paths
            .map(|path| {
                Text::from(self.state.folders.spell(path)).through(pattern.place().span.as_ref())
            })
            .collect();
        (!paths.is_empty() && self.spend(paths.len())).then_some(paths)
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
            fields.has_wildcard |=
                !is_quoted && matches!(&piece, WordPiece::Text(text) if text.contains(['*', '?']));
            match piece {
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
                _ => {}
            }
            let (span, reads) = (written.place().span, self.defaults.reads);
            let values = self.expansion(piece, &written);
            if self.defaults.reads > reads {
                self.defaults.spans.extend(span.clone());
            }
            let separators: Vec<char> = self.state.separators().chars().collect();
            for (position, value) in values.into_iter().enumerate() {
                if position > 0 {
                    fields.close();
                }
                let value = value.through(span.as_ref());
                let words =
                    if is_quoted { 0 } else { value.shown().matches(&separators[..]).count() };
                match self.spend(2 * words + steps_to_copy([&value])) {
                    true if is_quoted => fields.push(&value),
                    true => fields.push_split(&value, &separators),
                    false => return fields.push(&unexpanded(&written)),
                }
            }
        }
    }

    /// An unknown value takes the name of the variable or the placeholder that makes it so.
    fn expansion(&mut self, piece: WordPiece, written: &Text) -> Vec<Text> {
        // It was found unknown when the text was put together.
        if !has_known_start(written) {
            return vec![written.clone()];
        }
        let outer = self.culprit.take();
        let values = match piece {
            WordPiece::ParameterExpansion(expression) => {
                self.nested(|shell| shell.parameter(&expression, written)).flatten()
            }
            WordPiece::ArithmeticExpression(expression) => {
                self.blame(written);
                let value = self.nested(|shell| shell.arithmetic(&expression.value)).flatten();
                value.map(|value| vec![value.to_string().into()])
            }
            WordPiece::CommandSubstitution(script)
            | WordPiece::BackquotedCommandSubstitution(script) => {
                self.output_of(locate(written, &script)).map(|output| vec![output])
            }
            WordPiece::TildeExpansion(TildeExpr::Home) => {
                self.state.get("HOME").map(|it| vec![it.clone()])
            }
            _ => None,
        };
        let culprit = std::mem::replace(&mut self.culprit, outer);
        values.unwrap_or_else(|| {
            vec![culprit.map_or_else(
                || Text::unknown(written.shown()),
                |cause| Text::unknown_for(written.shown(), cause),
            )]
        })
    }

    /// Nothing unless its end is known, as it is in `$(which python)`.
    fn output_of(&mut self, script: Text) -> Option<Text> {
        if ["pwd", "pwd -P"].contains(&script.shown().trim()) {
            return Some(self.state.folders.working());
        }
        let first = self.need_count();
        let (_, output) = self.capture(|shell| shell.in_subshell(|shell| shell.substitute(script)));
        self.survive(first);
        let output = output.piece(output.shown().trim_end_matches('\n'));
        self.culprit =
            output.known().err().filter(|it| it.is_placeholder || it.variable().is_some());
        let ends_known = output.stretches().last().is_none_or(|last| last.is_known);
        let is_line = output.is_known() || !output.shown().contains('\n');
        (ends_known && is_line && !has_gaps(output.shown())).then_some(output)
    }
}

fn unexpanded(written: &Text) -> Text {
    Text::unknown(written.shown()).through(written.place().span.as_ref())
}
