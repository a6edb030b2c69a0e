//! Names that users type, and counts in sentences.

use std::fmt::Display;

use itertools::Itertools;

/// A name that is none of those on offer.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown {what} `{name}`; {hint}")]
pub struct UnknownName {
    what: &'static str,
    name: String,
    hint: String,
}

/// Finds `name` among `choices` in any letter case, or suggests what was meant.
pub fn pick<'a, T>(
    what: &'static str,
    name: &str,
    choices: impl IntoIterator<Item = (&'a str, T)>,
) -> Result<T, UnknownName> {
    let mut known = Vec::new();
    for (choice, value) in choices {
        if choice.eq_ignore_ascii_case(name.trim()) {
            return Ok(value);
        }
        known.push(choice);
    }
    let hint = match closest(name, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("choose from {}", known.join(", ")),
    };
    Err(UnknownName { what, name: name.to_owned(), hint })
}

/// The choice that `name` is probably a misspelling of.
pub fn closest<'a>(name: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let scored = choices.into_iter().map(|choice| (strsim::jaro_winkler(&name, choice), choice));
    scored
        .filter(|(score, _)| *score > 0.8)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, near)| near)
}

/// `1 rank`, `2 ranks`.
pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    let plural = if number == "1" { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// `3` if all the numbers are 3, else their range, `2-4`.
pub fn span(numbers: impl IntoIterator<Item = impl Display + Ord + Clone>) -> String {
    match numbers.into_iter().minmax().into_option() {
        Some((least, most)) if least < most => format!("{least}-{most}"),
        Some((only, _)) => only.to_string(),
        None => "0".to_owned(),
    }
}

/// `a`, `a and b`, `a, b and c`; past `most` items, `a, b and 7 more`.
pub fn listed(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut shown = items.by_ref().take(most).map(|item| item.to_string()).collect_vec();
    match items.count() {
        0 => {}
        rest => shown.push(format!("{rest} more")),
    }
    match shown.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => shown.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelling_gets_a_suggestion_and_nonsense_gets_the_choices() {
        let fail =
            |name| pick("level", name, [("package", 0), ("numa", 1)]).unwrap_err().to_string();
        assert_eq!(fail("pakage"), "unknown level `pakage`; did you mean `package`?");
        assert_eq!(fail("zz"), "unknown level `zz`; choose from package, numa");
    }

    #[test]
    fn long_lists_are_cut() {
        assert_eq!(listed(1..=1, 3), "1");
        assert_eq!(listed(1..=3, 3), "1, 2 and 3");
        assert_eq!(listed(1..=9, 2), "1, 2 and 7 more");
    }
}
