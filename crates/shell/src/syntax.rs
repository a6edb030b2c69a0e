//! brush-parser, behind guards: some texts overflow its stack, some keep it busy
//! for ever, and on some it panics.

use std::cell::Cell;
use std::io::{self, BufRead, Read};
use std::panic::{self, UnwindSafe};
use std::rc::Rc;
use std::sync::Once;

use brush_parser::ast::Program;
use brush_parser::{ParseError, Parser, ParserOptions, SourcePosition, Token};
use rankplan_model::source::{Span, Text};

use crate::effort;
use crate::limit::{GaveUp, Limit, MAX_SCRIPT_BYTES, MAX_TOKENS};
use crate::script::Script;

/// Room for some hundred levels of `$(` or `${`, which is more than `effort` lets a word have.
const MAX_TOKENIZER_STACK: usize = 256 << 10;

#[derive(Debug, thiserror::Error)]
pub enum ScriptError {
    #[error("{cause}")]
    Syntax { span: Option<Span>, cause: String },
    #[error(transparent)]
    Limit(GaveUp),
}

/// A script and its commands.
pub struct Parsed {
    pub(crate) script: Rc<Script>,
    pub(crate) program: Program,
    /// In bytes read.
    pub(crate) effort: usize,
}

/// Why parsing stopped, and at which character.
enum Stop {
    Syntax(String, Option<usize>),
    Past(Limit, usize),
}

impl From<ParseError> for Stop {
    fn from(error: ParseError) -> Self {
        let at = match &error {
            ParseError::ParsingNear(position)
            | ParseError::Tokenizing { position: Some(position), .. } => Some(position.index),
            _ => None,
        };
        Self::Syntax(error.to_string(), at)
    }
}

pub fn parse(text: Text) -> Result<Parsed, ScriptError> {
    let shown = text.shown();
    let parsed = unless_it_panics(|| {
        let tokens = tokenize(shown)?;
        let effort = effort::of_tokens(&tokens)
            .map_err(|token| Stop::Past(Limit::Depth, token.location().start.index))?;
        let program = brush_parser::parse_tokens(&tokens, &ParserOptions::default())?;
        Ok((program, effort + shown.len()))
    });
    let panicked = || Stop::Syntax("a number or an expansion could not be read".into(), None);
    let script = Rc::new(Script::new(text));
    match parsed.unwrap_or_else(|| Err(panicked())) {
        Ok((program, effort)) => Ok(Parsed { script, program, effort }),
        Err(Stop::Syntax(cause, at)) => {
            Err(ScriptError::Syntax { span: at.and_then(|at| script.span_at(at)), cause })
        }
        Err(Stop::Past(limit, at)) => {
            Err(ScriptError::Limit(GaveUp { span: script.span_at(at), limit }))
        }
    }
}

fn tokenize(script: &str) -> Result<Vec<Token>, Stop> {
    if script.len() > MAX_SCRIPT_BYTES {
        return Err(Stop::Past(Limit::Size, 0));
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
                Stop::Past(Limit::Depth, position.map_or(0, |SourcePosition { index, .. }| index))
            }
            inner => ParseError::Tokenizing { inner, position }.into(),
        });
    }
    match brush_parser::uncached_tokenize_str(&script, &options.tokenizer_options()) {
        Ok(tokens) if tokens.len() > MAX_TOKENS => Err(Stop::Past(Limit::Size, 0)),
        Ok(tokens) => Ok(tokens),
        Err(inner) => Err(Stop::Syntax(inner.to_string(), Some(usize::MAX))),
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
pub fn unless_it_panics<T>(parse: impl FnOnce() -> T + UnwindSafe) -> Option<T> {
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
