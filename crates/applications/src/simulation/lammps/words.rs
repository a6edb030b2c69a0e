//! From an input's text to the words of its commands.

use std::collections::HashMap;

use super::formula;

/// Stands for a value that is not known. No real word has it.
pub const UNKNOWN: &str = "\0";
/// Variables that double each other would fill the memory.
const MAX_VALUE_LENGTH: usize = 1000;
const QUOTES: [&str; 3] = ["\"\"\"", "\"", "'"];

pub enum Value {
    Text(String),
    /// It is worked out where it is used.
    Formula(String),
}

pub type Variables = HashMap<String, Value>;

/// Each command, with the lines that `&` or triple quotes join to it.
pub fn commands(text: &str) -> impl Iterator<Item = &str> {
    let (mut lines, mut end) = (text.split_inclusive('\n'), 0);
    std::iter::from_fn(move || {
        let (start, mut is_quoted) = (end, false);
        for line in lines.by_ref() {
            end += line.len();
            is_quoted ^= line.matches(QUOTES[0]).count() % 2 == 1;
            if !is_quoted && !line.trim_end().ends_with('&') {
                break;
            }
        }
        (start < end).then(|| text[start..end].trim())
    })
}

/// Without the comment, and with the variables outside quotes replaced.
pub fn words(command: &str, variables: &Variables) -> Vec<String> {
    let joined: String =
        command.lines().map(|line| line.trim_end().trim_end_matches('&')).collect();
    let (mut rest, mut words, mut word) = (joined.as_str(), Vec::new(), String::new());
    while let Some(first) = rest.chars().next().filter(|&first| first != '#') {
        if let Some(quote) = QUOTES.into_iter().find(|quote| rest.starts_with(quote)) {
            let after = &rest[quote.len()..];
            let quoted;
            (quoted, rest) = after.split_once(quote).unwrap_or((after, ""));
            word.push_str(quoted);
            continue;
        }
        let text;
        (text, rest) = match first {
            '$' => expand(&rest[1..], variables),
            _ => (first.to_string(), &rest[first.len_utf8()..]),
        };
        for character in text.chars() {
            match character.is_whitespace() {
                true => words.push(std::mem::take(&mut word)),
                false => word.push(character),
            }
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

/// The value of what follows a `$`, and the text after that.
fn expand<'a>(text: &'a str, variables: &Variables) -> (String, &'a str) {
    let source = |name: &str| match variables.get(name)? {
        Value::Text(text) | Value::Formula(text) => Some(text.as_str()),
    };
    let worked_out = |text| Some(formula::evaluate(text, &source)?.to_string());
    let named = |name| match variables.get(name)? {
        Value::Text(text) => Some(text.clone()),
        Value::Formula(text) => worked_out(text),
    };
    let (value, rest) = match text.chars().next() {
        Some('{') => {
            text[1..].split_once('}').map_or((None, ""), |(name, rest)| (named(name), rest))
        }
        Some('(') => {
            let mut depth = 0;
            let end = text.find(|c| {
                depth += i32::from(c == '(') - i32::from(c == ')');
                depth == 0
            });
            end.map_or((None, ""), |end| (worked_out(&text[..=end]), &text[end + 1..]))
        }
        Some(letter) => (named(&text[..letter.len_utf8()]), &text[letter.len_utf8()..]),
        None => (None, ""),
    };
    (value.filter(|it| it.len() <= MAX_VALUE_LENGTH).unwrap_or_else(|| UNKNOWN.to_owned()), rest)
}
