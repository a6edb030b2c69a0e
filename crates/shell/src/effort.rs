//! What brush-parser may spend on a text, worked out before it is given the text.
//!
//! It recurses at each bracket, and backtracks without remembering, so its time multiplies with
//! each level. The factors here are how often its grammar can try the inside of a level.

use brush_parser::Token;

use crate::limit::MAX_DEPTH;

/// Any text may take this much, and a long one `MAX_PER_ITEM` more for each byte or token.
const MAX_EFFORT: usize = 300_000;
const MAX_PER_ITEM: usize = 64;
/// Each form of `${...}` and of assignment reads the index of `name[index]` again.
const INDEX_FACTOR: usize = 24;

/// The levels that are open, each with what closes it and how often its inside may be read.
struct Levels<Closer> {
    open: Vec<(Closer, usize)>,
    effort: usize,
    most: usize,
}

impl<Closer: Copy + PartialEq> Levels<Closer> {
    fn new(items: usize) -> Self {
        Self { open: Vec::new(), effort: 0, most: MAX_EFFORT + MAX_PER_ITEM * items }
    }

    fn readings(&self) -> usize {
        self.open.last().map_or(1, |&(_, readings)| readings)
    }

    fn innermost(&self) -> Option<Closer> {
        self.open.last().map(|&(closer, _)| closer)
    }

    fn enter(&mut self, closer: Closer, factor: usize) {
        self.open.push((closer, self.readings().saturating_mul(factor)));
    }

    /// Leaves the innermost level if `closer` closes it.
    fn leave(&mut self, closer: Closer) -> bool {
        self.open.pop_if(|(own, _)| *own == closer).is_some()
    }

    /// Leaves the level that `closer` closes, and all inside it.
    fn unwind(&mut self, closer: Closer) -> bool {
        let level = self.open.iter().position(|&(own, _)| own == closer);
        level.map(|level| self.open.truncate(level)).is_some()
    }

    /// Counts one item. Nothing once that is too much.
    fn read(&mut self) -> Option<()> {
        self.effort = self.effort.saturating_add(self.readings());
        (self.effort <= self.most && self.open.len() <= MAX_DEPTH).then_some(())
    }
}

/// Nothing if the word is nested too deeply.
pub fn of_word(word: &str) -> Option<usize> {
    of_text(word, None)
}

pub fn of_here_document(body: &str) -> Option<usize> {
    of_text(body, Some(HERE_DOCUMENT))
}

/// As a closer, this matches no byte of UTF-8.
const HERE_DOCUMENT: u8 = 0xff;

fn of_text(text: &str, outermost: Option<u8>) -> Option<usize> {
    let mut levels = Levels::new(text.len());
    levels.open.extend(outermost.map(|closer| (closer, 1)));
    let (mut previous, mut in_single_quotes) = (b' ', false);
    for byte in text.bytes() {
        let innermost = levels.innermost();
        let is_quoted = matches!(innermost, Some(b'"' | b'\'' | HERE_DOCUMENT));
        let closer = match byte {
            b'(' => b')',
            b'{' => b'}',
            _ => b']',
        };
        let is_escaped = previous == b'\\' && !in_single_quotes;
        match byte {
            _ if is_escaped => {}
            // What is in single quotes counts too: where the parser fails, it reads them as text.
            b'\'' if in_single_quotes => in_single_quotes = !levels.unwind(byte),
            b'\'' if !is_quoted => {
                levels.enter(byte, 1);
                in_single_quotes = true;
            }
            b'"' | b'`' | b')' | b'}' | b']' if levels.leave(byte) => {}
            b'"' | b'`' if !is_quoted => levels.enter(byte, 1),
            b'(' | b'{' | b'[' if previous == b'$' => levels.enter(closer, 3),
            b'[' if !is_quoted && is_in_name(previous) => levels.enter(closer, INDEX_FACTOR),
            b'(' if !is_quoted => levels.enter(closer, 2),
            b'{' if !is_quoted => levels.enter(closer, 3),
            _ => {}
        }
        levels.read()?;
        previous = if is_escaped { b' ' } else { byte };
    }
    Some(levels.effort)
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Each operator is a level of the tree, and tries a bracket after it once more.
pub fn of_arithmetic(expression: &str) -> Option<usize> {
    let mut levels = Levels::new(expression.len());
    let (mut operators, mut since_bracket) = (0, 1);
    for byte in expression.bytes() {
        match byte {
            b'(' => levels.enter(b')', std::mem::replace(&mut since_bracket, 1)),
            b'?' => levels.enter(b':', std::mem::replace(&mut since_bracket, 1)),
            b'[' => levels.enter(b']', INDEX_FACTOR * std::mem::replace(&mut since_bracket, 1)),
            _ if is_in_name(byte) || byte.is_ascii_whitespace() => {}
            _ => {
                levels.leave(byte);
                (operators, since_bracket) = (operators + 1, since_bracket + 1);
            }
        }
        levels.read().filter(|()| operators <= 2 * MAX_DEPTH)?;
    }
    Some(levels.effort)
}

pub struct Outline {
    pub effort: usize,
    /// The positions after the line ends that are inside no compound command.
    pub line_ends: Vec<usize>,
}

/// The error is the first token that is nested too deeply.
pub fn of_tokens(tokens: &[Token]) -> Result<Outline, &Token> {
    let mut line_ends = Vec::new();
    let (mut levels, mut of_words) = (Levels::new(tokens.len()), 0);
    let most_of_words =
        levels.most + MAX_PER_ITEM * tokens.iter().map(|t| t.to_str().len()).sum::<usize>();
    // For the last two tokens: the text, if it is an operator or stands where a command starts.
    let mut before = ["\n", "\n"];
    for (position, token) in tokens.iter().enumerate() {
        let text = token.to_str();
        let is_operator = matches!(token, Token::Operator(..));
        let is_keyword = !is_operator && command_starts_after(before);
        let in_test = levels.open.iter().any(|&(closer, _)| closer == "]]");
        if !is_operator && !before[0].starts_with("<<") && can_assign(text) {
            of_words += of_word(text).filter(|_| of_words <= most_of_words).ok_or(token)?;
        }
        match text {
            "(" if is_operator => levels.enter(")", 2),
            ")" if is_operator => _ = levels.leave(text),
            "]]" => _ = levels.unwind(text),
            "&&" | "||" | "!" if in_test => levels.enter(")", 1),
            _ if !is_keyword || in_test => {}
            "[[" => levels.enter("]]", 1),
            "case" => levels.enter("esac", 2),
            "if" => levels.enter("fi", 1),
            "{" => levels.enter("}", 1),
            "while" | "until" => levels.enter("do", 1),
            "coproc" => levels.enter("\n", 1),
            "do" => {
                levels.leave(text);
                levels.enter("done", 1);
            }
            _ => _ = levels.leave(text),
        }
        levels.read().ok_or(token)?;
        line_ends.extend((text == "\n" && levels.open.is_empty()).then_some(position + 1));
        before = [before[1], if is_operator || is_keyword { text } else { "" }];
    }
    Ok(Outline { effort: levels.effort + of_words, line_ends })
}

/// The script's parser reads only the start of a word, as `name[index]=`.
fn can_assign(word: &str) -> bool {
    word.bytes().find(|&byte| !is_in_name(byte)) == Some(b'[')
}

fn command_starts_after([second_last, last]: [&str; 2]) -> bool {
    const LEADERS: [&str; 27] = [
        "\n", ";", "&", "&&", "||", "|", "|&", "(", ")", ";;", ";&", ";;&", "!", "{", "}", "if",
        "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "time", "coproc",
    ];
    LEADERS.contains(&last) || ["for", "function", "time", "coproc"].contains(&second_last)
}
