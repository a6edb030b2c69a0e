//! Lists and names, cut to the room that they have.

use std::collections::HashMap;
use std::hash::Hash;

use itertools::Itertools;
use rankplan_model::cpuset::{Index, IndexSet, RankSet};

/// The length of a list in a picture.
const BRIEF: usize = 24;

/// Words on lines of at most `width` characters. A longer word breaks after its commas.
pub fn lines(words: impl Iterator<Item = String>, width: usize) -> String {
    let fill = |joint: &'static str| {
        move |line: String, word: String| {
            let is_broken = line.contains('\n');
            if !is_broken && line.len() + joint.len() + word.len() <= width {
                Ok(format!("{line}{joint}{word}"))
            } else {
                Err((line, word))
            }
        }
    };
    let broken =
        |word: String| word.split_inclusive(',').map(str::to_owned).coalesce(fill("")).join("\n");
    words.map(broken).coalesce(fill(" ")).join("\n")
}

/// A set as a Linux list, for a cell of a table.
pub fn wrapped(set: &impl ToString, width: usize) -> String {
    lines([set.to_string()].into_iter(), width)
}

/// A set in a few characters: `0-7`, `0,2,...,46`, or `0,3,4,9,... (17 in all)`.
pub fn brief<T: Index>(set: &IndexSet<T>) -> String {
    let list = set.to_string();
    if list.len() <= BRIEF {
        return list;
    }
    let numbers = || set.iter().map(T::number);
    let step = numbers().tuple_windows().map(|(a, b)| b - a).all_equal_value();
    if let (Ok(step), Some(first), Some(last)) = (step, set.first(), set.last()) {
        return format!("{},{},...,{}", first.number(), first.number() + step, last.number());
    }
    let start = list[..BRIEF / 2].rsplit_once(',').map_or("", |(start, _)| start);
    let start = if start.is_empty() { list.split(',').next().unwrap_or_default() } else { start };
    format!("{start},... ({} in all)", set.len())
}

/// `rank 3`, `ranks 0-7`.
pub fn ranks_named(ranks: &RankSet) -> String {
    format!("rank{} {}", if ranks.len() == 1 { "" } else { "s" }, brief(ranks))
}

/// Replaces what XML forbids and what a terminal would obey.
pub fn printable(text: &str) -> String {
    let is_barred = |c: char| {
        c.is_control() && !matches!(c, '\n' | '\t') || matches!(c, '\u{fffe}' | '\u{ffff}')
    };
    text.replace(is_barred, "\u{fffd}")
}

/// The same, with nothing that would start another line.
pub fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\u{2028}', '\u{2029}'], " ")
}

/// The items with each key, in the order in which the keys first occur.
pub fn grouped<T, K: Clone + Eq + Hash>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut positions = HashMap::new();
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for item in items {
        let position = *positions.entry(key(&item)).or_insert_with_key(|key| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[position].1.push(item);
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_shows_its_stride_or_says_that_it_is_cut() {
        assert_eq!(brief(&RankSet::from_iter([0, 2, 4])), "0,2,4");
        assert_eq!(brief(&RankSet::from_iter((1..48).step_by(2))), "1,3,...,47");
        assert_eq!(
            brief(&RankSet::from_iter((0..20).map(|n| n * n))),
            "0-1,4,9,16,... (20 in all)"
        );
    }

    #[test]
    fn a_long_list_breaks_after_commas_and_keeps_its_lines_to_itself() {
        let words = ["0", "1", "10,12,14,16", "2"].map(str::to_owned);
        assert_eq!(lines(words.into_iter(), 7), "0 1\n10,12,\n14,16\n2");
    }
}
