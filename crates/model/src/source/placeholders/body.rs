//! Placeholders among a script's commands. A script that has one may not parse, so this follows
//! only what hides text from the shell: quotes, comments and here-documents.

use std::collections::VecDeque;
use std::ops::Range;

use super::{directive, forms};

/// How far back the start of a command is looked for.
const MAX_COMMAND_BYTES: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Inside {
    DoubleQuotes,
    Backquotes,
    Parentheses,
    Arithmetic,
    Parameter,
}

pub struct Scanner<'a> {
    script: &'a str,
    at: usize,
    open: Vec<Inside>,
    /// The tags of the here-documents that start on the next line.
    tags: VecDeque<String>,
    command_start: usize,
    found: Vec<Range<usize>>,
}

impl<'a> Scanner<'a> {
    pub fn new(script: &'a str) -> Self {
        let (open, tags, found) = Default::default();
        Self { script, at: 0, open, tags, command_start: 0, found }
    }

    pub fn run(mut self) -> Vec<Range<usize>> {
        let first = self.script.lines().next().unwrap_or_default();
        let is_shell = !first.starts_with("#!") || first.contains("sh");
        while let Some(next) = self.rest().chars().next() {
            let length = match self.open.last() {
                _ if !is_shell => self.comment() + 1,
                Some(Inside::DoubleQuotes | Inside::Parameter) => self.quoted(next),
                Some(Inside::Arithmetic) => self.arithmetic(next),
                _ => self.command(next),
            };
            self.at = (self.at + length).min(self.script.len());
        }
        self.found
    }

    fn rest(&self) -> &'a str {
        &self.script[self.at..]
    }

    fn before(&self) -> &'a str {
        &self.script[..self.at]
    }

    /// The command so far.
    fn words(&self) -> std::str::SplitWhitespace<'a> {
        let is_near = self.at - self.command_start <= MAX_COMMAND_BYTES;
        (if is_near { &self.script[self.command_start..self.at] } else { "long" })
            .split_whitespace()
    }

    fn take(&mut self, length: usize) -> usize {
        self.found.push(self.at..self.at + length);
        length
    }

    fn enter(&mut self, inside: Inside, length: usize) -> usize {
        self.open.push(inside);
        length
    }

    fn leave(&mut self) -> usize {
        self.open.pop();
        1
    }

    // This and the next four give the number of bytes that they have read.
    fn comment(&mut self) -> usize {
        let line = self.rest().split('\n').next().unwrap_or_default();
        if self.at == 0 || self.before().ends_with('\n') {
            let shifted = |range: Range<usize>| self.at + range.start..self.at + range.end;
            self.found.extend(directive::find(line).into_iter().map(shifted));
        }
        line.len()
    }

    /// What is the same in quotes and outside them.
    fn expansion(&mut self, next: char) -> usize {
        let rest = self.rest();
        match next {
            '\\' if rest.starts_with("\\\r\n") => 3,
            '\\' => rest.chars().take(2).map(char::len_utf8).sum(),
            '`' if self.open.last() == Some(&Inside::Backquotes) => self.leave(),
            '`' => self.enter(Inside::Backquotes, 1),
            '"' if self.open.last() == Some(&Inside::DoubleQuotes) => self.leave(),
            '"' => self.enter(Inside::DoubleQuotes, 1),
            '$' if rest.starts_with("$((") => {
                self.open.push(Inside::Arithmetic);
                self.enter(Inside::Arithmetic, 3)
            }
            '$' if rest.starts_with("$(") => {
                self.command_start = self.at + 2;
                self.enter(Inside::Parentheses, 2)
            }
            '$' if rest.starts_with("${") => self.enter(Inside::Parameter, 2),
            _ => next.len_utf8(),
        }
    }

    fn quoted(&mut self, next: char) -> usize {
        let is_parameter = self.open.last() == Some(&Inside::Parameter);
        match next {
            '}' if is_parameter => self.leave(),
            '\'' if is_parameter && !self.open.contains(&Inside::DoubleQuotes) => {
                single_quoted(self.rest(), false)
            }
            '<' if self.before().ends_with("=\"") && self.is_assignment() => {
                // `"<pad>"` may well be meant.
                let asks = |inside: &str| {
                    let lower = inside.to_lowercase();
                    forms::is_plain(inside) && (lower.contains("your") || lower.contains("path"))
                };
                let found = forms::angled(self.rest()).filter(|it| asks(it.inside));
                found.map_or(1, |it| self.take(it.length))
            }
            _ => self.expansion(next),
        }
    }

    fn arithmetic(&mut self, next: char) -> usize {
        match next {
            '(' => self.enter(Inside::Arithmetic, 1),
            ')' => self.leave(),
            '<' if self.before().trim_end().ends_with(['(', '*', '/', '=']) => {
                forms::angled(self.rest()).map_or(1, |it| self.take(it.length))
            }
            '{' => forms::templated(self.rest(), false).map_or(1, |length| self.take(length)),
            _ => self.expansion(next),
        }
    }

    fn command(&mut self, next: char) -> usize {
        let (before, rest) = (self.before(), self.rest());
        let starts_word = before.is_empty() || before.ends_with([' ', '\t', '\n', ';', '\u{feff}']);
        if let Some(length) = self.placeholder(next, starts_word) {
            return self.take(length);
        }
        match next {
            '#' if starts_word || before.ends_with(['(', ')', '&', '|']) => self.comment(),
            '\'' => single_quoted(rest, before.ends_with('$')),
            '<' if rest.starts_with("<<<") => 3,
            '<' if rest.starts_with("<<") => {
                let word = rest[2..].trim_start_matches(['-', ' ', '\t']);
                let tag = word.split(|c: char| c.is_whitespace() || ";&|<>()".contains(c)).next();
                self.tags.push_back(tag.unwrap_or_default().replace(['"', '\'', '\\'], ""));
                2
            }
            '(' if rest.starts_with("((") => {
                self.open.push(Inside::Arithmetic);
                self.enter(Inside::Arithmetic, 2)
            }
            '(' => self.enter(Inside::Parentheses, 1),
            ')' if self.open.last() == Some(&Inside::Parentheses) => self.leave(),
            '\n' | ';' | '&' | '|' => {
                let length = 1 + if next == '\n' { self.here_documents() } else { 0 };
                self.command_start = self.at + length;
                length
            }
            _ => self.expansion(next),
        }
    }

    /// The length of those that follow this line.
    fn here_documents(&mut self) -> usize {
        let (mut lines, mut length) = (self.rest()[1..].split_inclusive('\n'), 0);
        while let Some(tag) = self.tags.pop_front() {
            lines.by_ref().inspect(|line| length += line.len()).find(|line| line.trim() == tag);
        }
        length
    }

    fn is_assignment(&self) -> bool {
        let mut words = self.words().skip_while(|&word| word == "export");
        let name = words.next().and_then(|word| word.split_once('=')).map(|(name, _)| name);
        name.is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
            && words.next().is_none()
    }

    fn placeholder(&self, next: char, starts_word: bool) -> Option<usize> {
        let rest = self.rest();
        let has = |names: &[&str]| self.words().any(|word| names.contains(&word));
        let is_text = || has(&["echo", "printf", "sed", "grep", "tr", "awk", "[[", "case"]);
        match next {
            '<' => forms::angled(rest)
                .filter(|&it| !has(&["[["]) && self.is_no_redirection(it))
                .map(|it| it.length),
            '{' if !is_text() => forms::templated(rest, has(&["flux"])),
            '.' | '…' | '[' if starts_word && !is_text() => {
                let first = self.words().next();
                let starts_program = |name: &str| {
                    ["run", "exec"].iter().any(|end| name.ends_with(end)) || name.starts_with("./")
                };
                match (forms::elision(rest), first) {
                    // As in `... your commands here`.
                    (Some(_), None) => {
                        rest.lines().next().map(|line| line.trim_end_matches([' ', '\\']).len())
                    }
                    (Some(length), Some(name)) => starts_program(name).then_some(length),
                    (None, _) => squared(rest),
                }
            }
            _ => None,
        }
    }

    /// `<in> out` is also two redirections, and people do write `pw.x <scf.in> scf.out`.
    fn is_no_redirection(&self, found: forms::Bracketed) -> bool {
        let (inside, after) = (found.inside, &self.rest()[found.length..]);
        let target = after.trim_start_matches([' ', '\t']);
        let is_doubled = self.rest().starts_with("<<");
        // These are `>>`, `>&2`, `>|` and `> >(tee)`.
        if after.starts_with(['>', '&', '|', '(']) || target.starts_with(">(") {
            return false;
        }
        if target.is_empty() || target.starts_with(['\n', '\r', '#', ';', '&', '|', ')', '<', '>'])
        {
            return true;
        }
        let last = inside.rsplit(' ').next().unwrap_or_default();
        let is_descriptor = last.bytes().all(|byte| byte.is_ascii_digit());
        if is_descriptor
            || inside.starts_with(' ')
            || inside.contains(" -")
            || inside.contains(['|', '(', ')', '\'', '#'])
        {
            return false;
        }
        let is_glued = self.before().ends_with(['/', '=', '_', ':', '@', ','])
            || after.starts_with(['@', ':', ',']);
        if is_glued || target.starts_with('-') {
            return true;
        }
        if inside.contains('.') || inside.starts_with("/dev/") || target.starts_with("/dev/") {
            return false;
        }
        let previous = self.words().last();
        let is_start_of_word =
            after.starts_with(['/', '_']) || after.starts_with('.') && !after.starts_with("./");
        is_start_of_word
            || forms::has_manuals_word(inside)
            || !is_doubled
                && (inside.contains(' ')
                    || previous
                        .is_some_and(|word| ["-n", "-np", "-N", "-c", "-ppn"].contains(&word)))
    }
}

/// `[options]`, which the shell would take for a pattern of one letter.
fn squared(rest: &str) -> Option<usize> {
    let found = forms::between(rest, "[", "]")?;
    let ends_word = rest[found.length..].chars().next().is_none_or(char::is_whitespace);
    let is_named = found.inside.starts_with(char::is_alphabetic) && forms::is_plain(found.inside);
    (ends_word && is_named && forms::has_manuals_word(found.inside)).then_some(found.length)
}

/// The length with both quotes. `$'...'` has escapes.
fn single_quoted(rest: &str, has_escapes: bool) -> usize {
    let mut is_escaped = false;
    let mut is_end = |c: char| {
        let was_escaped = is_escaped;
        is_escaped = has_escapes && c == '\\' && !was_escaped;
        c == '\'' && !was_escaped
    };
    rest[1..].find(&mut is_end).map_or(rest.len(), |end| end + 2)
}
