//! Turns a change to a command's words into edits of the script that they came from.

use itertools::Itertools;

use super::edit::Edit;
use super::span::Span;
use super::word::Word;
use crate::quoting::quote;

/// Past this many pairs of words, a changed stretch is replaced whole.
const MAX_COMPARISONS: usize = 1 << 16;

/// What becomes of one of the old words.
#[derive(Clone, Default)]
struct Fate<'a> {
    inserted_before: Vec<&'a Word>,
    /// Nothing if it stays.
    replaced_by: Option<Vec<&'a Word>>,
    inserted_after: Vec<&'a Word>,
}

/// The edits after which the command `old` has the words `new`. Words that stay are left as they
/// are written. Empty if a word that changes is written nowhere.
pub fn rewrite(old: &[Word], new: &[Word]) -> Vec<Edit> {
    let fates = old.iter().zip(fates(old, new)).collect_vec();
    let mut edits = Vec::new();
    let mut previous = None;
    for group in fates.chunk_by(|a, b| a.0.written.is_some() && a.0.written == b.0.written) {
        match edits_of(group, previous) {
            Some(own) => edits.extend(own),
            None => return Vec::new(),
        }
        previous = group[0].0.written.as_ref();
    }
    edits
}

/// `group` has all the words that one written word became.
fn edits_of(group: &[(&Word, Fate)], previous: Option<&Span>) -> Option<Vec<Edit>> {
    let mut edits = Vec::new();
    for (position, (word, fate)) in group.iter().enumerate() {
        // Inside `$OPTIONS`, a word is changed where the variable gets its value.
        let own = || if group.len() == 1 { word.written.clone() } else { word.literal() };
        let spelt = |words: &[&Word], is_outside: bool| {
            let is_plain = |word: &&Word| word.known().is_ok_and(|text| quote(text) == text);
            match is_outside || group.len() == 1 {
                true => {
                    words.iter().map(|word| spelling(word, group[0].0)).collect::<Option<Vec<_>>>()
                }
                false => words
                    .iter()
                    .all(is_plain)
                    .then(|| words.iter().map(|word| word.to_string()).collect()),
            }
            .map(|words| words.join(" "))
        };
        if !fate.inserted_before.is_empty() {
            let span = if position == 0 { word.written.clone() } else { own() };
            edits
                .push(Edit::new(span?.start(), spelt(&fate.inserted_before, position == 0)? + " "));
        }
        match fate.replaced_by.as_deref() {
            None => {}
            Some([]) => edits.push(Edit::new(with_gap(own()?, previous), "")),
            Some(words) => edits.push(Edit::new(own()?, spelt(words, false)?)),
        }
        if !fate.inserted_after.is_empty() {
            let text = format!(" {}", spelt(&fate.inserted_after, true)?);
            edits.push(Edit::new(word.written.as_ref()?.end(), text));
        }
    }
    Some(edits)
}

/// With the blanks before it, or for a first word those after it.
fn with_gap(span: Span, previous: Option<&Span>) -> Span {
    let (line, range) = (span.source().whole(), span.range());
    let before = line.text()[..range.start].trim_end_matches([' ', '\t']).len();
    let after = line.text().len() - line.text()[range.end..].trim_start_matches([' ', '\t']).len();
    let follows_a_word = previous.is_some() && !line.text()[..before].ends_with('\n');
    line.slice(if follows_a_word && before < range.start {
        before..range.end
    } else {
        range.start..after
    })
}

/// How to write a new word so that the shell gives its value. What is unknown stays an expansion.
fn spelling(word: &Word, beside: &Word) -> Option<String> {
    if let Ok(text) = word.known() {
        return Some(quote(text).into());
    }
    let is_near = |span: &&Span| beside.written.as_ref().is_some_and(|own| own.shares_source(span));
    let stretches = word.stretches().map(|stretch| match stretch.is_known {
        true => Some(quote(stretch.text).into_owned()),
        false => stretch
            .expansion
            .filter(is_near)
            .filter(|span| span.text().replace(char::is_whitespace, "_") == stretch.text)
            .map(|span| format!("\"{}\"", span.text())),
    });
    stretches.collect()
}

fn fates<'a>(old: &[Word], new: &'a [Word]) -> Vec<Fate<'a>> {
    let mut fates = vec![Fate::default(); old.len()];
    let ends = [(old.len(), new.len())];
    let (mut next_old, mut next_new) = (0, 0);
    for (kept_old, kept_new) in kept_words(old, new).into_iter().chain(ends) {
        let mut added = new[next_new..kept_new].iter();
        for position in next_old..kept_old {
            let count = if position + 1 == kept_old { usize::MAX } else { 1 };
            fates[position].replaced_by = Some(added.by_ref().take(count).collect());
        }
        match fates.get_mut(kept_old) {
            Some(kept) => kept.inserted_before.extend(added),
            None => fates
                .last_mut()
                .into_iter()
                .for_each(|last| last.inserted_after.extend(added.by_ref())),
        }
        (next_old, next_new) = (kept_old + 1, kept_new + 1);
    }
    fates
}

/// The positions in both lists of their longest common subsequence.
fn kept_words(old: &[Word], new: &[Word]) -> Vec<(usize, usize)> {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tails = old[start..].iter().rev().zip(new[start..].iter().rev());
    let end = tails.take_while(|(a, b)| a == b).count();
    let (old_end, new_end) = (old.len() - end, new.len() - end);

    let mut kept = (0..start).map(|position| (position, position)).collect_vec();
    let (old, new) = (&old[start..old_end], &new[start..new_end]);
    if old.len().saturating_mul(new.len()) <= MAX_COMPARISONS {
        let mut common = vec![vec![0; new.len() + 1]; old.len() + 1];
        for (i, j) in (0..old.len()).rev().cartesian_product((0..new.len()).rev()) {
            common[i][j] = match old[i] == new[j] {
                true => common[i + 1][j + 1] + 1,
                false => common[i + 1][j].max(common[i][j + 1]),
            };
        }
        let (mut i, mut j) = (0, 0);
        while i < old.len() && j < new.len() {
            if old[i] == new[j] {
                kept.push((start + i, start + j));
                (i, j) = (i + 1, j + 1);
            } else if common[i + 1][j] >= common[i][j + 1] {
                i += 1;
            } else {
                j += 1;
            }
        }
    }
    kept.extend((old_end..).zip(new_end..).take(end));
    kept
}
