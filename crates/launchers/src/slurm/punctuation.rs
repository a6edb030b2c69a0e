//! Guesses at the quotes, spaces and signs that a directive was meant to have.

use itertools::Itertools;
use rankplan_model::finding::Safety;
use rankplan_model::source::{Edit, Span, Text};

use super::directives;
use super::error::{OptionError, Reason, ScriptError};
use super::options::{self, Spec, Takes, Tool};
use super::release::Release;
use crate::typos;

/// Options whose values are prose, which may have spaces.
const LABELS: [&str; 2] = ["comment", "job-name"];
/// Only the user knows what belongs there.
const NAMES: [&str; 5] = ["account", "mail-user", "partition", "qos", "reservation"];

type Guess = (Safety, String, Vec<Edit>);

/// Likeliest first.
pub fn guesses(reason: &Reason, blamed: &Span, release: Release) -> Vec<Guess> {
    let body = directives::body(&blamed.lines());
    let words = body.and_then(|body| directives::words(&body, release).ok()).unwrap_or_default();
    let words = words.into_iter().filter_map(|word| word.written).collect_vec();
    let all = match reason {
        Reason::Script(ScriptError::OpenQuote(quote)) => {
            let swallows_option = blamed.join(&blamed.lines().end()).text().contains(" -");
            let summary = "close the quote at the end of the line".into();
            vec![(safe_if(!swallows_option), summary, vec![Edit::new(blamed.end(), *quote)])]
        }
        Reason::Script(ScriptError::StrayWord(word)) => {
            let specs = options::of(Tool::Sbatch, release);
            [closed_up(&words), closed_list(&words)]
                .into_iter()
                .chain(stray(word, blamed, &words, &specs))
                .collect()
        }
        Reason::Option(OptionError::Invalid { .. }) => vec![closed_up(&words), closed_list(&words)],
        _ => Vec::new(),
    };
    all.into_iter().filter(|(.., edits)| !edits.is_empty()).collect()
}

fn safe_if(is_sure: bool) -> Safety {
    if is_sure { Safety::Safe } else { Safety::Unsafe }
}

fn closed_up(words: &[Span]) -> Guess {
    let edits = joined(words, |left, right| left.ends_with('=') || right.starts_with('='));
    (Safety::Safe, "leave no space around `=`".to_owned(), edits)
}

/// As in `--mail-type=BEGIN, END`.
fn closed_list(words: &[Span]) -> Guess {
    let edits = joined(words, |left, right| left.ends_with(',') && !right.starts_with('-'));
    (Safety::Safe, "leave no space after a comma".to_owned(), edits)
}

fn joined(words: &[Span], belong_together: fn(&str, &str) -> bool) -> Vec<Edit> {
    let pairs = words.iter().tuple_windows();
    let pairs = pairs.filter(|(left, right)| belong_together(left.text(), right.text()));
    pairs.map(|(left, right)| Edit::new(left.end().join(&right.start()), "")).collect()
}

/// For the first of a line's `words` that is neither an option nor a value.
fn stray(word: &Text, blamed: &Span, words: &[Span], specs: &[Spec]) -> Option<Guess> {
    let (before, rest) = words.split_at(words.iter().position(|it| it == blamed)?);
    let named =
        |name: &str| specs.iter().find(|spec| spec.name == name.split('=').next().unwrap_or(name));
    let is_option = |word: &Span| word.text().starts_with('-');
    let option = before.iter().rfind(|word| is_option(word));
    let spec = option.and_then(|option| match option.text().strip_prefix("--") {
        Some(name) => named(name),
        None => specs.iter().find(|spec| spec.letter == option.text().chars().nth(1)),
    });
    let takes_it = spec.is_some_and(|it| it.takes == Takes::OptionalValue)
        && option == before.last()
        && option.is_some_and(|it| it.text().starts_with("--") && !it.text().contains('='));
    let is_label = spec.is_some_and(|spec| LABELS.contains(&spec.name));
    let is_unit = spec.is_some_and(|spec| spec.name.starts_with("mem"))
        && blamed.text().starts_with(char::is_alphabetic)
        && typos::mebibytes(&format!("1{}", blamed.text())).is_some();
    let has_value = word.known_start().contains('=');
    let prose = blamed.join(rest.iter().take_while(|word| !is_option(word)).last()?);
    if before.is_empty() || has_value || !is_label && named(word.known_start()).is_some() {
        let summary = format!("write `--{word:.60}`, with two hyphens");
        let edits = vec![Edit::new(blamed.start(), "--")];
        Some((safe_if(before.is_empty() || has_value), summary, edits))
    } else if takes_it {
        let edits = vec![Edit::new(option?.end().join(&blamed.start()), "=")];
        Some((Safety::Safe, format!("join `{word:.60}` to its option with `=`"), edits))
    } else if is_unit {
        let edits = vec![Edit::new(before.last()?.end().join(&blamed.start()), "")];
        Some((Safety::Safe, "leave no space before the unit".into(), edits))
    } else if is_label {
        let first = before.last()?;
        let name = match first.text().split_once('=') {
            _ if !is_option(first) => 0,
            Some((name, _)) => name.len() + 1,
            None => 2,
        };
        let value = first.slice(name..first.text().len()).join(&prose);
        let edits = vec![Edit::new(value.start(), "\""), Edit::new(value.end(), "\"")];
        let is_plain = !value.text().contains(['"', '\'', '\\']);
        is_plain.then(|| (Safety::Safe, "put the value in quotes".into(), edits))
    } else {
        let is_remark = !spec.is_some_and(|spec| NAMES.contains(&spec.name))
            && !rest.iter().any(is_option)
            // A lone word is rather a unit, or the rest of a list or a path.
            && (rest.len() > 1 || blamed.text().starts_with('('));
        let edits = vec![Edit::new(blamed.start(), "# ")];
        is_remark.then(|| (Safety::Unsafe, "make the rest of the line a comment".into(), edits))
    }
}
