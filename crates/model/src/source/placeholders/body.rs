//! Placeholders among a script's commands. A script that has one may not parse, so this follows
//! only what hides text from the shell: quotes, comments and here-documents.

use std::collections::VecDeque;
use std::ops::Range;

use super::command::Position;
use super::{directive, forms};

/// How far back the start of a command is looked for.
const MAX_COMMAND_BYTES: usize = 1000;
/// In a quoted value that its user is to replace.
const ASKING: &str = "account nodes number path project ranks tasks your";
const MAX_FOOTNOTE_BYTES: usize = 80;
/// A script that is nested more deeply is not followed either.
const MAX_DEPTH: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Inside {
    DoubleQuotes,
    SingleQuotes,
    Backquotes,
    Parentheses,
    Substitution,
    Arithmetic,
    Parameter,
}

/// What a script's quotes and brackets come to.
#[derive(Default)]
pub struct Quoting {
    pub unclosed: Option<Unclosed>,
    /// It has what only a whole parser can read: an alias, `$$` before a bracket, open arithmetic, or a `case` inside `$(...)`.
    pub is_doubtful: bool,
    /// Each from its `#` to the end of its line.
    pub comments: Vec<Range<usize>>,
}

/// A quote, `$(` or `${` that is open at the end of the script.
pub struct Unclosed {
    pub opener: Range<usize>,
    /// Of the last line that starts outside all quotes.
    pub line_start: usize,
}

pub struct Scanner<'a> {
    script: &'a str,
    at: usize,
    open: Vec<Inside>,
    /// Of the outermost that is open.
    opener: Range<usize>,
    line_start: usize,
    is_doubtful: bool,
    /// The tags of the here-documents that start on the next line.
    tags: VecDeque<String>,
    command_start: usize,
    found: Vec<Range<usize>>,
    comments: Vec<Range<usize>>,
}

impl<'a> Scanner<'a> {
    pub fn new(script: &'a str) -> Self {
        let (open, tags, found, comments) = Default::default();
        let (at, command_start, opener, line_start, is_doubtful) = Default::default();
        Self {
            script,
            at,
            open,
            opener,
            line_start,
            is_doubtful,
            tags,
            command_start,
            found,
            comments,
        }
    }

    /// With the placeholders in order.
    pub fn run(mut self) -> (Vec<Range<usize>>, Quoting) {
        let first = self.script.lines().next().unwrap_or_default();
        let is_shell = !first.starts_with("#!") || first.contains("sh");
        while let Some(next) = self.rest().chars().next().filter(|_| self.open.len() < MAX_DEPTH) {
            let length = match self.open.last() {
                _ if !is_shell => self.comment() + 1,
                Some(Inside::DoubleQuotes | Inside::Parameter) => self.quoted(next),
                Some(Inside::Arithmetic) => self.arithmetic(next),
                _ => self.command(next),
            };
            self.at = (self.at + length).min(self.script.len());
        }
        let Self { opener, line_start, .. } = self;
        let is_doubtful = self.is_doubtful
            || self.at < self.script.len()
            || ["$${", "$$("].iter().any(|it| self.script.contains(it))
            || self.open.contains(&Inside::Arithmetic);
        let is_open = self.open.iter().any(|&inside| inside != Inside::Parentheses);
        let unclosed = is_open.then_some(Unclosed { opener, line_start });
        (self.found, Quoting { unclosed, is_doubtful, comments: self.comments })
    }

    fn rest(&self) -> &'a str {
        &self.script[self.at..]
    }

    fn before(&self) -> &'a str {
        &self.script[..self.at]
    }

    fn position(&self) -> Position<'a> {
        let is_near = self.at - self.command_start <= MAX_COMMAND_BYTES;
        let command = if is_near { &self.script[self.command_start..self.at] } else { "long " };
        Position { command, rest: self.rest() }
    }

    fn take(&mut self, length: usize) -> usize {
        self.found.push(self.at..self.at + length);
        length
    }

    fn enter(&mut self, inside: Inside, length: usize) -> usize {
        if self.open.iter().rev().all(|&inside| inside == Inside::Parentheses) {
            self.opener = self.at..self.at + length;
        }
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
        self.comments.extend(line.starts_with('#').then(|| self.at..self.at + line.len()));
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
                self.enter(Inside::Arithmetic, 3);
                self.enter(Inside::Arithmetic, 3)
            }
            '$' if rest.starts_with("$(") => {
                self.command_start = self.at + 2;
                self.enter(Inside::Substitution, 2)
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
                self.single_quoted()
            }
            '<' if self.before().ends_with("=\"") && self.position().is_assignment() => {
                // `"<pad>"` may well be meant.
                let asks = |inside: &str| {
                    let lower = inside.to_lowercase();
                    forms::is_plain(inside) && ASKING.split(' ').any(|word| lower.contains(word))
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
        if let Some(length) = self.position().placeholder(next, starts_word) {
            return self.take(length);
        }
        self.is_doubtful |= rest.starts_with("expand_aliases")
            || rest.starts_with("case ") && !self.open.is_empty();
        if let Some(length) = footnote_after_backslash(rest) {
            self.found.push(self.at + 1..self.at + length);
            return length + 1;
        }
        match next {
            '#' if starts_word || before.ends_with(['(', ')', '&', '|']) => self.comment(),
            '\'' => self.single_quoted(),
            '<' if rest.starts_with("<<<") => 3,
            '<' if rest.starts_with("<<") => {
                let word = rest[2..].trim_start_matches(['-', ' ', '\t']);
                let tag = word.split(|c: char| c.is_whitespace() || ";&|<>()".contains(c)).next();
                self.tags.push_back(tag.unwrap_or_default().replace(['"', '\'', '\\'], ""));
                2
            }
            '(' if rest.starts_with("((") => {
                self.enter(Inside::Arithmetic, 2);
                self.enter(Inside::Arithmetic, 2)
            }
            '(' => self.enter(Inside::Parentheses, 1),
            ')' if matches!(self.open.last(), Some(Inside::Parentheses | Inside::Substitution)) => {
                self.leave()
            }
            '\n' | ';' | '&' | '|' => {
                let length = 1 + if next == '\n' { self.here_documents() } else { 0 };
                self.command_start = self.at + length;
                if next == '\n' && self.open.is_empty() {
                    self.line_start = self.command_start;
                }
                length
            }
            _ => self.expansion(next),
        }
    }

    /// The length with both quotes. `$'...'` has escapes.
    fn single_quoted(&mut self) -> usize {
        let has_escapes = self.before().ends_with('$') && !self.before().ends_with("\\$");
        let mut is_escaped = false;
        let is_end = |c: char| {
            let was_escaped = is_escaped;
            is_escaped = has_escapes && c == '\\' && !was_escaped;
            c == '\'' && !was_escaped
        };
        self.rest()[1..]
            .find(is_end)
            .map_or_else(|| self.enter(Inside::SingleQuotes, 1) + self.rest().len(), |end| end + 2)
    }

    /// The length of those that follow this line.
    fn here_documents(&mut self) -> usize {
        let (mut lines, mut length) = (self.rest()[1..].split_inclusive('\n'), 0);
        while let Some(tag) = self.tags.pop_front() {
            lines.by_ref().inspect(|line| length += line.len()).find(|line| line.trim() == tag);
        }
        length
    }
}

/// The length up to the line's end of `\ # (1)!`, where a manual's note spoils a continued line.
fn footnote_after_backslash(rest: &str) -> Option<usize> {
    let after = rest.strip_prefix('\\').filter(|after| after.starts_with(' '))?;
    let length = after.bytes().take(MAX_FOOTNOTE_BYTES).position(|byte| byte == b'\n')?;
    forms::is_footnote(&after[..length]).then_some(1 + length)
}
