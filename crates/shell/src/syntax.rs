//! Every call of brush-parser, behind guards: some texts overflow its stack, some keep it busy
//! for ever, and on some it panics.

use std::cell::Cell;
use std::io::{self, BufRead, Read};
use std::panic::{self, UnwindSafe};
use std::sync::Once;

use brush_parser::ast::{ArithmeticExpr, Program};
use brush_parser::word::{self, BraceExpressionOrText, WordPieceWithSource};
use brush_parser::{ParseError, Parser, ParserOptions, Token};

use super::limit::{BYTES_PER_STEP, GaveUp, Limit, MAX_SCRIPT_BYTES, MAX_TOKENS};
use super::{Shell, effort};

/// Room for some hundred levels of `$(` or `${`, which is more than `effort` lets a word have.
const MAX_TOKENIZER_STACK: usize = 256 << 10;

#[derive(Debug, thiserror::Error)]
pub enum ScriptError {
    #[error("{cause}")]
    Syntax { line: Option<usize>, cause: String },
    #[error(transparent)]
    Limit(GaveUp),
}

impl From<ParseError> for ScriptError {
    fn from(error: ParseError) -> Self {
        let line = match &error {
            ParseError::ParsingNear(position)
            | ParseError::Tokenizing { position: Some(position), .. } => Some(position.line),
            _ => None,
        };
        Self::Syntax { line, cause: error.to_string() }
    }
}

pub fn parse(script: &str) -> Result<Program, ScriptError> {
    Ok(parse_with_effort(script)?.0)
}

pub(super) fn parse_with_effort(script: &str) -> Result<(Program, usize), ScriptError> {
    let parsed = unless_it_panics(|| {
        let tokens = tokenize(script)?;
        let effort = effort::of_tokens(&tokens)
            .map_err(|token| past(Limit::Depth, token.location().start.line))?;
        let program = brush_parser::parse_tokens(&tokens, &ParserOptions::default())?;
        Ok((program, effort + script.len()))
    });
    let cause = "a number or an expansion could not be read".to_owned();
    parsed.unwrap_or(Err(ScriptError::Syntax { line: None, cause }))
}

fn past(limit: Limit, line: usize) -> ScriptError {
    ScriptError::Limit(GaveUp { line, limit })
}

fn tokenize(script: &str) -> Result<Vec<Token>, ScriptError> {
    if script.len() > MAX_SCRIPT_BYTES {
        return Err(past(Limit::Size, 1));
    }
    // Without a last line end, the tokenizer never finishes a here-document with an empty tag.
    let script = format!("{script}\n");
    let options = ParserOptions::default();
    let mut trial = Trial { rest: script.as_bytes(), stack_start: stack_position() };
    let stop = Parser::new(&mut trial, &options).parse_program().err();
    if let Some(ParseError::Tokenizing { inner, position }) = stop
        && !trial.rest.is_empty()
    {
        return Err(match inner {
            brush_parser::TokenizerError::FailedDecoding
            | brush_parser::TokenizerError::ReadError(_) => {
                past(Limit::Depth, position.map_or(1, |position| position.line))
            }
            inner => ParseError::Tokenizing { inner, position }.into(),
        });
    }
    match brush_parser::uncached_tokenize_str(&script, &options.tokenizer_options()) {
        Ok(tokens) if tokens.len() > MAX_TOKENS => Err(past(Limit::Size, 1)),
        Ok(tokens) => Ok(tokens),
        Err(inner) => {
            let line = Some(script.trim_end().lines().count());
            Err(ScriptError::Syntax { line, cause: inner.to_string() })
        }
    }
}

/// Feeds the tokenizer until it recurses too far. Only it knows which `$(` are quoted or in a
/// comment. This fails at the end of the text as well, so that nothing is parsed yet.
struct Trial<'a> {
    rest: &'a [u8],
    stack_start: usize,
}

fn stack_position() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

impl BufRead for Trial<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        let is_too_deep = self.stack_start.abs_diff(stack_position()) > MAX_TOKENIZER_STACK;
        if is_too_deep || self.rest.is_empty() {
            Err(io::ErrorKind::Other.into())
        } else {
            Ok(self.rest)
        }
    }

    fn consume(&mut self, bytes: usize) {
        self.rest.consume(bytes);
    }
}

impl Read for Trial<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.rest.read(buffer)
    }
}

/// Prints nothing for a panic in `parse`, such as that on the descriptor in `99999999999>file`.
fn unless_it_panics<T>(parse: impl FnOnce() -> T + UnwindSafe) -> Option<T> {
    thread_local!(static IS_PARSING: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_PARSING.get() {
                report(panic);
            }
        }));
    });
    IS_PARSING.set(true);
    let parsed = panic::catch_unwind(parse);
    IS_PARSING.set(false);
    parsed.ok()
}

/// Each of these gives nothing for what is malformed, and gives up on what is past a limit.
impl Shell<'_> {
    pub(super) fn parse_word(&mut self, text: &str) -> Option<Vec<WordPieceWithSource>> {
        self.parse_part(text, effort::of_word, || word::parse(text, &ParserOptions::default()).ok())
    }

    pub(super) fn parse_here_document(&mut self, text: &str) -> Option<Vec<WordPieceWithSource>> {
        let parse = || word::parse_heredoc(text, &ParserOptions::default()).ok();
        self.parse_part(text, effort::of_here_document, parse)
    }

    pub(super) fn parse_braces(&mut self, text: &str) -> Option<Vec<BraceExpressionOrText>> {
        let parse = || word::parse_brace_expansions(text, &ParserOptions::default()).ok()?;
        self.parse_part(text, effort::of_word, parse)
    }

    pub(super) fn parse_arithmetic(&mut self, text: &str) -> Option<ArithmeticExpr> {
        self.parse_part(text, effort::of_arithmetic, || brush_parser::arithmetic::parse(text).ok())
    }

    fn parse_part<T>(
        &mut self,
        text: &str,
        effort: fn(&str) -> Option<usize>,
        parse: impl FnOnce() -> Option<T> + UnwindSafe,
    ) -> Option<T> {
        if text.len() > MAX_SCRIPT_BYTES {
            self.give_up(Limit::Size);
        }
        self.spend(0).then_some(())?;
        let Some(effort) = effort(text) else {
            self.give_up(Limit::Depth);
            return None;
        };
        self.spend(effort / BYTES_PER_STEP).then(|| unless_it_panics(parse))??
    }
}
