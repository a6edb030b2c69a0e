//! The best packing if nodes could be divided: the simplex method, with mixes found as they are
//! needed (Gilmore and Gomory's column generation).

use itertools::Itertools;

use super::demand::{Demand, Size};

pub const TOLERANCE: f64 = 1e-9;
/// A few for each size are usual. The limit guards against cycling.
const MAX_PIVOTS: usize = 2000;

pub struct Optimum {
    /// How many nodes, and their ranks of each demand.
    pub mixes: Vec<(f64, Vec<u32>)>,
    /// The share of a node that one rank of each demand costs. No node's ranks cost more than 1.
    pub prices: Vec<f64>,
    /// No packing has fewer.
    pub least_nodes: u32,
}

/// One mix of the solution, with its row of the inverse basis.
#[derive(Clone)]
struct Row {
    counts: Vec<u32>,
    nodes: f64,
    inverse: Vec<f64>,
}

pub fn cost(prices: &[f64], counts: &[u32]) -> f64 {
    prices.iter().zip(counts).map(|(price, &count)| price * f64::from(count)).sum()
}

impl Optimum {
    pub fn of(demands: &[Demand], node: Size) -> Self {
        let alone = |(index, demand): (usize, &Demand)| {
            let each = node.holds(demand.size).min(demand.ranks);
            let (mut counts, mut inverse) = (vec![0; demands.len()], vec![0.0; demands.len()]);
            (counts[index], inverse[index]) = (each, 1.0 / f64::from(each));
            Row { counts, nodes: f64::from(demand.ranks) / f64::from(each), inverse }
        };
        let mut rows = demands.iter().enumerate().map(alone).collect_vec();
        let mut prices = Vec::new();
        for _ in 0..MAX_PIVOTS {
            let price = |index| rows.iter().map(|row| row.inverse[index]).sum::<f64>().max(0.0);
            prices = (0..demands.len()).map(price).collect();
            let counts = dearest_mix(demands, node, &prices);
            let dearest = cost(&prices, &counts);
            prices.iter_mut().for_each(|price| *price /= dearest);
            if dearest <= 1.0 + TOLERANCE || pivot(&mut rows, counts).is_none() {
                break;
            }
        }
        let total = cost(&prices, &demands.iter().map(|demand| demand.ranks).collect_vec());
        let mixes = rows.into_iter().map(|row| (row.nodes, row.counts)).collect();
        Self { mixes, prices, least_nodes: (total * (1.0 - TOLERANCE)).ceil() as u32 }
    }
}

/// Brings a mix into the solution, in place of the first that it drives to no nodes.
fn pivot(rows: &mut [Row], counts: Vec<u32>) -> Option<()> {
    let rates = rows.iter().map(|row| cost(&row.inverse, &counts)).collect_vec();
    let lasts = |row: usize| rows[row].nodes / rates[row];
    let falling = (0..rows.len()).filter(|&row| rates[row] > TOLERANCE);
    let leaving = falling.min_by(|&a, &b| lasts(a).total_cmp(&lasts(b)))?;
    let inverse = rows[leaving].inverse.iter().map(|entry| entry / rates[leaving]).collect();
    let entering = Row { counts, nodes: lasts(leaving), inverse };
    for (row, rate) in rows.iter_mut().zip(rates) {
        row.nodes = (row.nodes - rate * entering.nodes).max(0.0);
        row.inverse.iter_mut().zip(&entering.inverse).for_each(|(own, new)| *own -= rate * new);
    }
    rows[leaving] = entering;
    Some(())
}

/// The ranks that cost the most and fit one node: a knapsack of units and GPUs.
fn dearest_mix(demands: &[Demand], node: Size, prices: &[f64]) -> Vec<u32> {
    // Lots of 1, 2, 4... ranks can make up any count.
    let mut lots = Vec::new();
    for (index, demand) in demands.iter().enumerate().filter(|&(index, _)| prices[index] > 0.0) {
        let (mut left, mut count) = (node.holds(demand.size).min(demand.ranks), 1);
        while left > 0 {
            lots.push((index, count.min(left)));
            (left, count) = (left.saturating_sub(count), count * 2);
        }
    }
    let cell = |room: Size| room.units * (node.gpus + 1) + room.gpus;
    let mut best = vec![0.0; cell(node) + 1];
    let mut is_taken = vec![vec![false; best.len()]; lots.len()];
    for (&(index, count), is_taken) in lots.iter().zip(&mut is_taken) {
        let size = demands[index].size;
        for units in (size.units * count as usize..=node.units).rev() {
            for gpus in size.gpus * count as usize..=node.gpus {
                let room = Size { units, gpus };
                let with = best[cell(room.without(size, count))] + prices[index] * f64::from(count);
                if with > best[cell(room)] {
                    (best[cell(room)], is_taken[cell(room)]) = (with, true);
                }
            }
        }
    }
    let (mut counts, mut room) = (vec![0; demands.len()], node);
    for (&(index, count), is_taken) in lots.iter().zip(&is_taken).rev() {
        if is_taken[cell(room)] {
            counts[index] += count;
            room = room.without(demands[index].size, count);
        }
    }
    counts
}
