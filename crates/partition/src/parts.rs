//! Improves a partition a few neighbouring parts at a time, and never changes a part's size.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::bisect::{Halves, Side};
use crate::divide::divide;
use crate::graph::{Graph, Links, Part, Subgraphs, Vertex, Weight, members, pieces, summed};
use crate::search::Search;

/// Where every part touches every other, only the heaviest neighbours are worth the time.
const MOST_NEIGHBOURS: usize = 12;
const MOST_REBUILT_AT_ONCE: usize = 6;
/// Rebuilding ends after so many tries for each part without a gain.
const PATIENCE: usize = 12;

pub(crate) struct Parts<'a> {
    graph: &'a Graph,
    subgraphs: Subgraphs<'a, Graph>,
    parts: Vec<Part>,
    members: Vec<Vec<Vertex>>,
}

impl<'a> Parts<'a> {
    pub fn new(graph: &'a Graph, parts: Vec<Part>, part_count: usize) -> Self {
        Self { graph, subgraphs: Subgraphs::of(graph), members: members(&parts, part_count), parts }
    }

    pub fn into_parts(self) -> Vec<Part> {
        self.parts
    }

    /// Lets each two neighbours exchange vertices, until none gains by it.
    pub fn traded(mut self, search: &mut Search) -> Self {
        let count = self.members.len();
        let mut changed = vec![true; count];
        while changed.contains(&true) {
            let due = std::mem::replace(&mut changed, vec![false; count]);
            for part in (0..count as Part).filter(|&part| due[part as usize]) {
                for (other, _) in self.neighbours(&[part], search) {
                    if search.work_left() == 0 {
                        return self;
                    }
                    let had_its_turn = other < part && due[other as usize];
                    if !had_its_turn && self.trade(part, other, search) {
                        changed[part as usize] = true;
                        changed[other as usize] = true;
                    }
                }
            }
        }
        self
    }

    /// Divides a few neighbours afresh, again and again. That finds shapes which no trade leads to.
    pub fn rebuilt(mut self, search: &mut Search) -> Self {
        let mut failures = 0;
        while search.work_left() > 0 && failures < PATIENCE * self.members.len() {
            let cluster = self.cluster(search);
            let gained = cluster.len() > 1 && self.rebuild(&cluster, search);
            failures = if gained { 0 } else { failures + 1 };
        }
        self
    }

    fn trade(&mut self, a: Part, b: Part, search: &mut Search) -> bool {
        let (vertices, sizes, graph) = self.cut_out(&[a, b], search);
        let mut sides = vec![Side::Left; sizes[0]];
        sides.resize(vertices.len(), Side::Right);
        let ones = vec![1; vertices.len()];
        let mut halves = Halves::new(&graph, &ones, sides, sizes[0]);
        let before = halves.score();
        halves.refine(search);
        let gained = halves.score() < before;
        if gained {
            let parts = halves.into_sides().into_iter().map(|side| side as Part);
            self.put_back(&[a, b], &vertices, parts);
        }
        gained
    }

    fn rebuild(&mut self, cluster: &[Part], search: &mut Search) -> bool {
        let (vertices, sizes, graph) = self.cut_out(cluster, search);
        let before = graph.cut(&pieces(0.., &sizes));
        let parts = Parts::new(&graph, divide(&graph, &sizes, search), sizes.len())
            .traded(search)
            .into_parts();
        let after = graph.cut(&parts);
        // An equal cut is taken too, so that the search drifts.
        if after <= before {
            self.put_back(cluster, &vertices, parts.into_iter());
        }
        after < before
    }

    /// A few parts that hang together.
    fn cluster(&self, search: &mut Search) -> Vec<Part> {
        let wanted = 2 + search.below(MOST_REBUILT_AT_ONCE - 1);
        let mut cluster = vec![search.below(self.members.len()) as Part];
        while cluster.len() < wanted {
            let neighbours = self.neighbours(&cluster, search);
            if neighbours.is_empty() {
                break;
            }
            let heavier_of_two =
                (search.below(neighbours.len())).min(search.below(neighbours.len()));
            cluster.push(neighbours[heavier_of_two].0);
        }
        search.shuffle(&mut cluster);
        cluster
    }

    /// The parts that touch `cluster`, the heaviest first.
    fn neighbours(&self, cluster: &[Part], search: &mut Search) -> Vec<(Part, Weight)> {
        let mut outward = Vec::new();
        for &vertex in cluster.iter().flat_map(|&part| &self.members[part as usize]) {
            for (other, weight) in self.graph.links_of(vertex) {
                search.spend(1);
                let part = self.parts[other as usize];
                if !cluster.contains(&part) {
                    outward.push((part, weight));
                }
            }
        }
        search.spend(1 + 2 * outward.len());
        summed(&mut outward)
            .sorted_by_key(|&(_, weight)| Reverse(weight))
            .take(MOST_NEIGHBOURS)
            .collect()
    }

    /// The vertices of `cluster` part by part, the sizes of those parts, and the links among them.
    fn cut_out(
        &mut self,
        cluster: &[Part],
        search: &mut Search,
    ) -> (Vec<Vertex>, Vec<usize>, Graph) {
        let members = cluster.iter().map(|&part| &self.members[part as usize]);
        let vertices: Vec<Vertex> = members.clone().flatten().copied().collect();
        let graph = self.subgraphs.among(&vertices);
        let links_looked_at = vertices.len() * self.graph.size() / self.parts.len();
        search.spend(links_looked_at + graph.size());
        (vertices, members.map(Vec::len).collect(), graph)
    }

    /// `places` gives for each of `vertices` an index into `cluster`.
    fn put_back(
        &mut self,
        cluster: &[Part],
        vertices: &[Vertex],
        places: impl Iterator<Item = Part>,
    ) {
        for &part in cluster {
            self.members[part as usize].clear();
        }
        for (&vertex, place) in vertices.iter().zip(places) {
            let part = cluster[place as usize];
            self.parts[vertex as usize] = part;
            self.members[part as usize].push(vertex);
        }
    }
}
