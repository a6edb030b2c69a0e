//! Partitions a grid by its geometry: into boxes where they fit, and else into pieces of columns.
//!
//! All axes but one are cut into slabs, which makes columns along that one. A path goes up one column
//! and down the next, and is cut into pieces of the parts' sizes. Boxes are the case in which every
//! piece ends with a layer.

use std::ops::Range;

use itertools::Itertools;

use crate::graph::{Links, Part, Vertex, pieces};
use crate::lattice::{Axis, Lattice};

/// The estimate of a cut is rough, so the best few are counted exactly.
const MOST_TRIED: usize = 4;

struct Columns {
    along: usize,
    /// How many slabs each axis is cut into, with 1 for `along`.
    slabs: Vec<u32>,
}

/// The most promising partitions.
pub(crate) fn in_columns(lattice: &Lattice, sizes: &[usize]) -> impl Iterator<Item = Vec<Part>> {
    let boxes = (sizes.iter().all_equal()).then(|| boxes(lattice, sizes.len())).flatten();
    let columns = (0..lattice.axes.len())
        .flat_map(|along| columns_along(lattice, along, sizes.len()))
        .sorted_by_key(|(estimate, _)| *estimate)
        .dedup_by(|a, b| a.0 == b.0)
        .map(|(_, columns)| columns)
        .take(MOST_TRIED);
    (boxes.into_iter().chain(columns)).map(|columns| pieces(columns.path(lattice), sizes))
}

fn boxes(lattice: &Lattice, count: usize) -> Option<Columns> {
    let divides = |_, axis: &Axis, slabs| axis.length.is_multiple_of(slabs);
    let (_, mut slabs) = cheapest_slabs(lattice, count, divides).pop()??;
    *slabs.first_mut()? = 1;
    Some(Columns { along: 0, slabs })
}

/// The best few ways, each with an estimate of its cut.
fn columns_along(lattice: &Lattice, along: usize, part_count: usize) -> Vec<(u128, Columns)> {
    let axis = lattice.axes[along].0;
    let cheapest =
        cheapest_slabs(lattice, part_count, |index, _, slabs| index != along || slabs == 1);
    (cheapest.into_iter().enumerate())
        .filter_map(|(column_count, found)| {
            let (between_columns, slabs) = found?;
            let (columns, parts) = (column_count as u128, part_count as u128);
            let layers_cut = if axis.periodic && parts > columns { parts } else { parts - columns };
            let inside_columns = layer_weight(lattice, &axis) * layers_cut / columns;
            Some((between_columns + inside_columns, Columns { along, slabs }))
        })
        .k_smallest_by_key(MOST_TRIED, |(estimate, columns)| (*estimate, columns.slabs.clone()))
        .collect()
}

/// For each number of cells up to `most`, the lightest way to cut the grid into so many: its weight,
/// and the slabs of each axis.
fn cheapest_slabs(
    lattice: &Lattice,
    most: usize,
    allowed: impl Fn(usize, &Axis, u32) -> bool,
) -> Vec<Option<(u128, Vec<u32>)>> {
    let mut cheapest = vec![None; most + 1];
    cheapest[1] = Some((0, Vec::new()));
    for (index, (axis, _)) in lattice.axes.iter().enumerate() {
        let mut next: Vec<Option<(u128, Vec<u32>)>> = vec![None; most + 1];
        for (cells, found) in cheapest.iter().enumerate() {
            let Some((weight, so_far)) = found else {
                continue;
            };
            for slabs in 1..=axis.length.min((most / cells) as u32) {
                let layers_cut = if axis.periodic && slabs > 1 { slabs } else { slabs - 1 };
                let weight = weight + layer_weight(lattice, axis) * u128::from(layers_cut);
                let best = &mut next[cells * slabs as usize];
                if allowed(index, axis, slabs) && best.as_ref().is_none_or(|best| weight < best.0) {
                    *best = Some((weight, [so_far.as_slice(), &[slabs]].concat()));
                }
            }
        }
        cheapest = next;
    }
    cheapest
}

/// The weight of the links that one plane across `axis` cuts.
fn layer_weight(lattice: &Lattice, axis: &Axis) -> u128 {
    (lattice.vertex_count() / axis.length as usize) as u128 * u128::from(axis.weight)
}

impl Columns {
    fn path(&self, lattice: &Lattice) -> Vec<Vertex> {
        let (axis, stride) = lattice.axes[self.along];
        let mut path = Vec::with_capacity(lattice.vertex_count());
        for column in 0..self.slabs.iter().product() {
            let floor = self.floor(lattice, column);
            for step in 0..axis.length {
                let layer = there_and_back(column, step, axis.length);
                path.extend(floor.iter().map(|vertex| vertex + layer * stride));
            }
        }
        path
    }

    /// The lowest layer of a column. Columns that follow each other are neighbours.
    fn floor(&self, lattice: &Lattice, column: u32) -> Vec<Vertex> {
        let mut floor = vec![0];
        let mut rest = column;
        for (index, (&(axis, stride), &slabs)) in lattice.axes.iter().zip(&self.slabs).enumerate() {
            if index != self.along {
                let slab = there_and_back(rest / slabs, rest % slabs, slabs);
                rest /= slabs;
                let across = even_share(axis.length, slabs, slab);
                floor = (floor.into_iter().cartesian_product(across))
                    .map(|(vertex, at)| vertex + at * stride)
                    .collect();
            }
        }
        floor
    }
}

/// Counts up on even trips and down on odd ones.
fn there_and_back(trip: u32, step: u32, length: u32) -> u32 {
    if trip.is_multiple_of(2) { step } else { length - 1 - step }
}

fn even_share(length: u32, shares: u32, share: u32) -> Range<u32> {
    let edge = |share| (u64::from(length) * u64::from(share) / u64::from(shares)) as u32;
    edge(share)..edge(share + 1)
}
