//! Words for a POSIX shell.

use std::borrow::Cow;

use itertools::Itertools;

/// What web pages and word processors make of hyphens.
pub const PASTED_DASHES: [char; 6] = ['‐', '‑', '‒', '–', '—', '−'];

/// Of the lines of a script.
const WIDTH: usize = 96;

/// `word` as the shell must be given it to take it as text.
pub fn quote(word: &str) -> Cow<'_, str> {
    // shlex also quotes `=` and `,`, which would make most launcher options hard to read.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+=,.:/@".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}

pub fn join(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().map(|word| quote(word.as_ref()).into_owned()).join(" ")
}

/// Joins words with spaces, and with `line_break` where a line would get too long.
pub fn wrap(words: impl IntoIterator<Item = String>, line_break: &str) -> String {
    let fits = |line: &str, word: &str| line.len() + word.len() + line_break.len() < WIDTH;
    let mut lines = words.into_iter().coalesce(|line, word| {
        if fits(&line, &word) { Ok(format!("{line} {word}")) } else { Err((line, word)) }
    });
    lines.join(line_break)
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(rankplan_testing::seeded(256))]
        #[test]
        fn any_words_split_back_into_themselves(words in proptest::collection::vec("[ -~\n\té]{0,8}", 0..5)) {
            assert_eq!(shlex::split(&join(&words)), Some(words));
        }
    }
}
