//! Moves whole nodes' worth of vertices, so that heavy neighbours share a switch.

use itertools::Itertools;

use crate::best::improved;
use crate::graph::{Graph, Links, Part, Subgraphs, Vertex, members};
use crate::search::Search;

/// `parts` with its parts exchanged among nodes of the same size. `switches` has an entry for each node.
pub(crate) fn under_switches(
    links: &impl Links,
    parts: Vec<Part>,
    sizes: &[usize],
    switches: &[Part],
    search: &mut Search,
) -> Vec<Part> {
    let nodes = Graph::merged(links, &parts, sizes.len());
    let mut new_node: Vec<Vertex> = (0..sizes.len() as Vertex).collect();
    let of_one_size = (0..sizes.len() as Vertex).into_group_map_by(|&node| sizes[node as usize]);
    for (_, alike) in of_one_size.into_iter().sorted() {
        let names = alike.iter().map(|&node| switches[node as usize]);
        let distinct: Vec<Part> = names.clone().sorted().dedup().collect();
        let present: Vec<Part> =
            names.map(|name| distinct.partition_point(|&other| other < name) as Part).collect();
        let sockets = members(&present, distinct.len());
        let counts: Vec<usize> = sockets.iter().map(Vec::len).collect();
        let graph = Subgraphs::of(&nodes).among(&alike);
        let groups = members(&improved(&graph, &counts, present, search), counts.len());
        for (&from, &to) in groups.iter().flatten().zip(sockets.iter().flatten()) {
            new_node[alike[from as usize] as usize] = alike[to as usize];
        }
    }

    // Each size was seen alone, so the whole may have lost.
    let new_switches: Vec<Part> = new_node.iter().map(|&node| switches[node as usize]).collect();
    if nodes.cut(&new_switches) >= nodes.cut(switches) {
        return parts;
    }
    (parts.into_iter().map(|part| new_node[part as usize])).collect()
}
