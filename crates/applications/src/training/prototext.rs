//! As much of Protocol Buffers' text format as it takes to find a field without the schema.

use rankplan_model::source::Text;

/// The names, numbers, strings and brackets. Separators and comments are left out.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| c.is_whitespace() || ":,;".contains(c);
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(is_separator);
        let length = match rest.chars().next()? {
            '#' => rest.find('\n'),
            '{' | '}' | '<' | '>' => Some(1),
            quote @ ('"' | '\'') => {
                let mut is_escaped = false;
                let closes = |c: char| {
                    let closes = c == quote && !is_escaped;
                    is_escaped = c == '\\' && !is_escaped;
                    closes
                };
                rest[1..].find(closes).map(|end| end + 2)
            }
            _ => rest.find(|c| is_separator(c) || "#{}<>\"'".contains(c)),
        };
        let token;
        (token, rest) = rest.split_at(length.unwrap_or(rest.len()));
        Some(token)
    })
    .filter(|token| !token.starts_with('#'))
}

/// A field of one of the outermost messages.
pub struct Field<'a> {
    pub message: &'a str,
    pub name: &'a str,
    pub value: Text,
}

/// Those that have one of `names`. Nothing if the text has no message, or its brackets do not match.
pub fn fields<'a>(text: &'a Text, names: &[&str]) -> Option<Vec<Field<'a>>> {
    let (mut fields, mut depth, mut message, mut previous) = (Vec::new(), 0_usize, None, "");
    for token in tokens(text.shown()) {
        match token {
            "{" | "<" => {
                message = if depth == 0 { Some(previous) } else { message };
                depth += 1;
            }
            "}" | ">" => depth = depth.checked_sub(1)?,
            _ if depth == 1 && names.contains(&previous) => {
                fields.push(Field { message: message?, name: previous, value: text.piece(token) });
            }
            _ => {}
        }
        previous = token;
    }
    (depth == 0 && message.is_some()).then_some(fields)
}
