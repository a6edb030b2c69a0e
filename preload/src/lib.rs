//! The library that `LD_PRELOAD` names. It defines MPI's entry points, and links no MPI.
//!
//! Shells, interpreters and their children load it too, and an MPI library would bring its signal
//! handlers and its dependencies into all of them. So no MPI is touched until an entry point is
//! called. Then this library loads the engine, which lies beside it, and gives it each call together
//! with the definition that the program would have reached without us.

mod engine;
mod image;
mod loader;
mod names;

use std::ffi::{CStr, c_int};
use std::mem::transmute;
use std::ptr::NonNull;
use std::sync::OnceLock;

use self::loader::Symbol;

/// Any argument of an MPI function. Linux's 64-bit calling conventions give each integer and pointer
/// one register or stack slot, so it is passed on intact whether a handle is an int or a pointer.
type Word = usize;
const _: () = assert!(size_of::<Word>() == 8, "only 64-bit targets are supported");

/// Where the calls of one entry point go.
struct Route {
    next: Symbol,
    engine: Option<Symbol>,
}

impl Route {
    fn find(name: &CStr, in_engine: &CStr) -> Option<Self> {
        let next = loader::next(name)?;
        let is_mpis = !names::is_namesake(name, next, loader::next);
        Some(Self { next, engine: is_mpis.then(|| engine::function(in_engine)).flatten() })
    }

    /// Without a report, the engine has no use for most calls that it only counts.
    fn find_counted(name: &CStr, in_engine: &CStr) -> Option<Self> {
        let Self { next, engine } = Self::find(name, in_engine)?;
        Some(Self { next, engine: engine.filter(|_| engine::wants_call(in_engine)) })
    }

    /// Not generic and not inlined, since hundreds of entry points call it.
    #[cold]
    fn settle(
        route: &'static OnceLock<Option<Self>>,
        find: fn(&CStr, &CStr) -> Option<Self>,
        name: &CStr,
        in_engine: &CStr,
    ) -> &'static Option<Self> {
        route.get_or_init(|| find(name, in_engine))
    }
}

fn undefined<T>(name: &str) -> T {
    engine::fail(format_args!("the program calls {name}, which none of its libraries defines"))
}

macro_rules! c_text {
    ($($part:expr),+) => {
        const {
            match CStr::from_bytes_with_nul(concat!($($part,)+ "\0").as_bytes()) {
                Ok(text) => text,
                Err(_) => unreachable!(),
            }
        }
    };
}

macro_rules! word {
    ($argument:ident) => {
        Word
    };
}

/// Defines the symbol `$name`, whose calls go to the engine's `rankplan_$entry` if there is one.
macro_rules! entry {
    ($name:expr, $entry:expr, ($($argument:ident),+) -> $Result:ty, else $otherwise:expr) => {
        entry!(@by find, $name, $entry, ($($argument),+) -> $Result, else $otherwise);
    };
    (@by $find:ident, $name:expr, $entry:expr, ($($argument:ident),+) -> $Result:ty,
        else $otherwise:expr
    ) => {
        const _: () = {
            // An error handler in C++ may throw through this frame.
            #[unsafe(export_name = $name)]
            unsafe extern "C-unwind" fn entry($($argument: Word),+) -> $Result {
                type Next = unsafe extern "C-unwind" fn($(word!($argument)),+) -> $Result;
                type Engine = unsafe extern "C-unwind" fn($(word!($argument),)+ Next) -> $Result;
                static ROUTE: OnceLock<Option<Route>> = OnceLock::new();
                let (name, in_engine) = (c_text!($name), c_text!("rankplan_", $entry));
                let settle = || Route::settle(&ROUTE, Route::$find, name, in_engine);
                let Some(route) = ROUTE.get().unwrap_or_else(settle) else { return $otherwise };
                // SAFETY: MPI's function of this name takes the caller's arguments, and the engine's
                // takes those and that function.
                unsafe {
                    let next = transmute::<NonNull<_>, Next>(route.next.0);
                    match route.engine {
                        Some(engine) => transmute::<NonNull<_>, Engine>(engine.0)($($argument,)+ next),
                        None => next($($argument),+),
                    }
                }
            }
        };
    };
}

/// A Fortran routine in the spellings of all compilers, and of the module `mpi_f08`.
macro_rules! fortran {
    ($lower:literal, $upper:literal, $arguments:tt) => {
        fortran!(@each $lower, $arguments:
            $lower, concat!($lower, "_"), concat!($lower, "__"), concat!($lower, "_f08_"), $upper);
    };
    (@each $entry:literal, $arguments:tt: $($name:expr),+) => {
        $(entry!($name, $entry, $arguments -> (), else undefined($name));)+
    };
}

/// A function in C and in Fortran, and its large-count form if its counts are named.
macro_rules! function {
    ($c:literal, $lower:literal, $upper:literal, ($($argument:ident),+)) => {
        entry!($c, $c, ($($argument),+) -> c_int, else undefined($c));
        fortran!($lower, $upper, ($($argument,)+ error));
    };
    ($c:literal, $lower:literal, $upper:literal, ($($argument:ident),+), $($count:ident),+) => {
        function!($c, $lower, $upper, ($($argument),+));
        // A module that was loaded with its MPI may have found ours before the name was given back.
        entry!(concat!($c, "_c"), concat!($c, "_c"), ($($argument),+) -> c_int, else {
            unsafe extern "C-unwind" {
                #[link_name = $c]
                fn with_ints($($argument: Word),+) -> c_int;
            }
            if [$($count),+].iter().any(|&count| count > c_int::MAX as Word) {
                return undefined(concat!($c, "_c"));
            }
            // SAFETY: the two forms differ only in the width of the counts, which fit.
            unsafe { with_ints($($argument),+) }
        });
    };
}

function!("MPI_Barrier", "mpi_barrier", "MPI_BARRIER", (comm));
function!("MPI_Bcast", "mpi_bcast", "MPI_BCAST", (data, count, datatype, root, comm), count);
function!(
    "MPI_Reduce",
    "mpi_reduce",
    "MPI_REDUCE",
    (from, to, count, datatype, op, root, comm),
    count
);
function!(
    "MPI_Allreduce",
    "mpi_allreduce",
    "MPI_ALLREDUCE",
    (from, to, count, datatype, op, comm),
    count
);
function!(
    "MPI_Reduce_scatter_block",
    "mpi_reduce_scatter_block",
    "MPI_REDUCE_SCATTER_BLOCK",
    (from, to, count, datatype, op, comm),
    count
);
function!(
    "MPI_Gather",
    "mpi_gather",
    "MPI_GATHER",
    (from, sent, sent_type, to, received, received_type, root, comm),
    sent,
    received
);
function!(
    "MPI_Scatter",
    "mpi_scatter",
    "MPI_SCATTER",
    (from, sent, sent_type, to, received, received_type, root, comm),
    sent,
    received
);
function!(
    "MPI_Allgather",
    "mpi_allgather",
    "MPI_ALLGATHER",
    (from, sent, sent_type, to, received, received_type, comm),
    sent,
    received
);
function!(
    "MPI_Alltoall",
    "mpi_alltoall",
    "MPI_ALLTOALL",
    (from, sent, sent_type, to, received, received_type, comm),
    sent,
    received
);
function!(
    "MPI_Comm_split_type",
    "mpi_comm_split_type",
    "MPI_COMM_SPLIT_TYPE",
    (comm, split_type, key, info, result)
);

/// A function under both its names, which catches every Fortran binding and every profiler.
macro_rules! with_profiling_name {
    ($name:literal, $entry:literal, $arguments:tt) => {
        with_profiling_name!(@by find, $name, $entry, $arguments);
    };
    (@by $find:ident, $name:expr, $entry:expr, $arguments:tt) => {
        entry!(@by $find, $name, $entry, $arguments -> c_int, else undefined($name));
        entry!(@by $find, concat!("P", $name), $entry, $arguments -> c_int, else undefined($name));
    };
}

with_profiling_name!("MPI_Init", "MPI_Init", (count, arguments));
with_profiling_name!("MPI_Init_thread", "MPI_Init_thread", (count, arguments, required, provided));
with_profiling_name!("MPI_Comm_free", "MPI_Comm_free", (comm));
with_profiling_name!("MPI_Comm_disconnect", "MPI_Comm_free", (comm));
with_profiling_name!("MPI_Buffer_detach", "MPI_Buffer_detach", (buffer, size));
// The word stands for no argument, and nobody reads it.
with_profiling_name!("MPI_Finalize", "MPI_Finalize", (nothing));

macro_rules! counted {
    ($($name:ident $forms:tt $arguments:tt $(=> $method:ident $used:tt)?;)+) => {
        $(counted!(@forms concat!("MPI_", stringify!($name)), $forms $arguments);)+
    };
    (@forms $name:expr, [] $arguments:tt) => {
        with_profiling_name!(@by find_counted, $name, $name, $arguments);
    };
    (@forms $name:expr, [_c] $arguments:tt) => {
        counted!(@forms $name, [] $arguments);
        counted!(@forms concat!($name, "_c"), [] $arguments);
    };
}

rankplan_preload_calls::counted_calls!(counted);
counted!(Request_free [] (request););
