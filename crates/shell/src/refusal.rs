//! Tells a script that bash refuses from one that only brush-parser does.

use brush_parser::{ParseError, ParserOptions, Token};
use itertools::Itertools;

const RESERVED: &str =
    "{ } [[ ]] case do done elif else esac fi for function if in select then until while";

/// The parser looks one token past a reserved word before it refuses that word. This gives the position
/// of the token at fault, where the parser stopped at `at`.
pub fn culprit(tokens: &[Token], at: usize) -> usize {
    let last =
        tokens[..at].last().filter(|last| RESERVED.split(' ').any(|word| word == last.to_str()));
    let Some(last) = last else { return at };
    let place = last.location().clone();
    let line = [&tokens[..at], &[Token::Operator("\n".into(), place)]].concat();
    let parsed = brush_parser::parse_tokens(&line, &ParserOptions::default());
    at - usize::from(matches!(parsed, Err(ParseError::ParsingNear(_))))
}

/// Whether bash too stops at `tokens[at]`, or at the end if there is no such token. The tokens start
/// with a command.
pub fn is_certain(tokens: &[Token], at: usize) -> bool {
    let read = &tokens[..tokens.len().min(at + 1)];
    let line = read.iter().rev().skip(1).take_while(|token| token.to_str() != "\n");
    let line = read.last().into_iter().chain(line).map(Token::to_str).collect_vec();
    let is_unclosed = |open: &str, close: &str| {
        let before = tokens[..at.min(tokens.len())].iter().map(Token::to_str);
        before.rev().find(|&text| text == open || text == close) == Some(open)
    };
    // The parser lacks parts of `[[ ... ]]`, but `[[ a]]` is a common slip.
    let is_in_test =
        is_unclosed("[[", "]]") && !line.iter().any(|text| text.len() > 2 && text.ends_with("]]"));
    let is_unusual =
        |text: &&str| ["coproc", "|&", "!", "time"].contains(text) || text.starts_with("<<");
    // The parser may stop a token before or after the one that it lacks a rule for.
    let near = tokens.get(at + 1).map(Token::to_str).into_iter().chain(line.iter().copied());
    let is_odd_pair = |(second, first): (&str, &str)| match first {
        // Arithmetic or a subshell in a subshell, and the output of a process.
        "(" | "<" | ">" => second == "(",
        "esac" => second == ")",
        // After an assignment, these are plain words.
        _ => first.contains('=') && RESERVED.split(' ').any(|word| word == second),
    };
    let is_lacking = is_in_test
        || line.iter().any(is_unusual)
        || near.tuple_windows().any(is_odd_pair)
        // The body of a loop or a function.
        || line.first().is_some_and(|text| ["{", "[[", "]]"].contains(text));
    !is_lacking
}

/// Puts what the parser knows in the place of two things that it lacks: `select`, and `for ((;;))`.
pub fn mend(tokens: Vec<Token>) -> Vec<Token> {
    let mut mended: Vec<Token> = Vec::with_capacity(tokens.len());
    for token in tokens {
        let last = mended.last();
        let starts_command = last.is_none_or(|last| {
            matches!(last, Token::Operator(text, _) if !text.contains(['<', '>']))
                || ["then", "else", "do", "{"].contains(&last.to_str())
        });
        let is_in_for = || {
            let line = mended.iter().rev().map(Token::to_str).take(32);
            let line = line.take_while(|text| !["\n", ")"].contains(text));
            line.tuple_windows().any(|words: (_, _, _)| words == ("(", "(", "for"))
        };
        match token {
            Token::Word(text, place) if text == "select" && starts_command => {
                mended.push(Token::Word("for".into(), place))
            }
            Token::Operator(text, place) if text == ";;" && is_in_for() => mended
                .extend([place.clone(), place].map(|place| Token::Operator(";".into(), place))),
            token => mended.push(token),
        }
    }
    mended
}
