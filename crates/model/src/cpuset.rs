//! Sets of CPUs, slots and ranks, written as Linux lists such as `0-7,64-71`.

use std::marker::PhantomData;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::{fmt, iter};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use smallvec::SmallVec;

/// A hardware thread by its OS index: the number that the kernel, Slurm and Hydra use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Cpu(pub u32);

/// A core or hardware thread by its logical position: the number that a rankfile uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub u32);

/// What an [`IndexSet`] can hold.
pub trait Index: Copy {
    fn from_number(number: u32) -> Self;
    fn number(self) -> u32;
}

impl Index for Cpu {
    fn from_number(number: u32) -> Self {
        Self(number)
    }
    fn number(self) -> u32 {
        self.0
    }
}

impl Index for Slot {
    fn from_number(number: u32) -> Self {
        Self(number)
    }
    fn number(self) -> u32 {
        self.0
    }
}

impl Index for u32 {
    fn from_number(number: u32) -> Self {
        number
    }
    fn number(self) -> u32 {
        self
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub type CpuSet = IndexSet<Cpu>;
pub type SlotSet = IndexSet<Slot>;
pub type RankSet = IndexSet<u32>;

/// The lowest and highest number of each.
type Ranges = SmallVec<[(u32, u32); 2]>;

/// A set of indexes, stored as ranges, so `0-4000000000` costs no more than `0`.
///
/// There is a set for every core, cache and rank, and most are one or two ranges. Those take no
/// allocation here, whereas a tree of ranges would take one each.
#[derive(Clone, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct IndexSet<T: Index> {
    /// They rise, with a gap between any two.
    ranges: Ranges,
    kind: PhantomData<T>,
}

impl<T: Index> IndexSet<T> {
    /// `ranges` may come in any order, and overlap.
    fn of(ranges: impl IntoIterator<Item = (u32, u32)>) -> Self {
        let mut ranges: Ranges = ranges.into_iter().collect();
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            kept.1 = if touches { kept.1.max(next.1) } else { kept.1 };
            touches
        });
        ranges.shrink_to_fit();
        Self { ranges, kind: PhantomData }
    }

    pub fn from_ranges(ranges: impl IntoIterator<Item = RangeInclusive<u32>>) -> Self {
        Self::of(ranges.into_iter().filter(|it| !it.is_empty()).map(RangeInclusive::into_inner))
    }

    pub fn len(&self) -> usize {
        let lengths = self.ranges.iter().map(|(low, high)| u64::from(high - low) + 1);
        usize::try_from(lengths.sum::<u64>()).unwrap_or(usize::MAX)
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    pub fn first(&self) -> Option<T> {
        self.ranges.first().map(|&(low, _)| T::from_number(low))
    }

    pub fn last(&self) -> Option<T> {
        self.ranges.last().map(|&(_, high)| T::from_number(high))
    }

    /// The members from `low` to `high`, as ranges.
    fn within(&self, (low, high): (u32, u32)) -> impl Iterator<Item = (u32, u32)> {
        let rest = &self.ranges[self.ranges.partition_point(|range| range.1 < low)..];
        let inside = rest.iter().take_while(move |range| range.0 <= high);
        inside.map(move |range| (range.0.max(low), range.1.min(high)))
    }

    pub fn contains(&self, index: T) -> bool {
        self.within((index.number(), index.number())).next().is_some()
    }

    pub fn insert(&mut self, index: T) {
        let number = index.number();
        let first = self.ranges.partition_point(|range| range.1 < number.saturating_sub(1));
        let end = self.ranges.partition_point(|range| range.0 <= number.saturating_add(1));
        let join = |all: (u32, u32), range: (u32, u32)| (all.0.min(range.0), all.1.max(range.1));
        let joined = self.ranges.drain(first..end).fold((number, number), join);
        self.ranges.insert(first, joined);
    }

    /// The members in rising order.
    pub fn iter(&self) -> impl Iterator<Item = T> + '_ {
        self.ranges.iter().flat_map(|&(low, high)| low..=high).map(T::from_number)
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.ranges.iter().all(|&range| other.within(range).next() == Some(range))
    }

    pub fn intersects(&self, other: &Self) -> bool {
        self.ranges.iter().any(|&range| other.within(range).next().is_some())
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self::of(self.ranges.iter().flat_map(|&range| other.within(range)))
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::union_of([self, other])
    }

    pub fn without(&self, other: &Self) -> Self {
        let lows = other.ranges.iter().map(|&(_, high)| high.checked_add(1));
        let highs = other.ranges.iter().map(|&(low, _)| low.checked_sub(1));
        let gaps = iter::once(Some(0)).chain(lows).zip(highs.chain([Some(u32::MAX)]));
        Self::of(gaps.filter_map(|(low, high)| low.zip(high)).flat_map(|gap| self.within(gap)))
    }

    pub fn union_of<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self
    where
        T: 'a,
    {
        Self::of(sets.into_iter().flat_map(|set| set.ranges.iter().copied()))
    }
}

impl<T: Index> Default for IndexSet<T> {
    fn default() -> Self {
        Self::of([])
    }
}

impl<T: Index> FromIterator<T> for IndexSet<T> {
    fn from_iter<I: IntoIterator<Item = T>>(indexes: I) -> Self {
        let singles = indexes.into_iter().map(|index| (index.number(), index.number()));
        Self::of(singles.coalesce(|a, b| {
            if a.1.checked_add(1) == Some(b.0) { Ok((a.0, b.1)) } else { Err((a, b)) }
        }))
    }
}

impl<T: Index> fmt::Display for IndexSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, &range) in self.ranges.iter().enumerate() {
            let comma = if position == 0 { "" } else { "," };
            match range {
                (low, high) if low == high => write!(f, "{comma}{low}")?,
                (low, high) => write!(f, "{comma}{low}-{high}")?,
            }
        }
        Ok(())
    }
}

impl<T: Index> fmt::Debug for IndexSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{self}}}")
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ListError {
    #[error("`{0}` is not a number or a range; write a list such as 0-7,64-71")]
    NotARange(String),
    #[error("the range `{0}` runs backwards")]
    Backwards(String),
}

impl<T: Index> FromStr for IndexSet<T> {
    type Err = ListError;

    fn from_str(list: &str) -> Result<Self, ListError> {
        if list.trim().is_empty() {
            return Ok(Self::default());
        }
        let ranges: Result<Vec<_>, _> = list.split(',').map(parse_range).collect();
        Ok(Self::from_ranges(ranges?))
    }
}

fn parse_range(item: &str) -> Result<RangeInclusive<u32>, ListError> {
    let (low, high) = item.split_once('-').unwrap_or((item, item));
    match (low.trim().parse(), high.trim().parse()) {
        (Ok(low), Ok(high)) if low <= high => Ok(low..=high),
        (Ok(_), Ok(_)) => Err(ListError::Backwards(item.to_owned())),
        _ => Err(ListError::NotARange(item.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    /// Close together, and at both ends of what a set can hold.
    fn numbers() -> impl Strategy<Value = Vec<u32>> {
        vec(prop_oneof![0..12_u32, u32::MAX - 4..=u32::MAX], 0..12)
    }

    proptest! {
        #![proptest_config(rankplan_testing::seeded(1024))]
        #[test]
        fn sets_behave_as_those_of_the_standard_library(a in numbers(), b in numbers()) {
            let [ours, other] = [&a, &b].map(|it| RankSet::from_iter(it.iter().copied()));
            let [a, b] = [a, b].map(BTreeSet::from_iter);
            let mut inserted = ours.clone();
            b.iter().for_each(|&number| inserted.insert(number));
            assert_eq!(inserted, ours.union(&other));
            assert_eq!(ours.to_string().parse(), Ok(ours.clone()));
            assert!(inserted.iter().eq(&a | &b));
            assert!(ours.intersection(&other).iter().eq(&a & &b));
            assert!(ours.without(&other).iter().eq(&a - &b));
            assert_eq!((ours.len(), ours.last()), (a.len(), a.last().copied()));
            assert_eq!(ours.is_subset(&other), a.is_subset(&b));
            assert_eq!(ours.intersects(&other), !a.is_disjoint(&b));
            assert!(b.iter().all(|&number| ours.contains(number) == a.contains(&number)));
        }
    }

    #[test]
    fn lists_are_merged_and_sorted() {
        let set: CpuSet = "64-71, 3,0-2,5".parse().unwrap();
        assert_eq!(set.to_string(), "0-3,5,64-71");
        assert_eq!(set.len(), 13);
    }

    #[test]
    fn a_bad_item_is_named() {
        assert_eq!("0-3,x".parse::<CpuSet>(), Err(ListError::NotARange("x".into())));
        assert_eq!("7-3".parse::<CpuSet>(), Err(ListError::Backwards("7-3".into())));
    }
}
