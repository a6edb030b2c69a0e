//! Which of a command's words stay, when it is given others.

use itertools::Itertools;

use super::span::Place;
use super::word::Word;

/// Past this many pairs of words, a changed stretch is replaced whole.
const MAX_COMPARISONS: usize = 1 << 16;

/// What becomes of one of the old words.
#[derive(Clone, Default)]
pub struct Fate<'a> {
    pub inserted_before: Vec<&'a Word>,
    /// Nothing if it stays.
    pub replaced_by: Option<Vec<&'a Word>>,
    pub inserted_after: Vec<&'a Word>,
}

pub fn fates<'a>(old: &[Word], new: &'a [Word]) -> Vec<Fate<'a>> {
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

/// The positions in both lists of the words that they have in common. The very same word outweighs
/// any that only read alike, or `-N $NODES -n $TASKS` might become `-n $NODES -c $TASKS`.
fn kept_words(old: &[Word], new: &[Word]) -> Vec<(usize, usize)> {
    let [old, new] =
        [old, new].map(|words| words.iter().map(|word| (word, Place::from(word))).collect_vec());
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tails = old[start..].iter().rev().zip(new[start..].iter().rev());
    let end = tails.take_while(|(a, b)| a == b).count();
    let (old_end, new_end) = (old.len() - end, new.len() - end);

    let mut kept = (0..start).map(|position| (position, position)).collect_vec();
    let (old, new) = (&old[start..old_end], &new[start..new_end]);
    if old.len().saturating_mul(new.len()) <= MAX_COMPARISONS {
        let weight = |i: usize, j: usize| match old[i].0 == new[j].0 {
            true if old[i].1 == new[j].1 => old.len() + 1,
            is_alike => usize::from(is_alike),
        };
        let mut best = vec![vec![0; new.len() + 1]; old.len() + 1];
        for (i, j) in (0..old.len()).rev().cartesian_product((0..new.len()).rev()) {
            best[i][j] = best[i + 1][j].max(best[i][j + 1]).max(best[i + 1][j + 1] + weight(i, j));
        }
        let (mut i, mut j) = (0, 0);
        while i < old.len() && j < new.len() {
            if weight(i, j) > 0 && best[i][j] == best[i + 1][j + 1] + weight(i, j) {
                kept.push((start + i, start + j));
                (i, j) = (i + 1, j + 1);
            } else if best[i + 1][j] >= best[i][j + 1] {
                i += 1;
            } else {
                j += 1;
            }
        }
    }
    kept.extend((old_end..).zip(new_end..).take(end));
    kept
}
