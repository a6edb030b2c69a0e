//! Seats the vertices of one node, level by level.

use crate::best::{improved, least_cut};
use crate::divide::work_to_divide;
use crate::graph::{Graph, Part, Subgraphs, Vertex, members};
use crate::lattice::Lattice;
use crate::search::Search;

/// A node or a part of one. Seats are numbered through the node, from 0.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Domain {
    /// Seats that are all equally close.
    Seats(Vec<u32>),
    Parts(Vec<Domain>),
}

impl Domain {
    fn seats(&self) -> Vec<u32> {
        match self {
            Self::Seats(seats) => seats.clone(),
            Self::Parts(parts) => parts.iter().flat_map(Self::seats).collect(),
        }
    }

    /// How many times a vertex is dealt on its way to a seat.
    fn depth(&self) -> usize {
        match self {
            Self::Seats(_) => 0,
            Self::Parts(parts) => 1 + parts.iter().map(Self::depth).max().unwrap_or(0),
        }
    }
}

/// The vertices of one node, numbered by the seats that they have now.
pub(crate) struct Inside<'a> {
    pub graph: &'a Graph,
    /// For a grid: it, and which of its vertices these are.
    pub geometry: Option<(&'a Lattice, &'a [Vertex])>,
}

impl Inside<'_> {
    /// For each seat, the vertex that should have it.
    pub fn seated(&self, node: &Domain, work: usize) -> Vec<Vertex> {
        let mut seated: Vec<Vertex> = (0..node.seats().len() as Vertex).collect();
        self.deal(node, &mut seated, work);
        seated
    }

    fn deal(&self, domain: &Domain, seated: &mut [Vertex], work: usize) {
        let Domain::Parts(parts) = domain else {
            return;
        };
        let seats: Vec<Vec<u32>> = parts.iter().map(Domain::seats).collect();
        let sizes: Vec<usize> = seats.iter().map(Vec::len).collect();
        let mut sitting: Vec<(Vertex, Part)> = ((0..).zip(&seats))
            .flat_map(|(part, seats)| seats.iter().map(move |&seat| (seat, part)))
            .map(|(seat, part)| (seated[seat as usize], part))
            .collect();
        sitting.sort_unstable();
        let (vertices, present): (Vec<Vertex>, Vec<Part>) = sitting.into_iter().unzip();

        let work_here = work / domain.depth();
        let best = self.partition(&vertices, &sizes, present.clone(), work_here);
        if best != present {
            let dealt = members(&best, sizes.len());
            for (&seat, &place) in seats.iter().flatten().zip(dealt.iter().flatten()) {
                seated[seat as usize] = vertices[place as usize];
            }
        }
        for part in parts {
            self.deal(part, seated, (work - work_here) / parts.len());
        }
    }

    fn partition(
        &self,
        vertices: &[Vertex],
        sizes: &[usize],
        present: Vec<Part>,
        work: usize,
    ) -> Vec<Part> {
        let graph = Subgraphs::of(self.graph).among(vertices);
        let mut guess = present;
        if let Some((lattice, in_lattice)) = self.geometry {
            let points: Vec<Vertex> =
                vertices.iter().map(|&vertex| in_lattice[vertex as usize]).collect();
            guess = least_cut(&graph, guess, [lattice.halved(&points, sizes)]);
            if work < 2 * work_to_divide(&graph, sizes.len()) {
                return guess;
            }
        }
        improved(&graph, sizes, guess, &mut Search::with_work(work))
    }
}
