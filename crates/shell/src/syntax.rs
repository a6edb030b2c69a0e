//! brush-parser, behind guards: some texts overflow its stack, some keep it busy
//! for ever, and on some it panics.

use std::cell::Cell;
use std::io::{self, BufRead, Read};
use std::panic::{self, AssertUnwindSafe, UnwindSafe};
use std::rc::Rc;
use std::sync::Once;

use brush_parser::ast::Program;
use brush_parser::{ParseError, Parser, ParserOptions, SourcePosition, Token, TokenizerError};
use rankplan_model::source::{Span, Text, Unclosed, quoting_of};

use crate::dialect::Dialect;
use crate::limit::{GaveUp, Limit, MAX_SCRIPT_BYTES, MAX_TOKENS};
use crate::script::Script;
use crate::{effort, refusal};

/// Room for some hundred levels of `$(` or `${`, which is more than `effort` lets a word have.
const MAX_TOKENIZER_STACK: usize = 256 << 10;

/// How many line ends before a fault are tried for the end of the commands that bash would run.
const MAX_CUTS: usize = 4;

/// Where a script cannot be parsed any further.
#[derive(Clone, Debug)]
pub struct Fault {
    pub span: Option<Span>,
    pub cause: String,
    /// The script is for bash, which refuses it too.
    pub is_certain: bool,
}

/// A script and its commands, up to any fault.
pub struct Parsed {
    pub dialect: Dialect,
    pub fault: Option<Fault>,
    /// The tag of a here-document that takes up the rest of the script, for want of an end.
    pub open_document: Option<String>,
    pub(crate) script: Rc<Script>,
    pub(crate) program: Program,
    /// In bytes read.
    pub(crate) effort: usize,
}

/// A limit, and the character at which it was passed.
type Past = (Limit, usize);

pub fn parse(text: Text) -> Result<Parsed, GaveUp> {
    let (dialect, script) = (Dialect::of(text.shown()), Rc::new(Script::new(text)));
    let program = Program { complete_commands: Vec::new() };
    let mut parsed =
        Parsed { dialect, fault: None, open_document: None, script, program, effort: 0 };
    let read = match parsed.dialect {
        Dialect::Other(_) => None,
        _ => unless_it_panics(AssertUnwindSafe(|| parsed.read())),
    };
    match read {
        Some(Ok(())) => {}
        Some(Err((limit, at))) => return Err(GaveUp { span: parsed.script.span_at(at), limit }),
        None => parsed.stop(None, "a number or an expansion cannot be read".into(), false),
    }
    Ok(parsed)
}

impl Parsed {
    fn stop(&mut self, span: Option<Span>, cause: String, is_certain: bool) {
        let is_certain = is_certain && self.dialect == Dialect::Bash;
        self.fault = Some(Fault { span, cause, is_certain });
    }

    fn read(&mut self) -> Result<(), Past> {
        let script = Rc::clone(&self.script);
        let text = script.text().shown();
        let tokens = refusal::mend(self.tokens(script.text())?);
        let outline = effort::of_tokens(&tokens)
            .map_err(|token| (Limit::Depth, token.location().start.index))?;
        self.effort = outline.effort + text.len();
        let parse =
            |end: usize| brush_parser::parse_tokens(&tokens[..end], &ParserOptions::default());
        let at = match parse(tokens.len()) {
            Ok(program) => {
                self.program = program;
                return Ok(());
            }
            Err(ParseError::ParsingNear(position)) => {
                tokens.iter().position(|token| token.location().start.index == position.index)
            }
            Err(_) => None,
        };
        let at = at.map_or(tokens.len(), |at| refusal::culprit(&tokens, at));
        let cuts = outline.line_ends.iter().rev().filter(|&&end| end <= at).take(MAX_CUTS);
        let mut start = 0;
        if let Some((end, program)) =
            cuts.into_iter().find_map(|&end| Some((end, parse(end).ok()?)))
        {
            (start, self.program) = (end, program);
        }
        // A quote that is never closed has cut the last command short.
        if at == tokens.len() && self.fault.is_some() {
            return Ok(());
        }
        let is_certain =
            refusal::is_certain(&tokens[start..], at - start) && !quoting_of(text).is_doubtful;
        let cause = match tokens.get(at).map(Token::to_str) {
            Some("\n") => "the line ends in the middle of a command".to_owned(),
            Some(word) => format!("`{word:.40}` cannot stand here"),
            None => "the script ends before this command does".to_owned(),
        };
        let blamed = tokens.get(at).or(tokens[start..].iter().find(|token| token.to_str() != "\n"));
        self.stop(
            blamed.and_then(|token| script.span_at(token.location().start.index)),
            cause,
            is_certain,
        );
        Ok(())
    }

    /// Of the lines before any quote that is never closed.
    fn tokens(&mut self, text: &Text) -> Result<Vec<Token>, Past> {
        let shown = text.shown();
        let error = match tokenize(shown)? {
            Ok(tokens) => return Ok(tokens),
            Err(error) => error,
        };
        let quoting = quoting_of(shown);
        // bash ends such a document at the end of the script.
        if let TokenizerError::UnterminatedHereDocuments(tag, _) = &error
            && let tag = tag.replace(['"', '\'', '\\'], "")
            && let Ok(tokens) = tokenize(&format!("{shown}\n{tag}"))?
        {
            self.open_document = Some(tag);
            return Ok(tokens);
        }
        let Some(Unclosed { opener, line_start }) = quoting.unclosed else {
            self.stop(None, "its quotes or here-documents cannot be read".into(), false);
            return Ok(Vec::new());
        };
        let cause = format!("this {} is never closed", &shown[opener.clone()]);
        self.stop(text.slice(opener).place().span, cause, !quoting.is_doubtful);
        Ok(tokenize(&shown[..line_start])?.unwrap_or_default())
    }
}

fn tokenize(script: &str) -> Result<Result<Vec<Token>, TokenizerError>, Past> {
    if script.len() > MAX_SCRIPT_BYTES {
        return Err((Limit::Size, 0));
    }
    // Without a last line end, the tokenizer never finishes a here-document with an empty tag.
    let script = format!("{script}\n");
    let options = ParserOptions::default();
    let mut trial = Trial { rest: script.as_bytes(), stack_start: stack_position() };
    let stop = Parser::new(&mut trial, &options).parse_program().err();
    if let Some(ParseError::Tokenizing { inner, position }) = stop
        && !trial.rest.is_empty()
    {
        return match inner {
            TokenizerError::FailedDecoding | TokenizerError::ReadError(_) => {
                Err((Limit::Depth, position.map_or(0, |SourcePosition { index, .. }| index)))
            }
            inner => Ok(Err(inner)),
        };
    }
    match brush_parser::uncached_tokenize_str(&script, &options.tokenizer_options()) {
        Ok(tokens) if tokens.len() > MAX_TOKENS => Err((Limit::Size, 0)),
        tokens => Ok(tokens),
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
