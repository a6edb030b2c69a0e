//! What a datatype holds, and whether its bytes lie in memory as they would in a message.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use mpi_sys::{self as ffi, MPI_Comm, MPI_Datatype};
use rankplan_runtime::never_copy;

use crate::abi::{self, Kind, Result, check, is_null, output};
use crate::world;

/// A larger element is taken to have gaps, which is slower and never wrong.
const LARGEST_PROBE: usize = 1 << 20;

/// The numbers that the runtime reduces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F32,
    F64,
}

/// Evaluates `$work` with `$T` as the type of a [`Number`].
macro_rules! with_number {
    ($number:expr, $T:ident => $work:expr) => {
        with_number!(@each $number, $T => $work,
            U8 u8, I8 i8, U16 u16, I16 i16, U32 u32, I32 i32, U64 u64, I64 i64, F32 f32, F64 f64)
    };
    (@each $number:expr, $T:ident => $work:expr, $($Number:ident $Type:ty),+) => {
        match $number {
            $($crate::datatype::Number::$Number => {
                type $T = $Type;
                $work
            })+
        }
    };
}
pub(crate) use with_number;

#[derive(Clone, Copy)]
pub struct Datatype {
    pub handle: MPI_Datatype,
    /// The bytes of one element in a message.
    pub size: usize,
    /// What a predefined type consists of: one of these, or two if it is complex.
    pub number: Option<Number>,
    kind: Option<Kind>,
}

// SAFETY: only predefined types are shared, and their handles are constants.
unsafe impl Send for Datatype {}
// SAFETY: as above.
unsafe impl Sync for Datatype {}

impl Datatype {
    /// One of the usual predefined types. MPI must be running.
    #[inline(always)]
    pub fn predefined(handle: MPI_Datatype) -> Option<Self> {
        static KNOWN: OnceLock<Vec<Datatype>> = OnceLock::new();
        // The sizes of Fortran's types depend on its compiler.
        let measure = |it: &abi::Predefined| {
            let measured = Self::measure(it.handle).filter(|measured| measured.size > 0)?;
            Some(Self { number: number(it.kind, measured.size), kind: Some(it.kind), ..measured })
        };
        let known = KNOWN.get_or_init(|| abi::predefined().iter().filter_map(measure).collect());
        known.iter().find(|it| it.handle == handle).copied()
    }

    /// Nothing if MPI would refuse the handle in a message.
    #[inline(always)]
    pub fn of(handle: MPI_Datatype) -> Option<Self> {
        Self::predefined(handle).or_else(|| Self::measure(handle))
    }

    #[inline(never)]
    fn measure(handle: MPI_Datatype) -> Option<Self> {
        let quiet = world::get()?.channel;
        // SAFETY: a handle that is not null is the caller's, and no byte is packed.
        let size = unsafe {
            if is_null(handle, ffi::RSMPI_DATATYPE_NULL) {
                return None;
            }
            // This finds a type that is not committed, on every rank and without calling a handler.
            let (from, to) = (&0_u8, &mut 0_u8);
            let (from, to) = (ptr::from_ref(from).cast(), ptr::from_mut(to).cast());
            check(ffi::PMPI_Pack(from, 0, handle, to, 1, &mut 0, quiet)).ok()?;
            output(|it| ffi::PMPI_Type_size_x(handle, it)).ok()?
        };
        Some(Self { handle, size: size.try_into().ok()?, number: None, kind: None })
    }

    pub fn is_complex(self) -> bool {
        self.kind == Some(Kind::Complex)
    }

    /// The distance from one element to the next.
    pub fn extent(self) -> Result<isize> {
        // SAFETY: the handle is live, and both bounds are written.
        unsafe { output(|it| ffi::PMPI_Type_get_extent_x(self.handle, &mut 0, it)) }
            .map(|extent| extent as isize)
    }

    /// Whether any number of elements is exactly the bytes from the buffer's address on, in order.
    #[inline(always)]
    pub fn is_dense(self, comm: MPI_Comm) -> Result<bool> {
        if self.kind.is_some() { Ok(true) } else { self.recall_or_probe(comm) }
    }

    /// The answer is kept as an attribute, and so goes when the type is freed.
    fn recall_or_probe(self, comm: MPI_Comm) -> Result<bool> {
        static KEY: OnceLock<Result<c_int>> = OnceLock::new();
        // SAFETY: the handle is live, the callbacks do nothing, and the value is no address.
        unsafe {
            let key = (*KEY.get_or_init(|| {
                let (copy, delete) = (Some(never_copy as _), Some(forget as _));
                output(|it| ffi::PMPI_Type_create_keyval(copy, delete, it, ptr::null_mut()))
            }))?;
            let (mut value, mut is_set) = (0_usize, 0);
            check(ffi::PMPI_Type_get_attr(self.handle, key, (&raw mut value).cast(), &mut is_set))?;
            if is_set == 0 {
                value = self.probe(comm)?.into();
                check(ffi::PMPI_Type_set_attr(
                    self.handle,
                    key,
                    ptr::without_provenance_mut(value),
                ))?;
            }
            Ok(value != 0)
        }
    }

    /// A type without gaps may still list its bytes in another order, which packing one shows.
    fn probe(self, comm: MPI_Comm) -> Result<bool> {
        let [mut lower, mut extent, mut true_lower, mut true_extent] = [0; 4];
        // SAFETY: the handle is live.
        unsafe {
            check(ffi::PMPI_Type_get_extent_x(self.handle, &mut lower, &mut extent))?;
            check(ffi::PMPI_Type_get_true_extent_x(
                self.handle,
                &mut true_lower,
                &mut true_extent,
            ))?;
        }
        let size = self.size;
        if size > LARGEST_PROBE || (true_lower, [extent, true_extent]) != (0, [size as _; 2]) {
            return Ok(false);
        }
        // Each round follows one byte of every position's number.
        for shift in (0..usize::BITS - size.leading_zeros()).step_by(8) {
            let element: Vec<u8> = (0..size).map(|position| (position >> shift) as u8).collect();
            let mut packed = vec![0_u8; size];
            let (from, to) = (element.as_ptr().cast(), packed.as_mut_ptr().cast());
            // SAFETY: the type spans `size` bytes, as checked above, and packs into as many.
            check(unsafe {
                ffi::PMPI_Pack(from, 1, self.handle, to, size as c_int, &mut 0, comm)
            })?;
            if packed != element {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn number(kind: Kind, size: usize) -> Option<Number> {
    Some(match (kind, size) {
        (Kind::Unsigned, 1) => Number::U8,
        (Kind::Signed, 1) => Number::I8,
        (Kind::Unsigned, 2) => Number::U16,
        (Kind::Signed, 2) => Number::I16,
        (Kind::Unsigned, 4) => Number::U32,
        (Kind::Signed, 4) => Number::I32,
        (Kind::Unsigned, 8) => Number::U64,
        (Kind::Signed, 8) => Number::I64,
        (Kind::Real, 4) | (Kind::Complex, 8) => Number::F32,
        (Kind::Real, 8) | (Kind::Complex, 16) => Number::F64,
        _ => return None,
    })
}

unsafe extern "C" fn forget(_: MPI_Datatype, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    abi::SUCCESS
}
