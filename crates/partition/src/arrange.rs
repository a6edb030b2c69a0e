//! From a pattern and some nodes to the vertex in each seat: nodes first, then switches, then the insides.

use std::collections::HashMap;

use itertools::Itertools;

use crate::best::{improved, in_order, least_cut};
use crate::columns::in_columns;
use crate::graph::{Graph, Links, Part, Subgraphs, Vertex, Weight, members};
use crate::inside::{Domain, Inside};
use crate::lattice::Lattice;
use crate::parts::Parts;
use crate::search::Search;
use crate::switches::under_switches;

/// The work between nodes, which takes about half a second. Switches and insides get a quarter each.
const WORK: usize = 60_000_000;
/// A large graph has no geometry to fall back on, so it gets more.
const WORK_PER_LINK: usize = 200;
const MOST_WORK: usize = 400_000_000;
/// One part in so many of the weight may be left out of the search.
const NEGLIGIBLE: Weight = 200;
/// In a larger grid, that work would improve too few of the columns' pieces to matter.
const LARGEST_GRID_SEARCHED: usize = 50_000;

#[derive(Debug, Clone)]
pub enum Pattern {
    Lattice(Lattice),
    Graph(Graph),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Node {
    /// An index into the kinds of node.
    pub kind: usize,
    /// Nodes with the same number share a switch.
    pub switch: u32,
    /// The vertex in each seat. There is at least one.
    pub seated: Vec<Vertex>,
}

impl Pattern {
    /// The links among `vertices`, which are numbered by their place in that list.
    pub fn among(&self, vertices: &[Vertex]) -> Self {
        Self::Graph(match self {
            Self::Lattice(lattice) => Subgraphs::of(lattice).among(vertices),
            Self::Graph(graph) => Subgraphs::of(graph).among(vertices),
        })
    }
}

/// Reseats the vertices, each of which has exactly one seat in `nodes`.
///
/// The weight between nodes does not rise. Where it stays the same, the weight between switches does
/// not rise, and so on inwards. Nothing moves without a gain.
pub fn arrange(pattern: &Pattern, kinds: &[Domain], nodes: &mut [Node]) {
    let sizes: Vec<usize> = nodes.iter().map(|node| node.seated.len()).collect();
    let mut present = vec![0; sizes.iter().sum()];
    for (part, node) in (0..).zip(&*nodes) {
        for &vertex in &node.seated {
            present[vertex as usize] = part;
        }
    }
    match pattern {
        Pattern::Lattice(lattice) => {
            let parts = lattice_parts(lattice, &sizes, present);
            move_to(lattice, parts, &sizes, nodes);
            seat_inside(lattice, Some(lattice), kinds, nodes, WORK / 4);
        }
        Pattern::Graph(graph) => {
            let work = (graph.size().saturating_mul(WORK_PER_LINK)).clamp(WORK, MOST_WORK);
            let parts = graph_parts(graph, &sizes, present, &mut Search::with_work(work));
            move_to(graph, parts, &sizes, nodes);
            seat_inside(graph, None, kinds, nodes, work / 4);
        }
    }
}

/// Real programs send a few bytes to many ranks while they start, and those links would use up the work.
fn graph_parts(
    graph: &Graph,
    sizes: &[usize],
    present: Vec<Part>,
    search: &mut Search,
) -> Vec<Part> {
    let Some(heavy) = graph.without_lightest(NEGLIGIBLE) else {
        return improved(graph, sizes, present, search);
    };
    let found = improved(&heavy, sizes, present.clone(), search);
    let found = Parts::new(graph, found, sizes.len()).traded(&mut Search::with_work(WORK / 4));
    least_cut(graph, present, [found.into_parts()])
}

fn lattice_parts(lattice: &Lattice, sizes: &[usize], present: Vec<Part>) -> Vec<Part> {
    if sizes.len() < 2 || sizes.len() == present.len() {
        return present;
    }
    let shaped = in_columns(lattice, sizes).map(|parts| in_order(parts, sizes));
    let guess = least_cut(lattice, present, shaped);
    if guess.len() > LARGEST_GRID_SEARCHED {
        return guess;
    }
    let all: Vec<Vertex> = (0..guess.len() as Vertex).collect();
    let graph = Subgraphs::of(lattice).among(&all);
    improved(&graph, sizes, guess, &mut Search::with_work(WORK))
}

/// Gives each node a part. A node that keeps its vertices also keeps their seats.
fn move_to(links: &impl Links, mut parts: Vec<Part>, sizes: &[usize], nodes: &mut [Node]) {
    let switches: Vec<Part> = nodes.iter().map(|node| node.switch).collect();
    if !switches.iter().all_equal() {
        parts = under_switches(links, parts, sizes, &switches, &mut Search::with_work(WORK / 4));
    }
    for ((part, node), vertices) in (0..).zip(nodes).zip(members(&parts, sizes.len())) {
        if node.seated.iter().any(|&vertex| parts[vertex as usize] != part) {
            node.seated = vertices;
        }
    }
}

/// Nodes with the same links inside, as the boxes of a grid have, are solved once.
fn seat_inside(
    links: &impl Links,
    lattice: Option<&Lattice>,
    kinds: &[Domain],
    nodes: &mut [Node],
    work: usize,
) {
    let mut subgraphs = Subgraphs::of(links);
    let mut alike: HashMap<(usize, Graph), Vec<&mut Node>> = HashMap::new();
    for node in nodes {
        if matches!(kinds[node.kind], Domain::Parts(_)) {
            let problem = (node.kind, subgraphs.among(&node.seated));
            alike.entry(problem).or_default().push(node);
        }
    }
    let work_for_each = work / alike.len().max(1);
    for ((kind, graph), nodes) in alike {
        let inside = Inside {
            graph: &graph,
            geometry: lattice.map(|lattice| (lattice, nodes[0].seated.as_slice())),
        };
        let old_seats = inside.seated(&kinds[kind], work_for_each);
        for node in nodes {
            node.seated = (old_seats.iter().map(|&seat| node.seated[seat as usize])).collect();
        }
    }
}
