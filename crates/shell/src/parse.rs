//! Parses the parts of a command as the interpreter comes to them, and counts that work.

use std::panic::UnwindSafe;

use brush_parser::ParserOptions;
use brush_parser::ast::ArithmeticExpr;
use brush_parser::word::{self, BraceExpressionOrText, WordPieceWithSource};

use crate::effort;
use crate::interpreter::Shell;
use crate::limit::{BYTES_PER_STEP, Limit, MAX_SCRIPT_BYTES};
use crate::syntax::unless_it_panics;

/// Each of these gives nothing for what is malformed, and gives up on what is past a limit.
impl Shell<'_> {
    pub(crate) fn parse_word(&mut self, text: &str) -> Option<Vec<WordPieceWithSource>> {
        self.parse_part(text, effort::of_word, || word::parse(text, &ParserOptions::default()).ok())
    }

    pub(crate) fn parse_here_document(&mut self, text: &str) -> Option<Vec<WordPieceWithSource>> {
        let parse = || word::parse_heredoc(text, &ParserOptions::default()).ok();
        self.parse_part(text, effort::of_here_document, parse)
    }

    pub(crate) fn parse_braces(&mut self, text: &str) -> Option<Vec<BraceExpressionOrText>> {
        let parse = || word::parse_brace_expansions(text, &ParserOptions::default()).ok()?;
        self.parse_part(text, effort::of_word, parse)
    }

    pub(crate) fn parse_arithmetic(&mut self, text: &str) -> Option<ArithmeticExpr> {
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
