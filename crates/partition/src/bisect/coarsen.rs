//! Makes a graph smaller by joining vertices in pairs along heavy links.

use crate::graph::{Graph, Links, Part, Vertex};
use crate::search::Search;

pub(super) struct Coarser {
    pub graph: Graph,
    pub sizes: Vec<u32>,
    /// The vertex that each of the finer graph became.
    pub groups: Vec<Part>,
}

/// A vertex stays below this share of the whole, so that the coarsest graph can be cut about evenly.
const LARGEST_SHARE: u32 = 12;

/// `None` if the graph hardly shrinks any more.
pub(super) fn coarser(graph: &Graph, sizes: &[u32], search: &mut Search) -> Option<Coarser> {
    search.spend(3 * graph.size());
    let partners = partners(graph, sizes, search);
    let mut groups = vec![0; sizes.len()];
    let mut coarse_sizes = Vec::new();
    for (vertex, partner) in partners.into_iter().enumerate() {
        match partner.map(|partner| partner as usize) {
            Some(partner) if partner < vertex => groups[vertex] = groups[partner],
            _ => {
                groups[vertex] = coarse_sizes.len() as Part;
                coarse_sizes.push(0);
            }
        }
        coarse_sizes[groups[vertex] as usize] += sizes[vertex];
    }
    (coarse_sizes.len() * 10 < sizes.len() * 9).then(|| Coarser {
        graph: Graph::merged(graph, &groups, coarse_sizes.len()),
        sizes: coarse_sizes,
        groups,
    })
}

fn partners(graph: &Graph, sizes: &[u32], search: &mut Search) -> Vec<Option<Vertex>> {
    let largest = (sizes.iter().sum::<u32>() / LARGEST_SHARE).max(2);
    let fit = |a: Vertex, b: Vertex| sizes[a as usize] + sizes[b as usize] <= largest;
    let mut partners = vec![None; sizes.len()];
    let join = |partners: &mut [Option<Vertex>], a: Vertex, b: Vertex| {
        partners[a as usize] = Some(b);
        partners[b as usize] = Some(a);
    };
    let mut vertices: Vec<Vertex> = (0..sizes.len() as Vertex).collect();
    search.shuffle(&mut vertices);
    for &vertex in &vertices {
        if partners[vertex as usize].is_some() {
            continue;
        }
        let heaviest = graph
            .links_of(vertex)
            .filter(|&(other, _)| partners[other as usize].is_none() && fit(vertex, other))
            .max_by_key(|&(other, weight)| weight / u64::from(sizes[other as usize]));
        if let Some((other, _)) = heaviest {
            join(&mut partners, vertex, other);
        }
    }

    // The leaves of a star have only the hub to join, and lone vertices nothing: those join each other.
    let alone = partners.iter().filter(|partner| partner.is_none()).count();
    if alone * 3 > sizes.len() {
        let mut waiting_at: Vec<Option<Vertex>> = vec![None; sizes.len() + 1];
        for &vertex in &vertices {
            if partners[vertex as usize].is_some() {
                continue;
            }
            let hub = graph.links_of(vertex).max_by_key(|link| link.1);
            let waiting = &mut waiting_at[hub.map_or(sizes.len(), |link| link.0 as usize)];
            match waiting.take() {
                Some(other) if fit(vertex, other) => join(&mut partners, vertex, other),
                _ => *waiting = Some(vertex),
            }
        }
    }
    partners
}
