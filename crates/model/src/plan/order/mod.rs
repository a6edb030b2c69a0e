//! Which rank is where. The order keeps itself in whichever of three forms is the smallest.

mod blocks;
mod error;
mod grid;
mod table;
#[cfg(test)]
mod tests;
mod turn;

use std::fmt;
use std::rc::Rc;

use itertools::{Either, Itertools};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

pub use blocks::Block;
pub use error::OrderError;
pub use grid::{Axis, Grid};
pub use turn::{Position, Turn};

use self::blocks::Blocks;
use self::table::Table;

/// So few blocks cost nothing, and every release can read them.
const FEW_BLOCKS: usize = 8;
/// A saved block is as long as this many ranks of a saved table.
const RANKS_FOR_A_BLOCK: usize = 16;

/// The node and local rank of each rank.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RankOrder(Form);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(rename_all = "lowercase")]
enum Form {
    /// From format version 2.
    Grid(Grid),
    /// For each node, its ranks by local rank, between spaces. From format version 2.
    Table(#[cfg_attr(feature = "schema", schemars(with = "Vec<String>"))] Rc<Table>),
    /// On each node, local ranks follow world ranks.
    #[serde(untagged)]
    Blocks(#[cfg_attr(feature = "schema", schemars(with = "Vec<Block>"))] Blocks),
}

impl RankOrder {
    pub fn from_blocks(blocks: impl IntoIterator<Item = Block>) -> Self {
        Self(Form::Blocks(Blocks(blocks.into_iter().collect())))
    }

    /// From the node of each rank. On each node, local ranks follow world ranks.
    pub fn from_nodes(nodes: impl IntoIterator<Item = u32>) -> Self {
        let blocks = Blocks(Block::encode(nodes.into_iter()).collect());
        if blocks.0.len() <= FEW_BLOCKS {
            return Self(Form::Blocks(blocks));
        }
        let mut rows = vec![Vec::new(); blocks.node_count() as usize];
        for (rank, position) in (0..).zip(blocks.turns().flat_map(Turn::positions)) {
            rows[position.node as usize].push(rank);
        }
        Self::from_ranks(rows).unwrap_or(Self(Form::Blocks(blocks)))
    }

    /// From the ranks of each node, by local rank.
    pub fn from_ranks(nodes: impl IntoIterator<Item = Vec<u32>>) -> Result<Self, OrderError> {
        let table = Table::new(nodes)?;
        let ranks = table.places().len();
        let ranks_per_node = table.rows().map(<[u32]>::len).all_equal_value().ok();
        let grid = ranks_per_node.and_then(|each| Grid::through(table.places(), each as u32));
        let most_blocks =
            FEW_BLOCKS.max(if grid.is_some() { 0 } else { ranks / RANKS_FOR_A_BLOCK });
        let order = Self(grid.map_or_else(|| Form::Table(table.into()), Form::Grid));
        let blocks = order.blocks().take(most_blocks + 1).collect_vec();
        let prefers_blocks = blocks.len() <= most_blocks && order.local_ranks_follow_world_ranks();
        Ok(if prefers_blocks { Self::from_blocks(blocks) } else { order })
    }

    /// Nothing for a rank outside the job.
    pub fn position(&self, rank: u32) -> Option<Position> {
        match &self.0 {
            Form::Blocks(blocks) => blocks.position(rank),
            Form::Grid(grid) => grid.position(rank),
            Form::Table(table) => table.position(rank),
        }
    }

    /// The node of rank 0.
    pub fn root_node(&self) -> u32 {
        self.position(0).map_or(0, |position| position.node)
    }

    /// The world ranks of a node, by local rank.
    pub fn ranks_on(&self, node: u32) -> Vec<u32> {
        match &self.0 {
            Form::Blocks(blocks) => blocks.ranks_on(node),
            Form::Grid(grid) => grid.ranks_on(node),
            Form::Table(table) => table.ranks_on(node),
        }
    }

    /// Of every rank in turn.
    pub fn positions(&self) -> impl Iterator<Item = Position> {
        match &self.0 {
            Form::Blocks(blocks) => Either::Left(blocks.turns().flat_map(Turn::positions)),
            Form::Grid(grid) => Either::Right(Either::Left(grid.positions())),
            Form::Table(table) => {
                Either::Right(Either::Right((0..).map_while(|it| table.position(it))))
            }
        }
    }

    /// The same, a stretch of ranks at a time.
    pub fn turns(&self) -> impl Iterator<Item = Turn> {
        match &self.0 {
            Form::Blocks(blocks) => Either::Left(blocks.turns()),
            _ => Either::Right(Turn::through(self.positions())),
        }
    }

    /// The nodes of the ranks as blocks, however many that takes.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        match &self.0 {
            Form::Blocks(blocks) => Either::Left(blocks.0.iter().copied()),
            _ => Either::Right(Block::encode(self.positions().map(|position| position.node))),
        }
    }

    /// Launchers number the ranks of a node this way, and apply their lists of CPUs by that number.
    pub fn local_ranks_follow_world_ranks(&self) -> bool {
        match &self.0 {
            Form::Blocks(_) => true,
            Form::Grid(grid) => (0..grid.node_count()).all(|node| grid.ranks_on(node).is_sorted()),
            Form::Table(table) => table.rows().all(<[u32]>::is_sorted),
        }
    }

    /// Whether the ranks go through the nodes once, and through the local ranks of each.
    pub fn is_sequential(&self) -> bool {
        self.fills_nodes_in_turn() && self.local_ranks_follow_world_ranks()
    }

    /// Whether the ranks go through the nodes once, from the first to the last.
    pub fn fills_nodes_in_turn(&self) -> bool {
        let after = |node, block: Block| {
            (block.first_node == node && block.repeat == 1).then_some(node + block.nodes)
        };
        self.blocks().try_fold(0, after).is_some()
    }

    pub(super) fn is_in_blocks(&self) -> bool {
        matches!(self.0, Form::Blocks(_))
    }

    pub(super) fn grid(&self) -> Option<&Grid> {
        if let Form::Grid(grid) = &self.0 { Some(grid) } else { None }
    }

    /// For each of a job's nodes. Nothing if the order has more nodes than the job.
    pub(super) fn ranks_per_node(&self, nodes: usize) -> Option<Vec<u32>> {
        let mut counts = match &self.0 {
            Form::Blocks(blocks) => blocks.ranks_per_node(),
            Form::Grid(grid) => vec![grid.ranks_per_node(); grid.node_count() as usize],
            Form::Table(table) => table.rows().map(|ranks| ranks.len() as u32).collect(),
        };
        counts.extend(std::iter::repeat_n(0, nodes.checked_sub(counts.len())?));
        Some(counts)
    }
}

impl Default for RankOrder {
    fn default() -> Self {
        Self::from_blocks([])
    }
}

/// serde's own reading of an untagged variant would not say what is wrong with a damaged order.
impl<'de> Deserialize<'de> for RankOrder {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FormVisitor).map(Self)
    }
}

struct FormVisitor;

impl<'de> Visitor<'de> for FormVisitor {
    type Value = Form;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of blocks, a grid or a table")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, blocks: A) -> Result<Form, A::Error> {
        Blocks::deserialize(SeqAccessDeserializer::new(blocks)).map(Form::Blocks)
    }

    fn visit_map<A: MapAccess<'de>>(self, tagged: A) -> Result<Form, A::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "lowercase")]
        enum Tagged {
            Grid(Grid),
            Table(Table),
        }
        Ok(match Tagged::deserialize(MapAccessDeserializer::new(tagged))? {
            Tagged::Grid(grid) => Form::Grid(grid),
            Tagged::Table(table) => Form::Table(table.into()),
        })
    }
}
