//! A picture of the traffic under each order: a slice of the grid, or the matrix by node.

use itertools::Itertools;
use rankplan_model::plan::{Plan, RankOrder};
use rankplan_model::traffic::{Matrix, RankGrid, Traffic};
use rankplan_planner::order::Comparison;

/// Two of these fit side by side in a terminal.
const MOST_ROWS: u32 = 16;
const MOST_COLUMNS: u32 = 32;
pub(super) const SHADES: u8 = 4;

pub struct Mosaic {
    pub(super) caption: String,
    /// They have the same size.
    pub(super) panels: Vec<Panel>,
}

pub(super) struct Panel {
    pub title: &'static str,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cell {
    /// A rank of the grid. `sign` counts the nodes of a panel as they first appear.
    Rank { node: u32, sign: usize },
    /// From 0 for no traffic to `SHADES`.
    Shade(u8),
}

impl Mosaic {
    /// A panel for each of `titles`. Nothing for a job on one node.
    pub(super) fn of(
        comparison: &Comparison,
        plan: &Plan,
        titles: &[&'static str],
    ) -> Option<Self> {
        let orders = &comparison.orders[..titles.len()];
        let (caption, panels) = match &*comparison.traffic {
            _ if plan.node_count() == 1 => return None,
            Traffic::Grid(grid) => slices(grid, orders),
            Traffic::Matrix(matrix) => heat_maps(matrix, plan, orders),
        };
        let panels = titles.iter().zip(panels).map(|(&title, rows)| Panel { title, rows });
        Some(Self { caption, panels: panels.collect() })
    }
}

type Rows = Vec<Vec<Cell>>;

/// The plane through rank 0 along the two directions in which the numbers change fastest.
fn slices(grid: &RankGrid, orders: &[RankOrder]) -> (String, Vec<Rows>) {
    let lengths = grid.slowest_first().into_iter().rev().map(|it| it.length).filter(|&it| it > 1);
    let [width, height] = lengths.pad_using(2, |_| 1).next_array().unwrap_or([1, 1]);
    let (rows, columns) = (height.min(MOST_ROWS), width.min(MOST_COLUMNS));
    let slice = |order: &RankOrder| {
        let mut seen = Vec::new();
        let mut cell = |rank| {
            let node = order.position(rank).map_or(0, |position| position.node);
            let sign = seen.iter().position(|&other| other == node).unwrap_or(seen.len());
            seen.extend((sign == seen.len()).then_some(node));
            Cell::Rank { node, sign }
        };
        (0..rows).map(|row| (0..columns).map(|it| cell(row * width + it)).collect()).collect()
    };
    let shown = match rows * columns {
        all if all == grid.rank_count() => "The grid".to_owned(),
        all if all == width * height => "The grid's first layer".to_owned(),
        _ => format!("The first {rows} by {columns} ranks of the grid"),
    };
    (
        format!("{shown}. Ranks with the same letter share a node."),
        orders.iter().map(slice).collect(),
    )
}

fn heat_maps(matrix: &Matrix, plan: &Plan, orders: &[RankOrder]) -> (String, Vec<Rows>) {
    let nodes_in_a_cell = plan.node_count().div_ceil(MOST_ROWS);
    let side = plan.node_count().div_ceil(nodes_in_a_cell) as usize;
    let sums = |order: &RankOrder| {
        let cells = order.positions().map(|it| (it.node / nodes_in_a_cell) as usize).collect_vec();
        let mut sums = vec![vec![0.0; side]; side];
        for flow in &matrix.flows {
            sums[cells[flow.from as usize]][cells[flow.to as usize]] += flow.bytes;
        }
        sums
    };
    let sums = orders.iter().map(sums).collect_vec();
    let most = sums.iter().flatten().flatten().copied().fold(0.0, f64::max);
    let shade = |&sum: &f64| {
        let steps_down = (most / sum).log(4.0).min(f64::from(SHADES - 1)) as u8;
        Cell::Shade(if sum > 0.0 { SHADES - steps_down } else { 0 })
    };
    let map =
        |sums: &Vec<Vec<f64>>| sums.iter().map(|row| row.iter().map(shade).collect()).collect();
    let each = match nodes_in_a_cell {
        1 => "a node".to_owned(),
        several => format!("{several} nodes"),
    };
    let caption =
        format!("Rows send and columns receive, {each} each. A darker shade is 4x the traffic.");
    (caption, sums.iter().map(map).collect())
}
