//! Undirected graphs with weighted links, and the ways to make one from another.

use std::hash::{Hash, Hasher};

pub type Vertex = u32;
pub type Weight = u64;
pub(crate) type Part = u32;

/// What to multiply amounts by, so that they become whole weights whose `total` leaves room for sums
/// with a sign. It is a power of two, so whole amounts keep their exact ratios.
pub fn weight_scale(total: f64) -> f64 {
    const ROOM: f64 = (1u64 << 60) as f64;
    let mut scale = 1.0;
    while total > 0.0 && total * scale < ROOM / 2.0 && scale < f64::MAX / 2.0 {
        scale *= 2.0;
    }
    while total * scale > ROOM && scale > f64::MIN_POSITIVE {
        scale /= 2.0;
    }
    scale
}

/// A graph, stored or computed.
pub trait Links {
    fn vertex_count(&self) -> usize;

    /// Every link appears at both of its ends.
    fn links_of(&self, vertex: Vertex) -> impl Iterator<Item = (Vertex, Weight)>;

    /// Visits every link once.
    fn each_link(&self, mut visit: impl FnMut(Vertex, Vertex, Weight)) {
        for vertex in 0..self.vertex_count() as Vertex {
            for (other, weight) in self.links_of(vertex) {
                if vertex < other {
                    visit(vertex, other, weight);
                }
            }
        }
    }

    /// The weight of the links between different parts.
    fn cut(&self, parts: &[Part]) -> Weight {
        let mut cut = 0;
        self.each_link(|a, b, weight| {
            if parts[a as usize] != parts[b as usize] {
                cut += weight;
            }
        });
        cut
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Graph {
    /// Where the links of each vertex begin, and then where the last ones end.
    starts: Vec<usize>,
    links: Vec<(Vertex, Weight)>,
}

impl Graph {
    /// Links between the same two vertices are added up, in whichever direction they are given.
    /// Loops and links without weight are left out.
    pub fn new(
        vertex_count: usize,
        links: impl Iterator<Item = (Vertex, Vertex, Weight)> + Clone,
    ) -> Self {
        let links = links.filter(|&(a, b, weight)| a != b && weight > 0);
        let mut starts = vec![0; vertex_count + 1];
        for (a, b, _) in links.clone() {
            starts[a as usize + 1] += 1;
            starts[b as usize + 1] += 1;
        }
        for vertex in 0..vertex_count {
            starts[vertex + 1] += starts[vertex];
        }
        let mut unmerged = vec![(0, 0); starts[vertex_count]];
        let mut next = starts.clone();
        for (a, b, weight) in links {
            for (from, to) in [(a, b), (b, a)] {
                unmerged[next[from as usize]] = (to, weight);
                next[from as usize] += 1;
            }
        }
        let mut graph = Self::empty();
        for ends in starts.windows(2) {
            graph.push_vertex(&mut unmerged[ends[0]..ends[1]]);
        }
        graph
    }

    fn empty() -> Self {
        Self { starts: vec![0], links: Vec::new() }
    }

    fn push_vertex(&mut self, links: &mut [(Vertex, Weight)]) {
        self.links.extend(summed(links));
        self.starts.push(self.links.len());
    }

    /// The graph with a vertex for each group of another's vertices.
    pub(crate) fn merged(whole: &impl Links, groups: &[Part], group_count: usize) -> Self {
        let mut graph = Self::empty();
        let mut outward = Vec::new();
        let mut by_group: Vec<Vertex> = (0..groups.len() as Vertex).collect();
        by_group.sort_by_key(|&vertex| groups[vertex as usize]);
        let mut vertices = by_group.into_iter().peekable();
        for group in 0..group_count as Part {
            outward.clear();
            while let Some(vertex) = vertices.next_if(|&vertex| groups[vertex as usize] == group) {
                let links = whole.links_of(vertex);
                let links = links.map(|(other, weight)| (groups[other as usize], weight));
                outward.extend(links.filter(|link| link.0 != group));
            }
            graph.push_vertex(&mut outward);
        }
        graph
    }

    /// Without the lightest links, which together weigh at most `1 / parts_of_total` of all.
    /// Nothing if that leaves most of them.
    pub(crate) fn without_lightest(&self, parts_of_total: Weight) -> Option<Self> {
        let mut weights: Vec<Weight> = self.links.iter().map(|link| link.1).collect();
        weights.sort_unstable();
        let mut spare = weights.iter().sum::<Weight>() / parts_of_total;
        let is_kept =
            |&&weight: &&Weight| spare.checked_sub(weight).map(|rest| spare = rest).is_none();
        let lightest_kept = *weights.iter().find(is_kept)?;
        let dropped = weights.partition_point(|&weight| weight < lightest_kept);
        (dropped * 4 > weights.len()).then(|| {
            let mut graph = Self::empty();
            for vertex in 0..self.vertex_count() as Vertex {
                graph.links.extend(self.links_of(vertex).filter(|link| link.1 >= lightest_kept));
                graph.starts.push(graph.links.len());
            }
            graph
        })
    }

    /// The work of visiting all of it.
    pub(crate) fn size(&self) -> usize {
        self.starts.len() + self.links.len()
    }
}

/// Hashing each number by itself would take a tenth of the time for a large grid.
impl Hash for Graph {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let ends = self.links.iter().map(|link| link.0).collect::<Vec<_>>();
        let total = self.links.iter().map(|link| link.1).sum::<Weight>();
        (ends, total).hash(state);
    }
}

impl Links for Graph {
    fn vertex_count(&self) -> usize {
        self.starts.len() - 1
    }

    fn links_of(&self, vertex: Vertex) -> impl Iterator<Item = (Vertex, Weight)> {
        let vertex = vertex as usize;
        self.links[self.starts[vertex]..self.starts[vertex + 1]].iter().copied()
    }
}

/// Cuts graphs out of one, each in time that depends on its own size.
pub(crate) struct Subgraphs<'a, L> {
    whole: &'a L,
    /// Each vertex's number in the graph that is being cut out.
    numbers: Vec<Option<Vertex>>,
}

impl<'a, L: Links> Subgraphs<'a, L> {
    pub fn of(whole: &'a L) -> Self {
        let numbers = vec![None; whole.vertex_count()];
        Self { whole, numbers }
    }

    /// The links among `vertices`, which are numbered by their place in that list.
    pub fn among(&mut self, vertices: &[Vertex]) -> Graph {
        for (number, &vertex) in (0..).zip(vertices) {
            self.numbers[vertex as usize] = Some(number);
        }
        let mut graph = Graph::empty();
        let mut inward = Vec::new();
        for &vertex in vertices {
            inward.clear();
            inward.extend(
                self.whole
                    .links_of(vertex)
                    .filter_map(|(other, weight)| Some((self.numbers[other as usize]?, weight))),
            );
            graph.push_vertex(&mut inward);
        }
        for &vertex in vertices {
            self.numbers[vertex as usize] = None;
        }
        graph
    }
}

/// One link to each end, in ascending order, with the weight of all that go there.
pub(crate) fn summed(links: &mut [(Vertex, Weight)]) -> impl Iterator<Item = (Vertex, Weight)> {
    links.sort_unstable_by_key(|link| link.0);
    links.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|link| link.1).sum()))
}

/// The vertices of each part, in ascending order.
pub(crate) fn members(parts: &[Part], part_count: usize) -> Vec<Vec<Vertex>> {
    let mut members = vec![Vec::new(); part_count];
    for (vertex, &part) in (0..).zip(parts) {
        members[part as usize].push(vertex);
    }
    members
}

/// The parts of the vertices if `sequence` is cut into pieces of these sizes.
pub(crate) fn pieces(sequence: impl IntoIterator<Item = Vertex>, sizes: &[usize]) -> Vec<Part> {
    let mut parts = vec![0; sizes.iter().sum()];
    let in_turn = (0..).zip(sizes).flat_map(|(part, &size)| std::iter::repeat_n(part, size));
    for (vertex, part) in sequence.into_iter().zip(in_turn) {
        parts[vertex as usize] = part;
    }
    parts
}
