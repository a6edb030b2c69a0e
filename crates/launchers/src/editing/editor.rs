//! A launch line whose options can be set and dropped. Each change gives a new line.

use std::rc::Rc;

use itertools::Itertools;
use rankplan_model::source::{Edit, Text, Word, rewrite};

use super::option::{LineOption, LineOptions, Purpose};
use crate::call::Call;

/// A launcher's own parser. Nothing if it cannot read the words up to their last program.
type Reader<'a> = Rc<dyn Fn(&[Word]) -> Option<LineOptions> + 'a>;

#[derive(Clone)]
pub struct LineEditor<'a> {
    original: &'a [Word],
    read: Reader<'a>,
    words: Vec<Word>,
    options: Rc<LineOptions>,
}

impl<'a> LineEditor<'a> {
    pub(crate) fn new(
        call: &Call<'a>,
        read: impl Fn(&[Word]) -> Option<LineOptions> + 'a,
    ) -> Option<Self> {
        let options = Rc::new(read(call.words)?);
        Some(Self {
            original: call.words,
            read: Rc::new(read),
            words: call.words.to_vec(),
            options,
        })
    }

    /// To try on the launcher's model.
    pub fn words(&self) -> &[Word] {
        &self.words
    }

    /// The position of the program. Nothing if the line has none, or several.
    pub fn only_program(&self) -> Option<usize> {
        let end = self.options.end;
        let start = end + usize::from(*self.words.get(end)? == "--");
        let program = &self.words[start..];
        (!program.is_empty() && program.iter().all(|word| *word != ":")).then_some(start)
    }

    /// Of all programs.
    pub fn options(&self) -> &[LineOption] {
        &self.options.all
    }

    /// The last option of that name.
    pub fn get(&self, name: &str) -> Option<&LineOption> {
        self.options().iter().rfind(|option| option.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&Text> {
        self.get(name)?.value.as_ref()
    }

    /// What makes the script's line this one. Nothing if a word that changes is written nowhere.
    pub fn edits(&self) -> Option<Vec<Edit>> {
        let edits = rewrite(self.original, &self.words);
        (!edits.is_empty() || self.original == self.words).then_some(edits)
    }

    /// The line with the options in `new`. One that it has keeps its spelling and its place, and its
    /// variable too if the value is the same. Nothing if the launcher has no such options.
    pub fn with(&self, new: &[Word]) -> Option<Self> {
        self.replacing(|_| false, new)
    }

    pub fn without(&self, is_dropped: impl Fn(&LineOption) -> bool) -> Option<Self> {
        self.replacing(is_dropped, &[])
    }

    /// [`Self::with`], where the options that `gives_way` and that `new` lacks are dropped. What is
    /// added takes the place of the first of them, or else follows the first program's options.
    pub fn replacing(&self, gives_way: impl Fn(&LineOption) -> bool, new: &[Word]) -> Option<Self> {
        let end = self.options.end;
        let longer = [&self.words[..end], new, &self.words[end..]].concat();
        let read = (self.read)(&longer).filter(|read| read.end == end + new.len())?;
        let is_new = |option: &&LineOption| (end..read.end).contains(&option.positions.start);
        let wanted = read.all.iter().filter(is_new).collect_vec();

        // What stands in the place of each word.
        let mut slots = self.words.iter().map(|word| vec![word.clone()]).collect_vec();
        let (mut is_added, mut gap) = (vec![true; new.len()], None);
        for old in self.options() {
            let is_same = |new: &&&LineOption| {
                new.name == old.name && (old.purpose != Purpose::Ranks || old.program == 0)
            };
            let slots = &mut slots[old.positions.clone()];
            if let Some(new) = wanted.iter().find(is_same) {
                is_added[new.positions.start - end..new.positions.end - end].fill(false);
                let revalued = self.revalued(old, new);
                let respelt = || longer[new.positions.clone()].to_vec();
                let words = revalued.unwrap_or_else(respelt);
                slots.fill(Vec::new());
                slots[0] = words;
            } else if gives_way(old) {
                slots.fill(Vec::new());
                slots[0].extend(old.shared_start.clone().map(Word::from));
                gap = gap.or((old.program == 0).then_some(old.positions.start));
            }
        }
        let added = new.iter().zip(is_added).filter(|it| it.1).map(|(word, _)| word.clone());
        slots[gap.unwrap_or(end - 1)].extend(added);

        let words = slots.concat();
        Some(Self { options: Rc::new((self.read)(&words)?), words, ..self.clone() })
    }

    /// The words of `old` with the value of `new`. Nothing if only one of them has a value.
    fn revalued(&self, old: &LineOption, new: &LineOption) -> Option<Vec<Word>> {
        let mut words = self.words[old.positions.clone()].to_vec();
        if old.value != new.value {
            let last = words.last_mut()?;
            let name = last.slice(0..last.len().checked_sub(old.value.as_ref()?.len())?);
            *last = Text::joined([&name, new.value.as_ref()?], "").into();
        }
        Some(words)
    }
}
