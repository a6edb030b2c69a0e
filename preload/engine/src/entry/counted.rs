//! The calls that always go to MPI. But for a few that are watched, they come here only in a job with
//! a report.

use std::ffi::c_int;

use crate::argument::Argument;
use crate::report::{self, Counted};
use crate::settings::SETTINGS;
use crate::{buffered, lanes};

#[unsafe(export_name = "rankplan_counts_calls")]
extern "C" fn counts_calls() -> bool {
    SETTINGS.reports
}

/// These are the calls of [`rankplan_preload_calls::WATCHED`].
#[inline(always)]
fn watch(call: Counted) {
    match call {
        Counted::Bsend | Counted::Ibsend => buffered::note_send(),
        Counted::Bsend_init => buffered::note_persistent_send(),
        Counted::Comm_idup | Counted::Comm_idup_with_info => lanes::note_lazy_duplicate(),
        _ => {}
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
                watch(Counted::$name);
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
