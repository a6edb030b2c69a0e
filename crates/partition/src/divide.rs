//! Cuts a graph into any number of parts, by cutting it in two again and again.

use crate::bisect::{Side, bisect};
use crate::graph::{Graph, Links, Part, Subgraphs, Vertex, pieces};
use crate::search::Search;

/// About what `divide` spends.
pub(crate) fn work_to_divide(graph: &Graph, part_count: usize) -> usize {
    let levels = part_count.next_power_of_two().ilog2() as usize;
    graph.size().saturating_mul(20 * levels)
}

pub(crate) fn divide(graph: &Graph, sizes: &[usize], search: &mut Search) -> Vec<Part> {
    let mut sequence: Vec<Vertex> = (0..graph.vertex_count() as Vertex).collect();
    sort_into_parts(&mut Subgraphs::of(graph), &mut sequence, sizes, search);
    pieces(sequence, sizes)
}

fn sort_into_parts(
    subgraphs: &mut Subgraphs<Graph>,
    vertices: &mut [Vertex],
    sizes: &[usize],
    search: &mut Search,
) {
    if sizes.len() < 2 || sizes.len() == vertices.len() {
        return;
    }
    // Nine parts are best cut as three times three, which halving never finds.
    let in_thirds = sizes.len().is_multiple_of(3) && search.below(2) == 0;
    let (left_sizes, right_sizes) = sizes.split_at(sizes.len() / if in_thirds { 3 } else { 2 });
    let left_count = left_sizes.iter().sum();
    let graph = subgraphs.among(vertices);
    search.spend(2 * graph.size());
    let sides = bisect(&graph, left_count, search);
    let on = |side| (vertices.iter().zip(&sides)).filter(move |pair| *pair.1 == side);
    let sorted: Vec<Vertex> = (on(Side::Left).chain(on(Side::Right))).map(|pair| *pair.0).collect();
    vertices.copy_from_slice(&sorted);
    let (left, right) = vertices.split_at_mut(left_count);
    sort_into_parts(subgraphs, left, left_sizes, search);
    sort_into_parts(subgraphs, right, right_sizes, search);
}
