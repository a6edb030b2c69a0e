//! Turns a change to a command's words into edits of the script that they came from.

use itertools::Itertools;

use super::edit::Edit;
use super::span::Span;
use super::text::Stretch;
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
    let fates = fates(old, new);
    let each =
        (0..old.len()).map(|position| OldWord { words: old, position }.edits(&fates[position]));
    each.collect::<Option<Vec<_>>>().unwrap_or_default().concat()
}

/// One word of a command, among its neighbours.
#[derive(Clone, Copy)]
struct OldWord<'a> {
    words: &'a [Word],
    position: usize,
}

impl OldWord<'_> {
    fn edits(self, fate: &Fate) -> Option<Vec<Edit>> {
        let mut edits = Vec::new();
        if !fate.inserted_before.is_empty() {
            let (span, text) = self.write(&fate.inserted_before, self.starts_written_word())?;
            edits.push(Edit::new(span.start(), text + " "));
        }
        let is_whole = self.starts_written_word() && self.ends_written_word();
        match fate.replaced_by.as_deref() {
            None => {}
            Some([]) => edits.push(Edit::new(self.with_gap(self.write(&[], is_whole)?.0), "")),
            Some(new) => {
                let part = new.iter().exactly_one().ok().and_then(|new| self.inside(new, is_whole));
                let whole = || self.write(new, is_whole).map(|(span, text)| Edit::new(span, text));
                edits.push(part.or_else(whole)?);
            }
        }
        if !fate.inserted_after.is_empty() {
            let (span, text) = self.write(&fate.inserted_after, self.ends_written_word())?;
            edits.push(Edit::new(span.end(), format!(" {text}")));
        }
        Some(edits)
    }

    fn word(&self) -> &Word {
        &self.words[self.position]
    }

    fn previous(&self) -> Option<&Word> {
        self.words[..self.position].last()
    }

    fn next(&self) -> Option<&Word> {
        self.words.get(self.position + 1)
    }

    fn starts_written_word(self) -> bool {
        self.is_written_apart_from(self.previous())
    }

    fn ends_written_word(self) -> bool {
        self.is_written_apart_from(self.next())
    }

    fn is_written_apart_from(self, other: Option<&Word>) -> bool {
        self.word().written.is_some() && other.is_none_or(|it| it.written != self.word().written)
    }

    /// Where this word stands, and how `new` is spelt there: on the command, or else in the text
    /// that a variable or `eval` has it from. The quotes around that text are not known.
    fn write(self, new: &[&Word], on_command: bool) -> Option<(Span, String)> {
        if on_command {
            let words: Option<Vec<_>> = new.iter().map(|word| self.spelling(word)).collect();
            return Some((self.word().written.clone()?, words?.join(" ")));
        }
        let own = self.word().literal()?;
        let is_beside = |other: &Word| {
            let both = other.literal().filter(|it| it.shares_source(&own)).map(|it| it.join(&own));
            let words = both.iter().flat_map(|both| both.text().split_whitespace());
            words
                .filter(|&word| word != "\\")
                .sorted()
                .eq([own.text(), other.shown()].into_iter().sorted())
        };
        // Only text that has several words can take another.
        let has_room = self.previous().into_iter().chain(self.next()).any(is_beside);
        let is_plain = |word: &&Word| word.known().is_ok_and(is_plain);
        (has_room && new.iter().all(is_plain)).then(|| (own.clone(), new.iter().join(" ")))
    }

    /// How to write a new word here so that the shell gives its value. An expansion stays one, since
    /// its value may be a stand-in, or another at the next turn of a loop.
    fn spelling(self, new: &Word) -> Option<String> {
        let is_near = |span: &Span| self.word().written.iter().any(|own| own.shares_source(span));
        let gives = |span: &Span, text: &str| {
            let stretches = self.words.iter().flat_map(|word| word.stretches());
            stretches.filter(|it| it.expansion == Some(span)).map(|it| it.text).eq([text])
                || span.text().replace(char::is_whitespace, "_") == text
        };
        let (mut spelt, mut plain) = (String::new(), String::new());
        for Stretch { text, is_known, literal, expansion } in new.stretches() {
            match expansion {
                Some(span) if is_near(span) && gives(span, text) => {
                    spelt.extend((!plain.is_empty()).then(|| quote(&plain)));
                    spelt.extend(["\"", span.text(), "\""]);
                    plain.clear();
                }
                Some(_) if literal.is_none() => return None,
                // The file has bytes there that are not UTF-8.
                _ if !is_known || text.contains(char::REPLACEMENT_CHARACTER) => return None,
                _ => plain += text,
            }
        }
        spelt.extend((!plain.is_empty() || spelt.is_empty()).then(|| quote(&plain)));
        Some(spelt)
    }

    /// Changes only the part in which `new` differs, so that the rest keeps its variables.
    fn inside(self, new: &Word, is_whole: bool) -> Option<Edit> {
        let (old_text, new_text) = (self.word().shown(), new.shown());
        fn tokens(text: &str) -> impl DoubleEndedIterator<Item = &str> {
            text.split_inclusive(['=', ':', ',']).flat_map(|token| {
                let name = token.trim_end_matches(['=', ':', ',']);
                [name, &token[name.len()..]]
            })
        }
        let common = |pairs: &mut dyn Iterator<Item = (&str, &str)>| -> usize {
            pairs.take_while(|(a, b)| a == b).map(|(token, _)| token.len()).sum()
        };
        let start = common(&mut tokens(old_text).zip(tokens(new_text)));
        let (old_rest, new_rest) = (&old_text[start..], &new_text[start..]);
        let end = common(&mut tokens(old_rest).rev().zip(tokens(new_rest).rev()));
        let removed = self.word().slice(start..old_text.len() - end);
        let added = new.slice(start..new_text.len() - end);
        // A count in a variable of its own may have other uses, so the variable keeps its value.
        let is_count = removed.shown().starts_with(|c: char| c.is_ascii_digit());
        let is_own = !is_whole
            || !is_count
            || removed.stretches().all(|stretch| stretch.expansion.is_none());
        let text = added.known().ok().filter(|text| is_own && is_plain(text))?;
        Some(Edit::new(removed.literal()?, text))
    }

    /// With the blanks before it, or for the first word of a line those after it.
    fn with_gap(self, span: Span) -> Span {
        let (whole, range) = (span.source().whole(), span.range());
        let before = whole.text()[..range.start].trim_end_matches([' ', '\t']);
        let after = whole.text()[range.end..].trim_start_matches([' ', '\t']);
        let follows_a_word =
            self.position > 0 && before.len() < range.start && !before.ends_with('\n');
        whole.slice(match follows_a_word {
            true => before.len()..range.end,
            false => range.start..whole.text().len() - after.len(),
        })
    }
}

/// Whether it means the same inside any quotes and outside them.
fn is_plain(text: &str) -> bool {
    quote(text) == text
}

fn fates<'a>(old: &[Word], new: &'a [Word]) -> Vec<Fate<'a>> {
    let mut fates = vec![Fate::default(); old.len()];
    let ends = [(old.len(), new.len())];
    let (mut next_old, mut next_new) = (0, 0);
    for (kept_old, kept_new) in kept_words(old, new).into_iter().chain(ends) {
        let mut added = new[next_new..kept_new].iter();
        if let Some((last, others)) = fates[next_old..kept_old].split_last_mut() {
            for fate in others {
                fate.replaced_by = Some(added.next().into_iter().collect());
            }
            last.replaced_by = Some(added.by_ref().collect());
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
