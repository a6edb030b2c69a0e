//! A collective on buffers.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use rankplan_model::job::{Element, Op};
use rankplan_runtime::{self as runtime, Communicator, Source, Target};

use super::call::{Call, Part};
use super::memory::Memory;
use super::native::Native;
use super::pattern::with_type;
use super::{Carrier, Trial};
use crate::error::Result;
use crate::team::Team;

const GAP: usize = 8;

pub struct Exchange {
    call: Call,
    native: Option<Native>,
    counts: Vec<usize>,
    parts: [Vec<Part>; 2],
    /// None if the input is in the output's memory.
    input: Option<Memory>,
    output: Memory,
    /// Where the input and the output are in their memory.
    ranges: [Range<usize>; 2],
    /// The bytes between two gaps in the output, if it has any.
    block: Option<usize>,
    sample: usize,
}

impl Exchange {
    /// MPI is always given ordinary buffers without gaps, and does not work in place.
    pub fn new(team: &mut Team, mut call: Call, carrier: Carrier) -> Result<Self> {
        let (rank, is_native) = (team.rank(), carrier == Carrier::Mpi);
        if is_native {
            call = Call { is_in_place: false, is_shared: false, has_gaps: false, ..call };
        }
        let parts = call.parts(rank, team.size());
        let counts = call.counts(&parts, team.size());
        let native = is_native.then(|| Native::new(call, &counts, team.size())).transpose()?;

        let total =
            |parts: &Vec<Part>| parts.iter().map(|it| it.bytes).fold(0, usize::saturating_add);
        let [read, written] = parts.each_ref().map(total);
        let block = (1..=4096).rfind(|&it| written.is_multiple_of(it));
        let block = block.filter(|_| call.has_gaps && rank != call.root);
        let written = block.map_or(written, |block| written / block * (block + GAP));

        let is_in_place = call.is_in_place || call.op == Op::Bcast;
        let mut memory = |len| Memory::new(team, len, call.is_shared);
        let input = (!is_in_place).then(|| memory(read)).transpose()?;
        let output = memory(if is_in_place { read.max(written) } else { written })?;
        // In place, the shorter of the two is this rank's part of the longer.
        let own = counts.get(..rank).map_or(0, |it| it.iter().sum::<usize>() * call.width());
        let start = |len| if is_in_place && 0 < len && len < output.len() { own } else { 0 };
        let ranges = [read, written].map(|len| start(len)..start(len) + len);
        Ok(Self { call, native, counts, parts, input, output, ranges, block, sample: 0 })
    }

    pub fn output(&self) -> Vec<u8> {
        let output = &self.output[self.ranges[1].clone()];
        let Some(block) = self.block else { return output.to_vec() };
        output.chunks(block + GAP).map(|it| &it[..block]).collect::<Vec<_>>().concat()
    }

    fn reduce<T: runtime::Element>(&mut self, ranks: &mut Communicator) -> runtime::Result<()> {
        let (Call { op, reduction, root, .. }, counts) = (self.call, &self.counts);
        let output: &mut [T] = cast_slice_mut(&mut self.output);
        match (op, self.input.as_deref().map(cast_slice)) {
            (Op::Allreduce, Some(input)) => ranks.allreduce(input, output, reduction),
            (Op::Allreduce, None) => ranks.allreduce_in_place(output, reduction),
            (Op::Reduce, Some(input)) => ranks.reduce(input, output, reduction, root),
            (Op::Reduce, None) => ranks.reduce_in_place(output, reduction, root),
            (_, Some(input)) => ranks.reduce_scatter(input, output, counts, reduction),
            (_, None) => ranks.reduce_scatter_in_place(output, counts, reduction),
        }
    }

    fn deliver(&mut self, ranks: &mut Communicator) -> runtime::Result<()> {
        let Call { op, root, is_uneven, .. } = self.call;
        let (mut source, mut target) = (
            self.input.as_deref().map(Source::from),
            match self.block {
                Some(block) => Target::strided(&mut self.output, block, block + GAP)?,
                None => Target::from(&mut *self.output),
            },
        );
        if is_uneven {
            // They are ignored where a buffer is not divided.
            source = source.map(|source| source.in_parts(&self.counts));
            target = target.in_parts(&self.counts);
        }
        match (op, source) {
            (Op::Bcast, _) => ranks.broadcast(target, root),
            (Op::Gather, Some(source)) => ranks.gather(source, target, root),
            (Op::Gather, None) => ranks.gather_in_place(target, root),
            (Op::Scatter, Some(source)) => ranks.scatter(source, target, root),
            (Op::Scatter, None) => ranks.scatter_in_place(target, root),
            (Op::Allgather, Some(source)) => ranks.allgather(source, target),
            (Op::Allgather, None) => ranks.allgather_in_place(target),
            (_, Some(source)) => ranks.alltoall(source, target),
            (_, None) => ranks.alltoall_in_place(target),
        }
    }
}

/// Each part, with its place in a buffer in which the first starts at `start`.
fn placed(parts: &[Part], start: usize) -> impl Iterator<Item = (&Part, Range<usize>)> {
    parts.iter().scan(start, |end, part| {
        *end += part.bytes;
        Some((part, *end - part.bytes..*end))
    })
}

impl Trial for Exchange {
    fn prepare(&mut self) -> Result<()> {
        self.sample += 1;
        let memory = self.input.as_mut().unwrap_or(&mut self.output);
        for (part, place) in placed(&self.parts[0], self.ranges[0].start) {
            part.pattern.write(part.start + self.sample, &mut memory[place]);
        }
        Ok(())
    }

    fn run(&mut self, team: &mut Team) -> Result<()> {
        let input = self.input.as_deref().unwrap_or_default();
        match &mut self.native {
            Some(native) => native.run(&team.mpi, input, &mut self.output),
            None if self.call.op.reduces() => {
                with_type!(self.call.element, T => self.reduce::<T>(&mut team.runtime)?)
            }
            None => self.deliver(&mut team.runtime)?,
        }
        Ok(())
    }

    fn wrong(&self) -> u64 {
        let wrong =
            |part: &Part, at, memory| part.pattern.wrong(part.start + self.sample + at, memory);
        let Some(block) = self.block else {
            let parts = placed(&self.parts[1], self.ranges[1].start);
            return parts.map(|(part, place)| wrong(part, 0, &self.output[place])).sum();
        };
        let blocks = self.output.chunks(block + GAP).enumerate();
        blocks.map(|(index, it)| wrong(&self.parts[1][0], index * block, &it[..block])).sum()
    }
}

/// Every rank copies an allreduce's input to its output, which no allreduce can do without.
pub struct Copying(pub Exchange);

impl Trial for Copying {
    fn prepare(&mut self) -> Result<()> {
        self.0.prepare()
    }

    fn run(&mut self, _: &mut Team) -> Result<()> {
        self.0.output.copy_from_slice(self.0.input.as_deref().unwrap_or_default());
        Ok(())
    }

    fn wrong(&self) -> u64 {
        self.0.parts[0].iter().map(|part| part.pattern.wrong(self.0.sample, &self.0.output)).sum()
    }
}
