//! One collective, and what each rank gives to it and gets from it.

use rankplan_model::job::{Element, Op};
use rankplan_runtime as runtime;

use super::pattern::Pattern;

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub op: Op,
    /// These two matter only to reductions.
    pub element: Element,
    pub reduction: runtime::Op,
    /// As in `--collective`: the vector of a reduction or broadcast, and otherwise one part.
    pub bytes: usize,
    pub root: usize,
    /// Some parts are shorter, and some empty.
    pub is_uneven: bool,
    pub is_in_place: bool,
    pub is_shared: bool,
    /// The receivers of a broadcast leave gaps between blocks.
    pub has_gaps: bool,
}

/// A stretch of a buffer, and what it must hold.
pub struct Part {
    pub pattern: Pattern,
    /// In values.
    pub start: usize,
    pub bytes: usize,
}

impl Call {
    pub fn new(op: Op, element: Element, bytes: usize) -> Self {
        let element = if op.reduces() { element } else { Element::U8 };
        Self {
            op,
            element,
            reduction: runtime::Op::Sum,
            bytes: bytes.next_multiple_of(element.bytes() as usize),
            root: 0,
            is_uneven: false,
            is_in_place: false,
            is_shared: false,
            has_gaps: false,
        }
    }

    pub fn width(self) -> usize {
        self.element.bytes() as usize
    }

    /// The number of values that each rank gets from a reduce-scatter.
    pub fn shares(self, ranks: usize) -> Vec<usize> {
        let len = self.bytes / self.width();
        let edge = |rank: usize| match self.is_uneven {
            true if rank % 3 == 1 && rank < ranks => rank - 1,
            _ => rank,
        };
        let edge = |rank| (edge(rank) as u128 * len as u128 / ranks as u128) as usize;
        (0..ranks).map(|rank| edge(rank + 1) - edge(rank)).collect()
    }

    /// The parts of a rank's input and of its output.
    pub fn parts(self, rank: usize, ranks: usize) -> [Vec<Part>; 2] {
        let Self { op, element, reduction, bytes, root, .. } = self;
        // It is as long as the reply, so that the two can be swapped in place.
        let message = |from: usize, to: usize| {
            let uneven = self.is_uneven && op != Op::Bcast;
            let bytes = if uneven { bytes * ((from + to + 2) % 3) / 2 } else { bytes };
            Part { pattern: Pattern::message(from, to), start: 0, bytes }
        };
        let from_all = |to| (0..ranks).map(|from| message(from, to)).collect();
        let to_all = |from| (0..ranks).map(|to| message(from, to)).collect();
        let at_root = |parts: &dyn Fn() -> Vec<Part>| if rank == root { parts() } else { vec![] };
        let own = || {
            let pattern = Pattern::contribution(element, reduction, rank, ranks);
            vec![Part { pattern, start: 0, bytes }]
        };
        let total = |start, bytes| {
            vec![Part { pattern: Pattern::total(element, reduction, ranks), start, bytes }]
        };
        match op {
            Op::Bcast => [at_root(&|| vec![message(root, 0)]), vec![message(root, 0)]],
            Op::Gather => [vec![message(rank, root)], at_root(&|| from_all(root))],
            Op::Scatter => [at_root(&|| to_all(root)), vec![message(root, rank)]],
            Op::Allgather => [vec![message(rank, 0)], from_all(0)],
            Op::Alltoall => [to_all(rank), from_all(rank)],
            Op::Reduce => [own(), at_root(&|| total(0, bytes))],
            Op::Allreduce => [own(), total(0, bytes)],
            Op::ReduceScatter => {
                let shares = self.shares(ranks);
                [own(), total(shares[..rank].iter().sum(), shares[rank] * self.width())]
            }
        }
    }

    /// The number of values in each part of the one buffer that has a part for every rank.
    pub fn counts(self, [input, output]: &[Vec<Part>; 2], ranks: usize) -> Vec<usize> {
        match self.op {
            Op::ReduceScatter => self.shares(ranks),
            Op::Scatter => input.iter().map(|part| part.bytes).collect(),
            _ => output.iter().map(|part| part.bytes).collect(),
        }
    }
}
