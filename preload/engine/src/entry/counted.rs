//! The calls that always go to MPI. But for a few that are watched, they come here only in a job with
//! a report.

use std::ffi::{CStr, c_char, c_int};

use crate::argument::Argument;
use crate::report::{self, Counted};
use crate::settings::SETTINGS;
use crate::{buffered, lanes};

#[unsafe(export_name = "rankplan_wants_call")]
unsafe extern "C" fn wants_call(function: *const c_char) -> bool {
    // SAFETY: the library that has loaded this one gives the name of one of the entries below.
    let function = unsafe { CStr::from_ptr(function) }.to_string_lossy();
    let name = function.trim_start_matches("rankplan_MPI_").trim_end_matches("_c");
    SETTINGS.reports || watcher(name).is_some()
}

/// What a call means for the collectives.
#[inline(always)]
fn watcher(name: &str) -> Option<fn()> {
    match name {
        "Bsend" | "Ibsend" => Some(buffered::note_send),
        "Bsend_init" => Some(buffered::note_persistent_send),
        "Comm_idup" | "Comm_idup_with_info" => Some(lanes::note_lazy_duplicate),
        _ => None,
    }
}

macro_rules! argument {
    ($argument:ident) => {
        Argument
    };
}

macro_rules! entry {
    ($name:ident [] $($rest:tt)+) => {
        entry!(@one $name, "", false, $($rest)+);
    };
    ($name:ident [_c] $($rest:tt)+) => {
        entry!($name [] $($rest)+);
        entry!(@one $name, "_c", true, $($rest)+);
    };
    (@one $name:ident, $ending:literal, $is_large:literal, ($($argument:ident),+)
        $($method:ident($($used:ident),*))?
    ) => {
        const _: () = {
            #[unsafe(export_name = concat!("rankplan_MPI_", stringify!($name), $ending))]
            unsafe extern "C-unwind" fn entry(
                $($argument: Argument,)+
                next: unsafe extern "C-unwind" fn($(argument!($argument)),+) -> c_int,
            ) -> c_int {
                if let Some(note) = watcher(stringify!($name)) {
                    note();
                }
                // SAFETY: the arguments go on as they came.
                let native = || unsafe { next($($argument),+) };
                report::count(Counted::$name, native, |_traffic| {
                    None$(.or(_traffic.recorder($is_large).$method($($used),*)))?
                })
            }
        };
    };
}

macro_rules! entries {
    ($($name:ident $forms:tt $arguments:tt $(=> $method:ident $used:tt)?;)+) => {
        $(entry!($name $forms $arguments $($method $used)?);)+
    };
}

rankplan_preload_calls::counted_calls!(entries);
