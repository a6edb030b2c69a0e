//! What the library does at the end of `MPI_Init`.

use std::ffi::{c_int, c_void};
use std::ptr;

use mpi_sys::{self as ffi, MPI_Comm};
use rankplan_settings::Take;

use crate::abi::{self, Result, check};
use crate::fault::{abort, guarded};
use crate::settings::SETTINGS;
use crate::{devices, faster, registry, report, runtimes, world};

pub fn begin() {
    prepare().unwrap_or_else(|_| abort("MPI failed while the library was starting"));
}

fn prepare() -> Result<()> {
    let Some(world) = world::create()? else { return Ok(()) };
    let group = registry::add_world(world)?;
    // A rooted call cannot start the runtime, and only now can lanes always be made.
    let has_use = match SETTINGS.take {
        Take::None => false,
        Take::Faster => group.is_on_one_node || faster::has_any_across_nodes(),
        Take::All => true,
    };
    if has_use && group.size > 1 {
        runtimes::start_first(group, world)?;
    }
    if SETTINGS.reports {
        report_last()?;
        report::begin(world, group)?;
    }
    devices::note_libraries();
    Ok(())
}

/// The report waits for all ranks, so it must follow every callback of the program. `MPI_Finalize`
/// deletes the oldest attribute last: in Open MPI that of `MPI_COMM_SELF`, while MPICH still works
/// for those of `MPI_COMM_WORLD`.
fn report_last() -> Result<()> {
    unsafe extern "C" fn finish(_: MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
        guarded(report::finish);
        abi::SUCCESS
    }
    // SAFETY: MPI is running, and the value is not used.
    unsafe {
        let comm = if cfg!(open_mpi) { ffi::RSMPI_COMM_SELF } else { ffi::RSMPI_COMM_WORLD };
        check(ffi::PMPI_Comm_set_attr(comm, abi::attribute_key(finish)?, ptr::null_mut()))
    }
}
