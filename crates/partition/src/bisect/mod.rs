//! Cuts a graph in two, by cutting a coarse likeness of it and refining that cut at each finer level.

mod coarsen;
mod halves;

pub(crate) use halves::{Halves, Side};

use crate::graph::{Graph, Links};
use crate::search::Search;

/// A graph of so few vertices is cut directly.
const COARSEST: usize = 24;
const FIRST_CUTS: usize = 3;

/// The side of each vertex, with exactly `left` of them on the left.
pub(crate) fn bisect(graph: &Graph, left: usize, search: &mut Search) -> Vec<Side> {
    bisect_sized(graph, &vec![1; graph.vertex_count()], left, search)
}

/// `sizes` says how many vertices of the finest graph each of this one stands for.
fn bisect_sized(graph: &Graph, sizes: &[u32], left: usize, search: &mut Search) -> Vec<Side> {
    let coarser =
        (graph.vertex_count() > COARSEST).then(|| coarsen::coarser(graph, sizes, search)).flatten();
    let Some(coarser) = coarser else {
        return (0..FIRST_CUTS)
            .map(|_| Halves::grown(graph, sizes, left, search))
            .min_by_key(Halves::score)
            .map_or_else(Vec::new, Halves::into_sides);
    };
    let coarse_sides = bisect_sized(&coarser.graph, &coarser.sizes, left, search);
    let sides = (coarser.groups.iter()).map(|&group| coarse_sides[group as usize]).collect();
    let mut halves = Halves::new(graph, sizes, sides, left);
    halves.refine(search);
    halves.into_sides()
}
