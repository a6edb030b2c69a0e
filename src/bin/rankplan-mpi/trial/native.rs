//! MPI's own collectives, called as a program without the runtime would call them.

use std::ffi::c_int;
use std::sync::LazyLock;

use bytemuck::{cast_slice, cast_slice_mut};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use mpi::datatype::Equivalence;
use mpi::ffi;
use mpi::raw::AsRaw;
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use rankplan_model::job::{Element, Op};
use rankplan_runtime as runtime;

use super::call::Call;
use super::memory::zeroed;
use super::pattern::with_type;
use crate::error::{Error, Result};
use crate::observe;

/// `MPI_IN_PLACE`, which the `mpi` crate does not export.
static IN_PLACE: LazyLock<usize> =
    LazyLock::new(|| if observe::library().is_open_mpi() { 1 } else { usize::MAX });

pub struct Native {
    call: Call,
    ranks: usize,
    counts: Vec<c_int>,
    starts: Vec<c_int>,
    /// MPI has no half-precision types, so the input and the output are converted in these.
    wide: Option<[Vec<f32>; 2]>,
}

impl Native {
    pub fn new(call: Call, counts: &[usize], ranks: usize) -> Result<Self> {
        let longest = call.bytes.saturating_mul(if call.op.joins_parts() { ranks } else { 1 });
        if longest > c_int::MAX as usize {
            return Err(Error::TooLongForMpi(longest as u64));
        }
        let counts: Vec<c_int> = counts.iter().map(|&count| count as c_int).collect();
        let starts = counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count)));
        let wide = match call.element {
            Element::F16 | Element::Bf16 => {
                Some([zeroed(call.bytes / 2)?, zeroed(call.bytes / 2)?])
            }
            _ => None,
        };
        Ok(Self { call, ranks, starts: starts.collect(), counts, wide })
    }

    /// The buffers are as long as [`Call::parts`] says.
    pub fn run(&mut self, world: &SimpleCommunicator, input: &[u8], output: &mut [u8]) {
        let Some([mut from, mut to]) = self.wide.take() else {
            return self.call(world, input, output);
        };
        let result = &mut to[..output.len() / 2];
        widen(self.call.element, input, &mut from);
        self.call(world, cast_slice(&from), cast_slice_mut(result));
        match self.call.element {
            Element::F16 => cast_slice_mut::<_, f16>(output).convert_from_f32_slice(result),
            _ => cast_slice_mut::<_, bf16>(output).convert_from_f32_slice(result),
        }
        self.wide = Some([from, to]);
    }

    fn call(&self, world: &SimpleCommunicator, input: &[u8], output: &mut [u8]) {
        let Call { op, element, reduction, root, is_uneven, .. } = self.call;
        let (width, datatype) = with_type!(element, T => (size_of::<T>(), T::equivalent_datatype().as_raw());
            U8 u8, I8 i8, U16 u16, I16 i16, U32 u32, I32 i32, U64 u64, I64 i64, F16 f32, Bf16 f32, F32 f32, F64 f64);
        let [read, written] = [input.len(), output.len()].map(|len| (len / width) as c_int);
        let (from, to) = (input.as_ptr().cast(), output.as_mut_ptr().cast());
        // Empty slices may have one address, which MPICH takes for overlap and Open MPI for
        // `MPI_IN_PLACE`.
        let spare = &mut [0_u64; 2];
        let from = if read == 0 { (&raw const spare[0]).cast() } else { from };
        let to = if written == 0 { (&raw mut spare[1]).cast() } else { to };
        let (counts, starts) = (self.counts.as_ptr(), self.starts.as_ptr());
        let (part, root, ranks) = (self.call.bytes as c_int, root as c_int, world.as_raw());
        let t = datatype;
        // SAFETY: MPI is running, and the buffers and the counts come from one `Call`, which gives
        // each rank the lengths that the operation reads and writes there.
        unsafe {
            let reduction = match reduction {
                runtime::Op::Sum => ffi::RSMPI_SUM,
                runtime::Op::Product => ffi::RSMPI_PROD,
                runtime::Op::Min => ffi::RSMPI_MIN,
                runtime::Op::Max => ffi::RSMPI_MAX,
            };
            match (op, is_uneven) {
                (Op::Bcast, _) => ffi::MPI_Bcast(to, written, t, root, ranks),
                (Op::Reduce, _) => ffi::MPI_Reduce(from, to, read, t, reduction, root, ranks),
                (Op::Allreduce, _) => ffi::MPI_Allreduce(from, to, read, t, reduction, ranks),
                (Op::ReduceScatter, _) => {
                    ffi::MPI_Reduce_scatter(from, to, counts, t, reduction, ranks)
                }
                (Op::Gather, false) => ffi::MPI_Gather(from, part, t, to, part, t, root, ranks),
                (Op::Gather, true) => {
                    ffi::MPI_Gatherv(from, read, t, to, counts, starts, t, root, ranks)
                }
                (Op::Scatter, false) => ffi::MPI_Scatter(from, part, t, to, part, t, root, ranks),
                (Op::Scatter, true) => {
                    ffi::MPI_Scatterv(from, counts, starts, t, to, written, t, root, ranks)
                }
                (Op::Allgather, false) => ffi::MPI_Allgather(from, part, t, to, part, t, ranks),
                (Op::Allgather, true) => {
                    ffi::MPI_Allgatherv(from, read, t, to, counts, starts, t, ranks)
                }
                (Op::Alltoall, false) => ffi::MPI_Alltoall(from, part, t, to, part, t, ranks),
                (Op::Alltoall, true) => {
                    ffi::MPI_Alltoallv(from, counts, starts, t, to, counts, starts, t, ranks)
                }
            };
        }
    }

    /// Completes `whole`, in which each rank has its share of this reduce-scatter in place.
    pub fn allgather_in_place(&self, world: &SimpleCommunicator, whole: &mut [f32]) {
        assert_eq!(self.counts.iter().sum::<c_int>() as usize, whole.len());
        assert_eq!(world.size() as usize, self.ranks);
        let (to, ranks) = (whole.as_mut_ptr().cast(), world.as_raw());
        let (counts, starts) = (self.counts.as_ptr(), self.starts.as_ptr());
        let in_place = std::ptr::without_provenance(*IN_PLACE);
        let are_equal = whole.len().is_multiple_of(self.ranks);
        // SAFETY: MPI is running, and the counts are those of the buffer, as just checked.
        unsafe {
            let t = ffi::RSMPI_FLOAT;
            match are_equal {
                true => ffi::MPI_Allgather(in_place, 0, t, to, self.counts[0], t, ranks),
                false => ffi::MPI_Allgatherv(in_place, 0, t, to, counts, starts, t, ranks),
            };
        }
    }
}

/// From the bytes of `f16` or `bf16` values.
pub fn widen(element: Element, values: &[u8], wide: &mut [f32]) {
    match element {
        Element::F16 => cast_slice::<_, f16>(values).convert_to_f32_slice(wide),
        // The `half` crate's loop looks for NaNs, which would flatter the runtime.
        _ => (wide.iter_mut().zip(cast_slice::<_, u16>(values)))
            .for_each(|(wide, &bits)| *wide = f32::from_bits(u32::from(bits) << 16)),
    }
}
