//! Any order at all, at eight bytes a rank.

use std::mem;

use itertools::Itertools;
use serde::{Deserialize, Serialize, Serializer};

use super::error::OrderError;
use super::turn::Position;

/// The places count through the local ranks of each node in turn.
///
/// It is saved as a row of text for each node, since an array would take a line for each rank.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Table {
    /// By place.
    ranks: Box<[u32]>,
    /// By rank.
    places: Box<[u32]>,
    /// The first place of each node, and the end of the last.
    edges: Box<[u32]>,
}

impl Table {
    /// `rows` has the ranks of each node, by local rank.
    pub fn new(rows: impl IntoIterator<Item = Vec<u32>>) -> Result<Self, OrderError> {
        const UNSEEN: u32 = u32::MAX;
        let (mut ranks, mut edges) = (Vec::new(), vec![0]);
        for row in rows {
            ranks.extend(row);
            edges.push(ranks.len() as u32);
        }
        OrderError::check_size(ranks.len() as u64, edges.len() as u64 - 1)?;
        let mut places = vec![UNSEEN; ranks.len()];
        for (place, &rank) in (0..).zip(&ranks) {
            let beyond = OrderError::Beyond { rank, ranks: ranks.len() };
            if mem::replace(places.get_mut(rank as usize).ok_or(beyond)?, place) != UNSEEN {
                return Err(OrderError::Repeated(rank));
            }
        }
        Ok(Self { ranks: ranks.into(), places: places.into(), edges: edges.into() })
    }

    pub fn places(&self) -> &[u32] {
        &self.places
    }

    pub fn rows(&self) -> impl Iterator<Item = &[u32]> {
        self.edges.windows(2).map(|edges| &self.ranks[edges[0] as usize..edges[1] as usize])
    }

    pub fn position(&self, rank: u32) -> Option<Position> {
        let place = *self.places.get(rank as usize)?;
        let node = self.edges.partition_point(|&edge| edge <= place) - 1;
        Some(Position { node: node as u32, local_rank: place - self.edges[node] })
    }

    pub fn ranks_on(&self, node: u32) -> Vec<u32> {
        match self.edges.get(node as usize..) {
            Some(&[first, end, ..]) => self.ranks[first as usize..end as usize].to_vec(),
            _ => Vec::new(),
        }
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        let Self { ranks, places, edges } = self;
        [ranks, places, edges].map(|numbers| size_of_val::<[u32]>(numbers)).iter().sum()
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.rows().map(|ranks| ranks.iter().join(" ")))
    }
}

impl TryFrom<Vec<String>> for Table {
    type Error = OrderError;

    fn try_from(rows: Vec<String>) -> Result<Self, OrderError> {
        let rows = rows.iter().enumerate().map(|(node, row)| {
            row.split_whitespace().map(str::parse).try_collect().or(Err(OrderError::Row(node)))
        });
        rows.process_results(|rows| Self::new(rows))?
    }
}
