//! The syntax of `OMP_PLACES` and `GOMP_CPU_AFFINITY`.

use itertools::Itertools;

use super::variable::{Unreadable, number, positive};
use crate::level::Level;

/// Lists that name more CPUs than this, with repeats, are not followed.
pub(super) const MAX_LISTED: usize = 1 << 14;

const ABSTRACT_NAMES: [(&str, Level); 5] = [
    ("threads", Level::Hwthread),
    ("cores", Level::Core),
    ("ll_caches", Level::L3),
    ("numa_domains", Level::Numa),
    ("sockets", Level::Package),
];
/// Only some runtimes know these.
const OTHER_NAMES: &str = "cores: core die l1_cache l2_cache l3_cache ll_cache module numa_domain \
    package socket thread tile";

#[derive(Clone, Debug)]
pub(super) enum Places {
    /// The first so many objects of a level.
    Abstract(Level, usize),
    Listed(Vec<Interval<Vec<Interval<i64>>>>),
}

/// `first:length:stride`, of CPUs or of places.
#[derive(Clone, Debug)]
pub(super) struct Interval<T> {
    pub is_excluded: bool,
    pub first: T,
    pub length: u32,
    pub stride: i64,
}

impl<T> Interval<T> {
    /// How far each member is from the first.
    pub fn shifts(&self) -> impl Iterator<Item = i64> + use<T> {
        let stride = self.stride;
        (0..i64::from(self.length)).map(move |index| index * stride)
    }

    fn parse(is_excluded: bool, first: T, rest: &str) -> Result<Self, Unreadable> {
        let (length, stride) = match rest.trim().split(':').collect_vec()[..] {
            [""] => (1, 1),
            ["", length] if !is_excluded => (positive(length)?, 1),
            ["", length, stride] if !is_excluded => (positive(length)?, number::<i32>(stride)?),
            _ => return Err(Unreadable::Invalid),
        };
        Ok(Self { is_excluded, first, length, stride: stride.into() })
    }
}

impl Interval<i64> {
    pub fn cpus(&self) -> impl Iterator<Item = i64> {
        self.shifts().map(|shift| self.first + shift)
    }
}

impl Places {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        if !text.starts_with(char::is_alphabetic) {
            return listed(text).map(Self::Listed);
        }
        let (name, count) = text.split_once('(').map_or((text, None), |(a, b)| (a, Some(b)));
        let Some(&(_, level)) = ABSTRACT_NAMES.iter().find(|(own, _)| *own == name.trim()) else {
            let is_other = OTHER_NAMES.split_whitespace().any(|other| name.starts_with(other));
            return Err(if is_other { Unreadable::NotModelled } else { Unreadable::Invalid });
        };
        let count = count.map(|it| positive(it.strip_suffix(')').ok_or(Unreadable::Invalid)?));
        Ok(Self::Abstract(level, count.transpose()?.map_or(usize::MAX, |count| count as usize)))
    }
}

fn listed(text: &str) -> Result<Vec<Interval<Vec<Interval<i64>>>>, Unreadable> {
    let mut is_in_braces = false;
    let items = text.split(|c| {
        is_in_braces = c == '{' || is_in_braces && c != '}';
        c == ',' && !is_in_braces
    });
    let places: Vec<_> = items.map(place).try_collect()?;
    let size = |place: &Interval<Vec<Interval<i64>>>| {
        let cpus: u128 = place.first.iter().map(|cpus| u128::from(cpus.length)).sum();
        cpus * u128::from(place.length)
    };
    let fits = places.iter().map(size).sum::<u128>() <= MAX_LISTED as u128;
    fits.then_some(places).ok_or(Unreadable::NotModelled)
}

fn place(text: &str) -> Result<Interval<Vec<Interval<i64>>>, Unreadable> {
    let (is_excluded, text) = without_mark(text);
    let (members, rest) = match text.strip_prefix('{') {
        Some(inside) => inside.split_once('}').ok_or(Unreadable::Invalid)?,
        None => before_colon(text),
    };
    let members = members.split(',').map(|member| {
        let (is_excluded, member) = without_mark(member);
        let (first, rest) = before_colon(member);
        Interval::parse(is_excluded, number::<u32>(first)?.into(), rest)
    });
    Interval::parse(is_excluded, members.try_collect()?, rest)
}

fn without_mark(text: &str) -> (bool, &str) {
    text.trim().strip_prefix('!').map_or((false, text.trim()), |rest| (true, rest.trim()))
}

fn before_colon(text: &str) -> (&str, &str) {
    text.split_at(text.find(':').unwrap_or(text.len()))
}

/// Such as `0 2-6:2,9`, in its own order.
pub(super) fn cpu_list(text: &str) -> Result<Vec<u32>, Unreadable> {
    let mut cpus = Vec::new();
    for item in text.split([',', ' ', '\t']).filter(|item| !item.is_empty()) {
        let (range, stride) = item.split_once(':').unwrap_or((item, "1"));
        let (low, high) = range.split_once('-').unwrap_or((range, range));
        let (low, high) = (number::<u16>(low)?, number::<u16>(high)?);
        if high < low {
            return Err(Unreadable::Invalid);
        }
        cpus.extend((low..=high).step_by(positive(stride)? as usize).map(u32::from));
        if cpus.len() > MAX_LISTED {
            return Err(Unreadable::NotModelled);
        }
    }
    if cpus.is_empty() { Err(Unreadable::Invalid) } else { Ok(cpus) }
}
