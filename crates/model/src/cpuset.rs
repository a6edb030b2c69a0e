//! Sets of CPUs, slots and ranks, written as Linux lists such as `0-7,64-71`.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeInclusive;
use std::str::FromStr;

use range_set_blaze::RangeSetBlaze;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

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

/// A set of indexes, stored as ranges, so `0-4000000000` costs no more than `0`.
#[derive(Clone, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct IndexSet<T: Index> {
    numbers: RangeSetBlaze<u32>,
    kind: PhantomData<T>,
}

impl<T: Index> IndexSet<T> {
    fn of(numbers: RangeSetBlaze<u32>) -> Self {
        Self { numbers, kind: PhantomData }
    }

    pub fn from_ranges(ranges: impl IntoIterator<Item = RangeInclusive<u32>>) -> Self {
        Self::of(ranges.into_iter().collect())
    }

    pub fn len(&self) -> usize {
        usize::try_from(self.numbers.len()).unwrap_or(usize::MAX)
    }

    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty()
    }

    pub fn first(&self) -> Option<T> {
        self.numbers.first().map(T::from_number)
    }

    pub fn last(&self) -> Option<T> {
        self.numbers.last().map(T::from_number)
    }

    pub fn contains(&self, index: T) -> bool {
        self.numbers.contains(index.number())
    }

    pub fn insert(&mut self, index: T) {
        self.numbers.insert(index.number());
    }

    /// The members in rising order.
    pub fn iter(&self) -> impl Iterator<Item = T> + '_ {
        self.numbers.ranges().flatten().map(T::from_number)
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.numbers.is_subset(&other.numbers)
    }

    pub fn intersects(&self, other: &Self) -> bool {
        !self.numbers.is_disjoint(&other.numbers)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self::of(&self.numbers & &other.numbers)
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::of(&self.numbers | &other.numbers)
    }

    pub fn without(&self, other: &Self) -> Self {
        Self::of(&self.numbers - &other.numbers)
    }

    pub fn union_of<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self
    where
        T: 'a,
    {
        Self::from_ranges(sets.into_iter().flat_map(|set| set.numbers.ranges()))
    }
}

impl<T: Index> Default for IndexSet<T> {
    fn default() -> Self {
        Self::of(RangeSetBlaze::new())
    }
}

impl<T: Index> FromIterator<T> for IndexSet<T> {
    fn from_iter<I: IntoIterator<Item = T>>(indexes: I) -> Self {
        Self::of(indexes.into_iter().map(T::number).collect())
    }
}

impl<T: Index> fmt::Display for IndexSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, range) in self.numbers.ranges().enumerate() {
            let comma = if position == 0 { "" } else { "," };
            match range.into_inner() {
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
    use super::*;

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
