//! A Cartesian grid, whose links are computed and not stored.

use itertools::Itertools;

use crate::graph::{Links, Part, Vertex, Weight, pieces};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Axis {
    pub length: u32,
    /// Whether its last vertex is a neighbour of its first.
    pub periodic: bool,
    /// Of each link along it.
    pub weight: Weight,
}

#[derive(Debug, Clone)]
pub struct Lattice {
    /// Each with the difference in number between neighbours along it.
    pub(crate) axes: Vec<(Axis, u32)>,
    vertex_count: u32,
}

impl Lattice {
    /// The vertices are numbered with the last axis changing fastest, and their count fits a `Vertex`.
    pub fn new(axes: &[Axis]) -> Self {
        let mut vertex_count = 1;
        let mut strided = Vec::new();
        for &axis in axes.iter().rev().filter(|axis| axis.length > 1) {
            strided.insert(0, (axis, vertex_count));
            vertex_count *= axis.length;
        }
        Self { axes: strided, vertex_count }
    }

    /// Parts of `vertices`, by their places in that list, from cutting across the widest direction
    /// again and again. It looks at no link, and so is cheap for any shape.
    pub(crate) fn halved(&self, vertices: &[Vertex], sizes: &[usize]) -> Vec<Part> {
        let coordinates: Vec<Vec<u32>> = (self.axes.iter())
            .map(|(axis, stride)| vertices.iter().map(move |vertex| vertex / stride % axis.length))
            .map(Iterator::collect)
            .collect();
        let mut sequence: Vec<Vertex> = (0..vertices.len() as Vertex).collect();
        self.halve(&coordinates, &mut sequence, sizes);
        pieces(sequence, sizes)
    }

    fn halve(&self, coordinates: &[Vec<u32>], places: &mut [Vertex], sizes: &[usize]) {
        if sizes.len() < 2 {
            return;
        }
        let cost_of_cutting = |(along, (axis, _)): &(&Vec<u32>, &(Axis, u32))| {
            let ends = places.iter().map(|&place| along[place as usize]).minmax();
            match ends.into_option() {
                Some((least, most)) if most > least => axis.weight / u64::from(most - least + 1),
                _ => Weight::MAX,
            }
        };
        let Some((along, _)) = coordinates.iter().zip(&self.axes).min_by_key(cost_of_cutting)
        else {
            return;
        };
        let (left_sizes, right_sizes) = sizes.split_at(sizes.len() / 2);
        let left_count = left_sizes.iter().sum();
        places.select_nth_unstable_by_key(left_count, |&place| (along[place as usize], place));
        let (left, right) = places.split_at_mut(left_count);
        self.halve(coordinates, left, left_sizes);
        self.halve(coordinates, right, right_sizes);
    }
}

impl Links for Lattice {
    fn vertex_count(&self) -> usize {
        self.vertex_count as usize
    }

    /// On a periodic axis of length 2 the one neighbour comes twice, as it is sent to twice.
    fn links_of(&self, vertex: Vertex) -> impl Iterator<Item = (Vertex, Weight)> {
        self.axes.iter().flat_map(move |&(axis, stride)| {
            let (at, last) = (vertex / stride % axis.length, axis.length - 1);
            let below = match at {
                0 => axis.periodic.then(|| vertex + last * stride),
                _ => Some(vertex - stride),
            };
            let above = match at == last {
                true => axis.periodic.then(|| vertex - last * stride),
                false => Some(vertex + stride),
            };
            (below.into_iter().chain(above)).map(move |other| (other, axis.weight))
        })
    }

    fn each_link(&self, mut visit: impl FnMut(Vertex, Vertex, Weight)) {
        for &(axis, stride) in &self.axes {
            let to_last = stride * (axis.length - 1);
            for first in (0..self.vertex_count).step_by((stride * axis.length) as usize) {
                for vertex in first..first + to_last {
                    visit(vertex, vertex + stride, axis.weight);
                }
                if axis.periodic {
                    for vertex in first..first + stride {
                        visit(vertex, vertex + to_last, axis.weight);
                    }
                }
            }
        }
    }
}
