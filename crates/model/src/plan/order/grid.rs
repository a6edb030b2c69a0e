//! The order of a Cartesian grid of ranks that is cut into equal boxes.

use std::mem;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::error::OrderError;
use super::turn::Position;

/// A rank's number has a digit for each axis. The sum of each digit times its axis's stride is
/// the rank's place: `node * ranks_per_node + local_rank`.
///
/// A direction that is cut into boxes has one axis inside a box and one from box to box. Boxes
/// inside a node, for its packages or caches, only add axes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(remote = "Self")]
pub struct Grid {
    ranks_per_node: u32,
    /// The one that varies fastest comes first.
    axes: Vec<Axis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "GridAxis"))]
pub struct Axis {
    pub size: u32,
    pub stride: u32,
}

impl Grid {
    /// The grid that gives each rank the place that `places` has for it, if there is one.
    pub(super) fn through(places: &[u32], ranks_per_node: u32) -> Option<Self> {
        let (mut axes, mut step) = (Vec::new(), 1);
        while let Some(&stride) = places.get(step) {
            let along = (0_u64..).zip(places.iter().step_by(step));
            let on_axis = |&(digit, &place): &(u64, &u32)| digit * stride as u64 == place as u64;
            let size = Some(along.take_while(on_axis).count()).filter(|&size| size > 1)?;
            axes.push(Axis { size: size as u32, stride });
            step *= size;
        }
        let grid = Self { ranks_per_node, axes }.checked().ok().filter(|_| step == places.len())?;
        let is_right = grid.places().eq(places.iter().copied());
        is_right.then_some(grid)
    }

    fn checked(self) -> Result<Self, OrderError> {
        // The places have a digit for each axis too, in the order of the strides.
        let mut ranks = 1_u64;
        for axis in self.axes.iter().sorted_by_key(|axis| axis.stride) {
            if axis.size < 2 || u64::from(axis.stride) != ranks {
                return Err(OrderError::Axes);
            }
            ranks *= u64::from(axis.size);
        }
        if !ranks.is_multiple_of(self.ranks_per_node.into()) {
            return Err(OrderError::Axes);
        }
        OrderError::check_size(ranks, ranks / u64::from(self.ranks_per_node)).map(|()| self)
    }

    pub fn ranks_per_node(&self) -> u32 {
        self.ranks_per_node
    }

    pub(super) fn rank_count(&self) -> u32 {
        self.axes.iter().map(|axis| axis.size).product()
    }

    pub(super) fn node_count(&self) -> u32 {
        self.rank_count() / self.ranks_per_node
    }

    /// Each axis, after the difference in rank between neighbours along it.
    pub fn steps(&self) -> impl Iterator<Item = (u32, Axis)> {
        self.axes.iter().scan(1, |step, &axis| Some((mem::replace(step, *step * axis.size), axis)))
    }

    fn place(&self, rank: u32) -> u32 {
        self.steps().map(|(step, axis)| rank / step % axis.size * axis.stride).sum()
    }

    pub fn position(&self, rank: u32) -> Option<Position> {
        (rank < self.rank_count()).then(|| self.position_at(self.place(rank)))
    }

    pub(super) fn positions(&self) -> impl Iterator<Item = Position> {
        self.places().map(|place| self.position_at(place))
    }

    fn position_at(&self, place: u32) -> Position {
        Position { node: place / self.ranks_per_node, local_rank: place % self.ranks_per_node }
    }

    /// Of every rank in turn. It counts the digits up, which is far cheaper than dividing them out.
    fn places(&self) -> impl Iterator<Item = u32> {
        let (mut digits, mut next) = (vec![0; self.axes.len()], 0);
        (0..self.rank_count()).map(move |_| {
            let place = next;
            for (digit, axis) in digits.iter_mut().zip(&self.axes) {
                if *digit + 1 < axis.size {
                    (*digit, next) = (*digit + 1, next + axis.stride);
                    break;
                }
                (*digit, next) = (0, next - *digit * axis.stride);
            }
            place
        })
    }

    pub(super) fn ranks_on(&self, node: u32) -> Vec<u32> {
        if node >= self.node_count() {
            return Vec::new();
        }
        let rank_at = |place: u32| -> u32 {
            self.steps().map(|(step, axis)| place / axis.stride % axis.size * step).sum()
        };
        (node * self.ranks_per_node..(node + 1) * self.ranks_per_node).map(rank_at).collect()
    }
}

impl Serialize for Grid {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Grid {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize(deserializer)?.checked().map_err(serde::de::Error::custom)
    }
}
