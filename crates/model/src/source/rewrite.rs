//! Turns a change to a command's words into edits of the script that they came from.

use itertools::Itertools;

use super::edit::Edit;
use super::fates::{Fate, fates};
use super::span::Span;
use super::text::{Stretch, Text};
use super::word::Word;
use crate::quoting::quote;

/// The edits after which the command `old` has the words `new`. Words that stay are left as they
/// are written. Empty if a word that changes is written nowhere.
pub fn rewrite(old: &[Word], new: &[Word]) -> Vec<Edit> {
    let fates = fates(old, new);
    let each =
        (0..old.len()).map(|position| OldWord { words: old, position }.edits(&fates[position]));
    let edits = each.collect::<Option<Vec<_>>>().unwrap_or_default().concat();
    let is_gap =
        |a: &Edit, b: &Edit| a.text.is_empty() && b.text.is_empty() && a.span.touches(&b.span);
    let merged = edits.into_iter().coalesce(|a, b| match is_gap(&a, &b) {
        true => Ok(Edit::new(a.span.join(&b.span), "")),
        false => Err((a, b)),
    });
    merged.map(without_empty_line).collect()
}

/// A deletion at the start of a continued line takes the blanks after it, or the line if that is all.
fn without_empty_line(edit: Edit) -> Edit {
    let (whole, range) = (edit.span.source().whole(), edit.span.range());
    let before = whole.text()[..range.start].trim_end_matches([' ', '\t']);
    let after = whole.text()[range.end..].trim_start_matches([' ', '\t']);
    if !edit.text.is_empty() || !before.ends_with('\n') {
        return edit;
    }
    let next_line = ["\\\n", "\\\r\n"].iter().find_map(|end| after.strip_prefix(end));
    let (start, rest) = next_line.map_or((range.start, after), |next| (before.len(), next));
    Edit::new(whole.slice(start..whole.text().len() - rest.len()), "")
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
            edits.push(match self.end_of_line_before(&span) {
                Some(end) => Edit::new(end, format!(" {text}")),
                None => Edit::new(span.start(), text + " "),
            });
        }
        let is_whole = self.starts_written_word() && self.ends_written_word();
        match fate.replaced_by.as_deref() {
            None => {}
            Some([]) => edits.push(Edit::new(self.with_gap(self.write(&[], is_whole)?.0), "")),
            Some(new @ [first, more @ ..]) => {
                let whole = || self.write(new, is_whole).map(|it| vec![Edit::new(it.0, it.1)]);
                let part =
                    self.inside(first, is_whole).or_else(|| self.lengthened(first, is_whole));
                let in_parts = part.zip(self.followed_by(more));
                edits.extend(
                    in_parts.map(|(part, more)| [vec![part], more].concat()).or_else(whole)?,
                );
            }
        }
        Some([edits, self.followed_by(&fate.inserted_after)?].concat())
    }

    fn followed_by(self, new: &[&Word]) -> Option<Vec<Edit>> {
        if new.is_empty() {
            return Some(Vec::new());
        }
        let (span, text) = self.write(new, self.ends_written_word())?;
        Some(vec![Edit::new(span.end(), format!(" {text}"))])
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

    /// Where the word before ends, if `own` starts a continued line.
    fn end_of_line_before(self, own: &Span) -> Option<Span> {
        let previous = self.previous()?;
        let end =
            if self.starts_written_word() { previous.written.clone() } else { previous.literal() }?
                .end();
        let is_continued = end.shares_source(own) && end.join(&own.start()).text().trim() == "\\";
        is_continued.then_some(end)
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
        let (text, range) = (own.source().text(), own.range());
        let ends_quotes =
            text[..range.start].ends_with(' ') && text[range.end..].starts_with(['"', '\'']);
        let has_room = ends_quotes || self.previous().into_iter().chain(self.next()).any(is_beside);
        (has_room && new.iter().all(|word| plain(word).is_some()))
            .then(|| (own.clone(), new.iter().join(" ")))
    }

    /// How to write a new word here so that the shell gives its value. An expansion stays one, since
    /// its value may be a stand-in, or another at the next turn of a loop.
    fn spelling(self, new: &Text) -> Option<String> {
        let is_near = |span: &Span| self.word().written.iter().any(|own| own.shares_source(span));
        let gives = |span: &Span, text: &str| {
            let stretches = self.words.iter().flat_map(|word| word.stretches());
            stretches.filter(|it| it.expansion == Some(span)).map(|it| it.text).eq([text])
                || span.text().replace(char::is_whitespace, "_") == text
        };
        let (mut spelt, mut plain) = (String::new(), String::new());
        for Stretch { text, is_known, literal, expansion, is_proposed } in new.stretches() {
            match expansion {
                Some(span) if is_proposed => {
                    spelt.extend((!plain.is_empty()).then(|| quote(&plain)));
                    spelt += span.text();
                    plain.clear();
                }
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
        let span = removed.literal().filter(|_| is_own && !added.is_empty())?;
        let is_unquoted =
            |written: &Span| written.contains(&span) && !written.text().contains(['\'', '"']);
        let text = match plain(&added) {
            Some(text) => text.to_owned(),
            None => {
                self.spelling(&added).filter(|_| self.word().written.iter().any(is_unquoted))?
            }
        };
        Some(Edit::new(span, text))
    }

    /// Appends what `new` has more, as in `socket:pe=4`.
    fn lengthened(self, new: &Word, is_whole: bool) -> Option<Edit> {
        let (word, added) = (self.word(), new.strip_prefix(self.word().known().ok()?)?);
        added.known_start().starts_with([':', ',']).then_some(())?;
        // `$MAPPING:pe=4` reads well, and `$OPTIONS:pe=4` does not.
        let is_option_in_variable =
            word.shown().starts_with('-') && word.stretches().next()?.expansion.is_some();
        Some(match is_whole && !is_option_in_variable {
            true => Edit::new(word.written.as_ref()?.end(), self.spelling(&added)?),
            false => Edit::new(word.stretches().last()?.literal?.end(), plain(&added)?),
        })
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

/// Nothing unless it means the same inside any quotes and outside them.
fn plain(text: &Text) -> Option<&str> {
    let is_literal = !text.stretches().any(|stretch| stretch.is_proposed);
    text.known().ok().filter(|&text| is_literal && quote(text) == text)
}
