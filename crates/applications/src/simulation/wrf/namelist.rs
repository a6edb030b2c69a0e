//! The values of one group of a Fortran namelist.

use std::collections::HashMap;
use std::sync::LazyLock;

use rankplan_model::source::Text;
use regex_lite::Regex;

/// Items past this are dropped. A list has one for each domain.
pub const MAX_ITEMS: usize = 64;

/// A comment, a name with its first index, a separator, or a value.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?<name>[A-Za-z]\w*)\s*(?:\(\s*(?<index>\d*)[\d\s:,]*\))?\s*=";
    Regex::new(&format!(r#"![^\n]*|{name}|[,/]|'[^']*'?|"[^"]*"?|[^\s,/!'"]+"#))
        .expect("it is valid")
});

/// By name in lower case, and index from 0.
#[derive(Default)]
pub struct Group(HashMap<(String, usize), Text>);

impl Group {
    /// The first of this name. Nothing if there is none, or it has no end.
    pub fn find(text: &Text, name: &str) -> Option<Self> {
        let mut rest = text.shown();
        let body = loop {
            let first = rest.trim_start().strip_prefix(['&', '$']).unwrap_or_default();
            let end = first.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            match first.split_at(end.unwrap_or(first.len())) {
                (own, body) if own.eq_ignore_ascii_case(name) => break body,
                _ => rest = rest.trim_start().split_once('\n')?.1,
            }
        };
        let (mut group, mut key, mut has_value) = (Self::default(), (String::new(), 0), false);
        for token in TOKEN.captures_iter(body) {
            match (token.name("name"), token.get(0)?.as_str()) {
                (Some(name), _) => {
                    let index = token.name("index").and_then(|it| it.as_str().parse::<u16>().ok());
                    key =
                        (name.as_str().to_lowercase(), index.unwrap_or(1).saturating_sub(1).into());
                    has_value = false;
                }
                (_, "/" | "&end" | "&END" | "$end" | "$END") => return Some(group),
                // With no value before it, a comma leaves an item as it is.
                (_, ",") => key.1 += usize::from(!std::mem::take(&mut has_value)),
                (_, comment) if comment.starts_with('!') => {}
                (_, value) => {
                    let repeated = value
                        .split_once('*')
                        .and_then(|(n, it)| Some((n.parse::<u16>().ok()?, it)));
                    let (times, value) = repeated.unwrap_or((1, value));
                    let indexes = key.1..MAX_ITEMS.min(key.1 + usize::from(times));
                    for index in indexes.filter(|_| !value.is_empty()) {
                        group.0.insert((key.0.clone(), index), text.piece(value));
                    }
                    (key.1, has_value) = (key.1 + usize::from(times), true);
                }
            }
        }
        None
    }

    pub fn get(&self, name: &str, index: usize) -> Option<&Text> {
        self.0.get(&(name.to_owned(), index))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
