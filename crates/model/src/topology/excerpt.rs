//! Pointing at a place in a description, in a message.

/// The start of `text`, safe to quote in a message of one line.
pub fn excerpt(text: &str) -> String {
    const MOST: usize = 80;
    let mut shown = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let start: String = shown.by_ref().take(MOST).collect();
    if shown.next().is_some() { start + "..." } else { start }
}

/// The line, counted from 1, that holds a byte.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}
