//! The values of one launch that its findings must not quote.
//!
//! Launchers part a word into fields, and a model quotes words and fields. So those are replaced
//! whole. To tell a quotation from prose that has the same letters, the model is asked again with
//! the values disguised: what it says both times holds none of them.

use std::cmp::Reverse;
use std::collections::HashSet;

use itertools::Itertools;
use rankplan_model::finding::Finding;
use rankplan_model::quoting;

/// For text that the script has no spelling of.
pub const HIDDEN: &str = "…";
/// Each is searched for in every text. With more, texts that may quote one are hidden whole.
const MAX_VALUES: usize = 4000;

#[derive(Default)]
pub struct Secrets {
    /// Each with what to show in its place.
    values: Vec<(String, String)>,
    /// Of the private fields, in lower case.
    tokens: HashSet<String>,
    /// The private fields that are numbers.
    numbers: HashSet<String>,
    /// What the model says of the disguised line, and the tokens of that in lower case.
    retold: HashSet<String>,
    retold_tokens: HashSet<String>,
}

impl Secrets {
    pub fn add(&mut self, value: &str, shown: &str) {
        // Prose has counts of its own.
        if is_number(value) {
            return self.values.push((format!("`{value}`"), format!("`{shown}`")));
        }
        let forms = [quoting::quote(value).into_owned(), value.to_owned(), value.to_lowercase()];
        self.values.extend(forms.into_iter().dedup().map(|form| (form, shown.to_owned())));
    }

    pub fn add_field(&mut self, field: &str) {
        self.add(field, HIDDEN);
        self.tokens.extend(tokens(field).map(str::to_lowercase));
        self.numbers.extend(is_number(field).then(|| field.to_owned()));
    }

    /// Whether `text` has a private field, even a number.
    pub fn is_in(&self, text: &str) -> bool {
        tokens(text).any(|token| self.numbers.contains(token)) || self.hide(text) != text
    }

    /// `retell` gives the findings of the disguised line.
    pub fn complete(&mut self, retell: impl FnOnce() -> Vec<Finding>) {
        self.values.sort_by_key(|(value, _)| Reverse(value.len()));
        let mut findings = if self.values.is_empty() { Vec::new() } else { retell() };
        self.retold = findings.iter_mut().flat_map(prose).map(std::mem::take).collect();
        self.retold_tokens =
            self.retold.iter().flat_map(|text| tokens(text)).map(str::to_lowercase).collect();
    }

    pub fn hide(&self, text: &str) -> String {
        if self.retold.contains(text) {
            return text.to_owned();
        }
        if self.values.len() > MAX_VALUES {
            return HIDDEN.to_owned();
        }
        let (mut shown, mut rest) = (String::new(), text);
        let quoted = self.values.iter().filter(|(value, _)| text.contains(value)).collect_vec();
        while let Some(next) = rest.chars().next() {
            let is_whole = |value: &str| {
                let is_cut =
                    |after: &str| value.ends_with(is_in_token) && after.starts_with(is_in_token);
                rest.strip_prefix(value).is_some_and(|after| !is_cut(after))
            };
            let token = rest.split(|c| !is_in_token(c)).next().unwrap_or_default();
            let piece = &rest[..token.len().max(next.len_utf8())];
            let (taken, replacement) = match quoted.iter().find(|(value, _)| is_whole(value)) {
                Some((value, replacement)) => (value.len(), replacement.as_str()),
                None if self.is_quoted_part(token) => (token.len(), HIDDEN),
                None => (piece.len(), piece),
            };
            shown += replacement;
            rest = &rest[taken..];
        }
        shown
    }

    /// A model may take a field apart, and then does the same to its disguise.
    fn is_quoted_part(&self, token: &str) -> bool {
        let token = token.to_lowercase();
        !self.retold_tokens.contains(&token)
            && self.retold_tokens.contains(&disguised(&token))
            && self.tokens.iter().any(|own| own.contains(&token))
    }
}

/// Another field of the same form.
pub fn disguised(field: &str) -> String {
    let next = |c: char| match c {
        'z' => 'a',
        'Z' => 'A',
        '9' => '1',
        _ if c.is_ascii_alphanumeric() => (c as u8 + 1).into(),
        _ if "-_./".contains(c) && field.contains(|c: char| c.is_ascii_alphanumeric()) => c,
        _ => 'q',
    };
    field.chars().map(next).collect()
}

/// All of a finding's text but its edits.
pub fn prose(finding: &mut Finding) -> impl Iterator<Item = &mut String> {
    let summaries = finding.fixes.iter_mut().map(|fix| &mut fix.summary);
    summaries.chain(&mut finding.details).chain([&mut finding.message])
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_in_token(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_token(c)).filter(|token| !token.is_empty())
}
