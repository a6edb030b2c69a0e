//! The fields of a line such as `rank 0=node1 slot=0-2`.

use itertools::Itertools;

use crate::open_mpi::list_file::{between, words};

/// Each text is a piece of the line.
pub struct RankLine<'a> {
    pub rank: u32,
    pub host: &'a str,
    /// All after `slot=`, with any spaces.
    pub slots: Option<&'a str>,
    /// mpirun knows `rank` and `slot` only so.
    pub is_lower_case: bool,
}

impl<'a> RankLine<'a> {
    /// `content` is a line without its comment.
    pub fn parse(content: &'a str) -> Option<Self> {
        let mut words = words(content);
        let (keyword, rank, "=", host) = words.next_tuple()? else { return None };
        let is_slot = |key: &str| ["slot", "slots"].iter().any(|it| it.eq_ignore_ascii_case(key));
        let (key, slots) = match words.next_tuple() {
            Some((key, "=", first)) if is_slot(key) => {
                (key, Some(between(content, first, words.last().unwrap_or(first))))
            }
            _ => ("", None),
        };
        let is_lower_case = !keyword.bytes().chain(key.bytes()).any(|it| it.is_ascii_uppercase());
        let rank = rank.parse().ok().filter(|_| keyword.eq_ignore_ascii_case("rank"))?;
        Some(Self { rank, host, slots, is_lower_case })
    }
}
